"""A small library with known trends: Nina's share rises, Drone's falls, and two songs always share a session."""

from tasteapp.domain.listens import EndReason
from tasteapp.domain.songs import Tags
from tasteapp.runtime.array_types import SECONDS_PER_DAY
from tests.support.factories import create_listens, create_songs


def create_trend_library(db, now):
    """Return song ids by title."""
    tags = [
        *(
            Tags(
                f"Blue {n}", "Nina", "Blue", composer="Weill", genre="Jazz", disc=1 + n // 3, track=n % 3 + 1, year=1960
            )
            for n in (4, 0, 3, 1, 2)
        ),
        Tags("Blue 0", "Nina", "Best of Nina", genre="Jazz", year=1990),
        Tags("Blue 0 (Live)", "Nina", "On Stage", genre="Jazz", year=1970),
        *(Tags(f"Hum {n}", "Drone", "Hum", genre="Noise", track=n + 1, year=2001) for n in range(4)),
        Tags("Coda", "Otis", "Dock", genre="Soul", year=1968),
        Tags("Sonata: I. Allegro", "Trio", "Sonatas", composer="Haydn", genre="Classical"),
    ]
    ids = create_songs(db, tags)
    song_ids = {one.title: song_id for one, song_id in reversed(list(zip(tags, ids, strict=True)))}
    song_ids["Blue 0 again"] = ids[5]
    create_listens(db, song_ids["Blue 0"], now - SECONDS_PER_DAY, times=30)
    create_listens(db, song_ids["Coda"], now - SECONDS_PER_DAY + 240, times=8)
    create_listens(db, song_ids["Blue 1"], now - SECONDS_PER_DAY + 20_000, times=12)
    create_listens(db, song_ids["Hum 0"], now - 700 * SECONDS_PER_DAY, times=40)
    for title in ("Hum 1", "Hum 2"):
        create_listens(db, song_ids[title], now - 2 * SECONDS_PER_DAY + 40_000, EndReason.NEXT, times=12)
    return song_ids
