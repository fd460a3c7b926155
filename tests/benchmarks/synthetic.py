"""Synthetic libraries of any size, with long-tailed play counts, listening sessions and audio features.

Usage: python -m tests.benchmarks.synthetic DATA_DIRECTORY SONG_COUNT
"""

import sys
import time
from pathlib import Path

import numpy as np

from tasteapp.domain.audio_features import AudioAnalysis, AudioAttributes
from tasteapp.domain.listens import EndReason, StartReason
from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.domain.songs import Tags
from tasteapp.runtime.array_types import SECONDS_PER_YEAR
from tasteapp.store.audio_analyses import save_analyses
from tasteapp.store.database import Database
from tasteapp.store.opinions import add_opinions
from tasteapp.store.songs import add_songs

LISTENS_PER_SONG = 10
HAND_RATED_FRACTION = 0.1
LISTENS_PER_SESSION = 12
SOUND_DIMENSIONS = 64
# The lowest and highest of each of the attributes, in their order.
SOUND_RANGES = [
    (60, 180),
    (0, 1),
    (0, 1),
    (-25, -6),
    (2, 15),
    (500, 4000),
    (0, 1),
    (0, 0.3),
    (0, 0),
    (0, 0),
    (0, 1),
    (0, 60),
    (0, 8),
]
SYLLABLES = "la mo ri ven tor sha qui é don bel ka nu sol mer ith an or ü win ter ro se ja zu 夜 空".split()  # noqa: SIM905


def build_library(data_directory, songs, seed=0):
    random, now = np.random.default_rng(seed), time.time()
    words = ["".join(random.choice(SYLLABLES, random.integers(2, 4))).title() for _ in range(6000)]

    def generate_names(count, max_word_count):
        picks, lengths = (
            random.integers(len(words), size=(count, max_word_count)),
            random.integers(max_word_count, size=count),
        )
        return [" ".join(words[i] for i in pick[: n + 1]) for pick, n in zip(picks.tolist(), lengths, strict=True)]

    album_count, artist_count = songs // 10 + 1, songs // 25 + 1
    album = np.sort(random.integers(album_count, size=songs))
    album_artist = (random.random(album_count) ** 2.5 * artist_count).astype(int)
    artist = album_artist[album]
    genre = (random.random(artist_count) ** 2 * 60).astype(int)[artist]
    track = np.arange(songs) - np.searchsorted(album, album) + 1
    added = (now - random.random(album_count) * 10 * SECONDS_PER_YEAR)[album]
    year = random.integers(1960, 2026, album_count)[album]
    length = random.lognormal(5.4, 0.3, songs)
    titles, albums, artists, genres = (
        generate_names(songs, 4),
        generate_names(album_count, 3),
        generate_names(artist_count, 2),
        generate_names(60, 1),
    )
    tags = [
        Tags(
            titles[i] + (" (Live)" if i % 47 == 0 else ""),
            artists[artist[i]] + (f" feat. {artists[i % artist_count]}" if i % 31 == 0 else ""),
            albums[album[i]],
            artists[artist[i]],
            composer=artists[(artist[i] * 7) % artist_count] if album[i] % 4 == 0 else None,
            track=int(track[i]),
            genre=genres[genre[i]],
            year=int(year[i]),
            length=float(length[i]),
        )
        for i in range(songs)
    ]
    preference = sum(random.normal(0, 0.45, songs + 60)[group] for group in (artist, album, genre, np.arange(songs)))

    count = songs * LISTENS_PER_SONG
    weights = np.exp(1.3 * preference)
    heard = random.choice(songs, count, p=weights / weights.sum())
    session_starts = now - 9000 - random.random(count // LISTENS_PER_SESSION + 1) * 10 * SECONDS_PER_YEAR
    at = np.sort(
        session_starts[np.arange(count) // LISTENS_PER_SESSION] + 240.0 * (np.arange(count) % LISTENS_PER_SESSION)
    )
    skipped = random.random(count) < 1 / (1 + np.exp(0.3 + 1.2 * preference[heard]))
    seconds = np.where(skipped, random.random(count) * 30, length[heard])
    ended = np.where(skipped, EndReason.NEXT, EndReason.FINISHED)
    rated = random.choice(songs, int(songs * HAND_RATED_FRACTION), replace=False)
    stars = np.clip(np.round(3.2 + preference[rated] + random.normal(0, 0.4, len(rated))), 1, 5)
    embeddings = sum(random.normal(size=(group.max() + 1, SOUND_DIMENSIONS))[group] for group in (artist, album, genre))
    embeddings += random.normal(size=embeddings.shape)
    attributes = random.uniform(*np.transpose(SOUND_RANGES), (songs, len(SOUND_RANGES))).tolist()
    analyses = [AudioAnalysis(AudioAttributes(*attributes[i]), embeddings[i], b"", length[i]) for i in range(songs)]

    with Database(data_directory) as db, db.write_transaction("songs", "history"):
        ids = np.array(add_songs(db, zip(tags, added.tolist(), strict=True)))
        db.conn.executemany(
            "INSERT INTO files (song_id, path, size, modified_ns, audio_id, reader_version) VALUES (?, ?, 0, 0, ?, 1)",
            (
                (int(i), f"/music/{t.album_artist}/{t.album}/{t.track:02} {t.title}.mp3", f"{i:032x}")
                for i, t in zip(ids, tags, strict=True)
            ),
        )
        db.conn.executemany(
            "INSERT INTO listens (song_id, at, ended, heard, position, began)"
            f" VALUES (?1, ?2, ?3, ?4, ?4, {StartReason.AUTOMATIC})",
            zip(ids[heard].tolist(), at.tolist(), ended.tolist(), seconds.tolist(), strict=True),
        )
        given = zip(ids[rated].tolist(), stars.tolist(), strict=True)
        add_opinions(db, (Opinion(Subject("song", i), "stars", value, now - SECONDS_PER_YEAR) for i, value in given))
        save_analyses(db, [(f"{i:032x}", analysis) for i, analysis in zip(ids, analyses, strict=True)])


if __name__ == "__main__":
    build_library(Path(sys.argv[1]), int(sys.argv[2]))
