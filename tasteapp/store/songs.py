"""The `songs` table."""

from collections.abc import Collection, Iterable

from tasteapp.domain.songs import Song, Tags
from tasteapp.store.database import Database
from tasteapp.store.sql import IN_JSON_LIST, encode_json_list

_TAG_COLUMNS = ", ".join(Tags._fields)
_TAG_PLACEHOLDERS = ", ".join("?" * len(Tags._fields))


def load_songs(db: Database, song_ids: Collection[int] | None = None) -> list[Song]:
    where_clause, ids = ("", []) if song_ids is None else (f"WHERE id {IN_JSON_LIST}", encode_json_list(song_ids))
    rows = db.execute(
        f"SELECT id, added_at, hidden, path, available, audio_id, {_TAG_COLUMNS}"
        f" FROM songs LEFT JOIN files ON song_id = id {where_clause} ORDER BY id",
        ids,
    )
    return [Song(row[0], Tags._make(row[6:]), row[1], bool(row[2]), row[3], bool(row[4]), row[5]) for row in rows]


def add_songs(db: Database, songs: Iterable[tuple[Tags, float | None]]) -> range:
    """Insert (tags, date added) pairs, and return the new ids."""
    with db.write_transaction("songs"):
        sequence_row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'songs'").fetchone()
        first_id = sequence_row[0] + 1 if sequence_row else 1
        row_count = db.insert_rows(
            "songs", (*Tags._fields, "added_at"), ((*tags, added_at) for tags, added_at in songs)
        )
    return range(first_id, first_id + row_count)


def restore_song(db: Database, song_id: int, tags: Tags) -> None:
    """Reinsert a deleted song with its original id."""
    with db.write_transaction("songs"):
        db.table("songs").insert({"id": song_id, **tags._asdict()})


def retag_songs(db: Database, songs: Iterable[tuple[int, Tags]]) -> None:
    with db.write_transaction("songs"):
        db.conn.executemany(
            f"UPDATE songs SET ({_TAG_COLUMNS}) = ({_TAG_PLACEHOLDERS}) WHERE id = ?",
            ((*tags, song_id) for song_id, tags in songs),
        )


def load_hidden_song_ids(db: Database) -> set[int]:
    return {song_id for (song_id,) in db.execute("SELECT id FROM songs WHERE hidden")}


def has_songs(db: Database) -> bool:
    return db.execute("SELECT 1 FROM songs LIMIT 1").fetchone() is not None
