"""Completes rows that an older schema wrote, wherever they came from: a migration, an export or a restore."""

from contextlib import suppress

from tasteapp.domain.precedence import FIRST_SCAN_TIME, LIBRARY_ID_PREFIX
from tasteapp.runtime.errors import UserError
from tasteapp.store.blank_opinions import add_blank_opinions
from tasteapp.store.database import Database
from tasteapp.store.purging import purge_erased_data
from tasteapp.store.tombstones import upgrade_tombstones

# Each statement changes only rows whose new columns are still null, so the sequence is idempotent.
_STATEMENTS = (
    f"""UPDATE batches SET
        source = iif(library LIKE 'itunes:_%', '{LIBRARY_ID_PREFIX}' || library, format || ':' || name),
        exported_at = iif(format IN ('itunes-xml', 'tasteapp'), min(as_of, imported_at), NULL)
    WHERE source IS NULL""",
    # Schema 1 stored the hand ratings of a Tasteapp export as imported ones.
    """UPDATE opinions SET origin = 'hand', effective_at = at
    WHERE effective_at IS NULL AND batch_id IN (SELECT id FROM batches WHERE format = 'tasteapp') AND NOT EXISTS (
        SELECT 1 FROM opinions AS own WHERE own.origin = 'hand' AND own.batch_id IS NULL
        AND own.aspect = opinions.aspect AND own.song_id IS opinions.song_id AND own.group_key IS opinions.group_key
    )""",
    """UPDATE opinions SET source = batches.source, source_name = name,
        effective_at = ifnull(exported_at, imported_at), received_at = imported_at
    FROM batches WHERE batches.id = batch_id AND origin = 'import' AND effective_at IS NULL""",
    # Schema 1 did not record which tag held the stars.
    """UPDATE files SET rating_tags = json_object('', latest.value) FROM (
        SELECT song_id, value, max(at) FROM opinions WHERE origin = 'tag' AND effective_at IS NULL GROUP BY song_id
    ) AS latest WHERE latest.song_id = files.song_id AND rating_tags IS NULL""",
    # A song's tag rows are edits from the first later one on that write-ratings could not have written.
    f"""UPDATE opinions SET effective_at = iif(id >= (
        SELECT min(id) FROM opinions AS new WHERE new.song_id = opinions.song_id AND new.origin = 'tag'
        AND EXISTS (SELECT 1 FROM opinions AS old WHERE old.song_id = new.song_id AND old.id < new.id
            AND old.origin = 'tag')
        AND NOT EXISTS (SELECT 1 FROM opinions AS old WHERE old.song_id = new.song_id AND old.id < new.id
            AND old.origin != 'tag' AND old.aspect = 'stars' AND abs(old.value - new.value) <= 0.25)
    ), at, {FIRST_SCAN_TIME}) WHERE origin = 'tag' AND effective_at IS NULL""",
    # The running maximum preserves the order of hand ratings given while the clock was set back.
    """UPDATE opinions SET effective_at = ordered.effective_at FROM (
        SELECT id, max(ifnull(effective_at, at)) OVER (PARTITION BY kind, song_id, group_key, aspect ORDER BY id)
        AS effective_at FROM opinions
    ) AS ordered WHERE ordered.id = opinions.id AND opinions.effective_at IS NULL""",
)


def upgrade_rows(db: Database) -> None:
    with db.write_transaction("opinions", "history"):
        incomplete = (
            "SELECT 1 FROM batches WHERE source IS NULL UNION ALL SELECT 1 FROM opinions WHERE effective_at IS NULL"
        )
        if db.execute(f"{incomplete} LIMIT 1").fetchone():
            for statement in _STATEMENTS:
                db.execute(statement)
            add_blank_opinions(db)
        upgrade_tombstones(db)


def finish_upgrade(db: Database) -> None:
    """Call after the transaction of `upgrade_rows` has committed."""
    with suppress(UserError):  # the purge stays pending
        purge_erased_data(db)
