"""Enabling SQLite's write-ahead log under contention."""

import sqlite3
import time
from itertools import count

_RETRY_DELAY_SECONDS = 0.02
_MAX_ATTEMPTS = 250


def enable_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Retry on SQLITE_BUSY: SQLite ignores the busy timeout if two connections switch a new file concurrently."""
    for attempt in count(1):
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or attempt == _MAX_ATTEMPTS:
                raise
            time.sleep(_RETRY_DELAY_SECONDS)
