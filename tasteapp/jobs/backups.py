"""Creates daily, recent and manual backups."""

from contextlib import suppress
from pathlib import Path

from tasteapp.runtime.errors import UserError
from tasteapp.runtime.progress import ProgressCallback
from tasteapp.store.database import Database
from tasteapp.store.errors import translate_sqlite_errors
from tasteapp.store.purging import purge_erased_data
from tasteapp.store.recovery.backups import create_backup, is_backup_due, is_backup_outdated
from tasteapp.store.songs import has_songs


def back_up_if_due(db: Database, progress: ProgressCallback, now: float) -> Path | None:
    with translate_sqlite_errors(db.data_directory):
        if is_backup_due(db.data_directory, now) and has_songs(db):
            return create_backup(db.conn, db.data_directory, now, "daily")
        return None


def update_backups(db: Database, progress: ProgressCallback, now: float) -> None:
    """Create the daily backup if it is due, or else a recent backup if the latest one is outdated."""
    with suppress(UserError):  # completes an interrupted `forget`, so that erased data is not backed up
        purge_erased_data(db)
    if not back_up_if_due(db, progress, now) and has_songs(db) and is_backup_outdated(db.conn, db.data_directory):
        create_backup(db.conn, db.data_directory, now, "recent")


def back_up_now(db: Database, progress: ProgressCallback, now: float) -> Path:
    progress("Backing up", 0, 0)
    return create_backup(db.conn, db.data_directory, now, "manual")
