"""Deletion of listens, with undo."""

from collections.abc import Sequence
from typing import Any

from tasteapp.store.database import Database
from tasteapp.store.sql import IN_JSON_LIST, encode_json_list

RemovedListens = list[dict[str, Any]]


def remove_listens(db: Database, listen_ids: Sequence[int]) -> RemovedListens:
    """Delete the listens, and return their rows for `restore_listens`."""
    with db.write_transaction("history"):
        cursor = db.execute(f"DELETE FROM listens WHERE id {IN_JSON_LIST} RETURNING *", encode_json_list(listen_ids))
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]


def restore_listens(db: Database, removed: RemovedListens) -> None:
    """Reinsert `removed`, except for listens whose song or import has been deleted since."""
    with db.write_transaction("history"):
        for listen in removed:
            db.execute(
                f"INSERT OR IGNORE INTO listens ({', '.join(listen)}) SELECT {', '.join(f':{name}' for name in listen)}"
                " WHERE :song_id IN (SELECT id FROM songs)"
                " AND (:batch_id IS NULL OR :batch_id IN (SELECT id FROM batches))",
                listen,
            )
