"""Creation and rotation of backups. Each is checked for integrity before an older one is deleted."""

import re
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from tasteapp.runtime.atomic_file import commit_temporary_file, create_temporary_path, remove_stale_temporary_files
from tasteapp.store.errors import CorruptLibraryError, translate_sqlite_errors

BackupKind = Literal["recent", "daily", "migration", "manual"]

BACKUP_INTERVAL_SECONDS = 86_400.0
_RETAINED_PER_KIND = 3
_RETAINED_WEEKS = 4  # corruption or a mistake can go unnoticed for longer than the three daily backups cover
_TEMPORARY_PREFIX = "draft-"
_TIMESTAMP_FORMAT = "%Y%m%dT%H%M%SZ"
# The sequence number gives the order even if the clock is set back.
_FILE_NAME_PATTERN = re.compile(r"(\d+)-(\d{8}T\d{6}Z)-(recent|daily|migration|manual)\.db")


class Backup(NamedTuple):
    number: int
    created_at: datetime
    kind: str
    path: Path

    @property
    def local_time_text(self) -> str:
        return f"{self.created_at.astimezone():%Y-%m-%d %H:%M}"


def list_backups(data_directory: Path) -> list[Backup]:
    """Return the backups, newest first."""
    matches = [(_FILE_NAME_PATTERN.fullmatch(path.name), path) for path in data_directory.glob("backups/*.db")]
    backups = [
        Backup(int(match[1]), datetime.fromisoformat(match[2]), match[3], path) for match, path in matches if match
    ]
    return sorted(backups, reverse=True)


def is_backup_due(data_directory: Path, now: float) -> bool:
    backups = [backup for backup in list_backups(data_directory) if backup.kind != "recent"]
    return not backups or abs(now - backups[0].created_at.timestamp()) >= BACKUP_INTERVAL_SECONDS


def is_backup_outdated(connection: sqlite3.Connection, data_directory: Path) -> bool:
    """Whether listens, opinions or playlists have changed since the newest backup."""
    query = "SELECT * FROM revisions WHERE topic IN ('history', 'listens', 'opinions', 'playlists')"
    backup_revisions = set()
    for newest in list_backups(data_directory)[:1]:
        uri = f"{newest.path.absolute().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as copy:
            backup_revisions = set(copy.execute(query))
    return set(connection.execute(query)) != backup_revisions


def create_backup(connection: sqlite3.Connection, data_directory: Path, now: float, kind: BackupKind) -> Path:
    """Copy the library, while other connections may write, and rotate the backups.

    Raises `CorruptLibraryError` if the copy fails the integrity check; the existing backups are then unchanged.
    """
    backup_directory = data_directory / "backups"
    with translate_sqlite_errors(data_directory):
        backup_directory.mkdir(exist_ok=True)
        remove_stale_temporary_files(backup_directory, now - BACKUP_INTERVAL_SECONDS, _TEMPORARY_PREFIX)
        with create_temporary_path(backup_directory, _TEMPORARY_PREFIX) as temporary_path:
            with closing(sqlite3.connect(temporary_path)) as copy:
                connection.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                if integrity_error := find_integrity_error(copy):
                    raise CorruptLibraryError(data_directory, integrity_error)
            # Numbered after the copy, during which another process may have finished a backup.
            number = max((backup.number for backup in list_backups(data_directory)), default=0) + 1
            created_at = datetime.fromtimestamp(now, UTC).strftime(_TIMESTAMP_FORMAT)
            path = backup_directory / f"{number:04}-{created_at}-{kind}.db"
            commit_temporary_file(temporary_path, path)
        _rotate_backups(list_backups(data_directory))
    return path


def find_integrity_error(connection: sqlite3.Connection) -> str | None:
    result: str = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    return None if result == "ok" else result.splitlines()[-1]


def _rotate_backups(backups: list[Backup]) -> None:
    first_of_week = {backup.created_at.isocalendar()[:2]: backup for backup in backups if backup.kind == "daily"}
    retained = list(first_of_week.values())[:_RETAINED_WEEKS]
    for kind in {backup.kind for backup in backups}:
        retained += [backup for backup in backups if backup.kind == kind][:_RETAINED_PER_KIND]
    for backup in set(backups) - set(retained):
        backup.path.unlink(missing_ok=True)
