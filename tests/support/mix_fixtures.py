"""Small playable libraries for the tests of mixes and playlists."""

from tasteapp.domain.opinions import Opinion, Subject
from tasteapp.domain.songs import Tags
from tasteapp.store.opinions import add_opinions
from tasteapp.taste.sequencing.mix_context import MixStep
from tasteapp.worker.session import LibrarySession
from tests.support.factories import NOW, create_songs


def create_playable_songs(db, tags, paths=None):
    """Store songs with `files` rows, so that they count as available without audio files. Return their ids."""
    ids = create_songs(db, tags)
    paths = paths or [f"/music/{song_id}.mp3" for song_id in ids]
    with db.write_transaction("songs"):
        db.conn.executemany(
            "INSERT INTO files (song_id, path, size, modified_ns, reader_version) VALUES (?, ?, 0, 0, 1)",
            zip(ids, map(str, paths), strict=True),
        )
    return ids


def build_single_tags(count, name="Song", **tags):
    """Return tags for `count` songs that share only `tags`."""
    return [
        Tags(**{"title": f"{name} {n}", "artist": f"{name} Singer {n}", "length": 200.0} | tags) for n in range(count)
    ]


def build_symphony_tags(name="Symphony No. 5", movements=("I", "II", "III", "IV"), **tags):
    common = {"artist": "Orchestra", "composer": "Beethoven", "album": name, "length": 400.0}
    return [Tags(f"{name}: {numeral}. Tempo {numeral}", **common | tags) for numeral in movements]


def set_song_ratings(db, song_ids, stars):
    add_opinions(db, [Opinion(Subject("song", song_id), "stars", stars, NOW) for song_id in song_ids])


def mark_skipped(mixer, row):
    """Mark the latest pick of `row` as skipped, so that a simulation need not build a `Mixer` for every song."""
    steps = mixer._steps
    index = next(index for index in reversed(range(len(steps))) if steps[index].row == row)
    steps[index] = MixStep(row, skipped=True)


def open_session(db):
    return LibrarySession.open_up_to_date(db.data_directory, NOW)
