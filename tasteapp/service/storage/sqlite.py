"""The SQLite implementation of `Database`."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import ClassVar

import msgspec

from tasteapp.runtime.sqlite_wal import enable_write_ahead_log
from tasteapp.service.storage.database import CHUNK_ROWS, Database, Row

_BUSY_TIMEOUT_SECONDS = 120.0
_PRAGMAS = """PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON; PRAGMA cache_size = -64000"""


class SqliteDatabase(Database):
    is_remote = False
    schema_substitutions: ClassVar = {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "clustered": " WITHOUT ROWID"}
    begin_write_sql, begin_snapshot_sql = "BEGIN IMMEDIATE", "BEGIN"
    transient_errors = (sqlite3.OperationalError,)

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._write_lock = threading.Lock()  # SQLite's own busy handler polls, which is slower

    @contextmanager
    def begin_write(self) -> Iterator[None]:
        with self._write_lock, super().begin_write():
            yield

    def has_tables(self) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = 'pool'"))

    def acquire_migration_lock(self) -> None:
        """A write transaction is already exclusive."""

    def iter_chunks(self, sql: str) -> Iterable[list[Row]]:
        cursor = self._get_connection().execute(sql)
        return iter(lambda: cursor.fetchmany(CHUNK_ROWS), [])

    def erase_deleted_rows(self) -> None:
        self.execute("PRAGMA busy_timeout = 200")
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.close()

    def _get_connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self._path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)
            enable_write_ahead_log(connection)
            connection.executescript(_PRAGMAS)
            self._local.connection = connection
        return connection

    def _execute(self, sql: str, parameters: Row) -> list[Row]:
        values = [msgspec.json.encode(value).decode() if isinstance(value, list) else value for value in parameters]
        return self._get_connection().execute(_translate_sql(sql), values).fetchall()

    def _insert_rows(self, table: str, columns: str, rows: Sequence[Row], on_conflict: str) -> None:
        placeholders = ", ".join("?" * len(rows[0]))
        sql = f"INSERT INTO {table} ({columns}) VALUES ({placeholders}) ON CONFLICT {on_conflict}"
        self._get_connection().executemany(sql, rows)


@cache
def _translate_sql(sql: str) -> str:
    return sql.replace("(?*)", "(SELECT value FROM json_each(?))")
