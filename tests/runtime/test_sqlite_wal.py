import sqlite3
import threading
from contextlib import closing

import pytest

from tasteapp.store.database import DATABASE_FILE_NAME, Database


def test_a_new_library_opens_while_another_process_is_creating_it(data_directory):
    data_directory.mkdir()
    with closing(
        sqlite3.connect(data_directory / DATABASE_FILE_NAME, isolation_level=None, check_same_thread=False)
    ) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        with (
            closing(sqlite3.connect(data_directory / DATABASE_FILE_NAME, timeout=600)) as plain_connection,
            pytest.raises(sqlite3.Error),
        ):
            plain_connection.execute("PRAGMA journal_mode = WAL")  # fails immediately despite the timeout
        release_timer = threading.Timer(0.2, other_connection.rollback)
        release_timer.start()
        with Database(data_directory) as db:
            assert db.journal_mode == "wal"
        release_timer.join()
