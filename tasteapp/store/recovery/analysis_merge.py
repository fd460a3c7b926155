"""Merging the audio analyses and predictions salvaged from the current library into a backup."""

from tasteapp.domain.audio_features import ATTRIBUTE_NAMES
from tasteapp.store.audio_analyses import ANALYSER_VERSION
from tasteapp.store.database import Database

_ATTRIBUTES_BYTES = 4 * len(ATTRIBUTE_NAMES)  # float32


def merge_analysis(db: Database, incomplete_tables: set[str]) -> None:
    """Merge the `later_` tables that `salvage_tables` created. `incomplete_tables` is its result."""
    with db.write_transaction("songs", "sound", "pool"):
        _drop_damaged_analyses(db, "fingerprints" in incomplete_tables)
        _resolve_id_conflicts(db)
        # An analysis is never updated, so the backup's verified copy of a row takes precedence.
        db.execute("INSERT OR IGNORE INTO sounds SELECT * FROM later_sounds")
        is_salvaged = "sound_id IN (SELECT id FROM later_sounds JOIN sounds USING (id, audio_id))"
        db.execute(f"INSERT OR IGNORE INTO fingerprints SELECT * FROM later_fingerprints WHERE {is_salvaged}")
        db.execute(
            f"INSERT OR REPLACE INTO takes SELECT * FROM later_takes WHERE {is_salvaged}"
            " AND sound_id IN (SELECT sound_id FROM fingerprints)"
        )
        if "predictions" not in incomplete_tables:  # each sync replaces all of them, so the backup's are obsolete
            db.execute("DELETE FROM predictions")
        db.execute(
            "INSERT OR REPLACE INTO predictions SELECT * FROM later_predictions WHERE song_id IN (SELECT id FROM songs)"
        )


def _drop_damaged_analyses(db: Database, has_lost_fingerprints: bool) -> None:
    """Delete salvaged analyses with a truncated or lost part, so that their audio is analysed again."""
    db.execute(
        f"DELETE FROM later_sounds WHERE analyser_version = {ANALYSER_VERSION} AND ("
        f" length(attributes) != {_ATTRIBUTES_BYTES}"
        f" OR length(vector) != (SELECT length(vector) FROM later_sounds WHERE analyser_version = {ANALYSER_VERSION}"
        "  AND vector NOT NULL GROUP BY 1 ORDER BY count(*) DESC LIMIT 1))"
    )
    if has_lost_fingerprints:
        db.execute("DELETE FROM later_sounds WHERE id NOT IN (SELECT sound_id FROM later_fingerprints)")


def _resolve_id_conflicts(db: Database) -> None:
    """`sounds.id` is reused after a deletion, so one id can mean different audio in the two libraries."""
    db.execute(
        "DELETE FROM sounds WHERE id IN (SELECT old.id FROM later_sounds AS new JOIN sounds AS old USING (audio_id)"
        " WHERE (old.id, old.analyser_version) != (new.id, new.analyser_version))"
    )
    conflicting_ids = db.execute(
        "SELECT id FROM later_sounds AS new JOIN sounds AS old USING (id) WHERE old.audio_id != new.audio_id"
    ).fetchall()
    if not conflicting_ids:
        return
    (offset,) = db.execute("SELECT max((SELECT max(id) FROM sounds), (SELECT max(id) FROM later_sounds))").fetchone()
    db.execute("PRAGMA defer_foreign_keys = ON")
    db.execute("DELETE FROM takes")  # their labels are sound ids; fingerprints without a row are compared again
    db.conn.executemany(f"UPDATE sounds SET id = id + {offset} WHERE id = ?", conflicting_ids)
    db.conn.executemany(f"UPDATE fingerprints SET sound_id = sound_id + {offset} WHERE sound_id = ?", conflicting_ids)
