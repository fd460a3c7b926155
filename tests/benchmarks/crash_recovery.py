"""Kill the program at 200 random moments, and check that nothing acknowledged is lost.

Usage: python -m tests.benchmarks.crash_recovery [KILL_COUNT]
Half of the kills hit the window's process group while it imports, rates and records listens; a tenth each hit a
migration and a restore; the rest hit scans, tag writes and backups.
"""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.store import database
from tasteapp.store.database import Database
from tasteapp.store.history import add_listen
from tasteapp.store.journal import list_journal_files, replay_journal_files
from tasteapp.store.listen_edits import remove_listens
from tasteapp.store.recovery.backups import create_backup, find_integrity_error, list_backups
from tasteapp.store.recovery.restore import restore_backup
from tasteapp.worker.session import LibrarySession
from tests.benchmarks import scan_crash_recovery
from tests.benchmarks.import_speed import write_histories
from tests.benchmarks.synthetic import LISTENS_PER_SONG, build_library

SONG_COUNT = 3000
IMPORTED_LISTEN_COUNT = 30_000
REMOVED_LISTEN_COUNT = 100  # removed between a backup and its restore
# A synthetic migration that rewrites the `listens` table.
MIGRATION = """
CREATE TABLE moved AS SELECT * FROM listens; DELETE FROM listens; INSERT INTO listens SELECT * FROM moved;
DROP TABLE moved;
"""


def run_busy_window(data_directory):
    """Rate songs and record listens during an import, printing each song id after the window accepts both."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from tasteapp.ui.window.launch import build_window

    application = QApplication([])
    window, song_ids = build_window(data_directory), itertools.count(1)
    opinion_controller = window.services.opinion_controller

    def rate_and_listen():
        song_id = next(song_ids)
        opinion_controller.rate_songs([song_id], 1.5)
        opinion_controller.record_listen(Listen(song_id, time.time(), StartReason.PICKED, EndReason.FINISHED, 9.0, 9.0))
        print(song_id, flush=True)

    window.open_paths([data_directory.parent / "spotify.zip"])
    print("started", flush=True)
    QTimer(window, timeout=rate_and_listen).start(40)
    application.exec()


def run_migration(data_directory):
    (data_directory.parent / "schema").mkdir(exist_ok=True)
    database.SCHEMA_VERSION += 1
    (data_directory.parent / "schema" / f"v{database.SCHEMA_VERSION}_trial.sql").write_text(MIGRATION)
    database.files = lambda _: data_directory.parent / "schema"
    print("started", flush=True)
    Database(data_directory)


def run_restore_loop(data_directory):
    print("started", flush=True)
    while True:
        restore_backup(data_directory, list_backups(data_directory)[0], time.time())


def run_and_kill(target, data_directory, delay_seconds):
    """Run `target` in a subprocess, kill it after `delay_seconds`, and return the words that it printed."""
    command = [sys.executable, "-m", __spec__.name, target.__name__, str(data_directory)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stdout.readline() == "started\n"
        time.sleep(delay_seconds)
        os.killpg(process.pid, signal.SIGKILL)
        return process.stdout.read().split()


def check_window(data_directory, delay_seconds):
    acknowledged = set(map(int, run_and_kill(run_busy_window, data_directory, delay_seconds)))
    session = LibrarySession(data_directory, time.time())
    journal_files = list_journal_files(data_directory)
    replay_journal_files(session.db, journal_files)
    session.refresh_snapshot(time.time())
    assert find_integrity_error(session.db.conn) is None
    assert all(session.snapshot.opinions.songs.stars[song_id - 1] == 1.5 for song_id in acknowledged)
    assert acknowledged <= {row["song_id"] for row in session.db["listens"].rows_where("heard = 9 AND began = 1")}
    imported_count = session.db["listens"].count_where("batch_id IS NOT NULL")
    assert imported_count in (0, IMPORTED_LISTEN_COUNT)
    session.db.close()
    return {"acknowledged": len(acknowledged), "journal files": len(journal_files), "full imports": imported_count > 0}


def check_migration(data_directory, delay_seconds):
    run_and_kill(run_migration, data_directory, delay_seconds)
    with database.sqlite_utils.Database(data_directory / database.DATABASE_FILE_NAME) as db:
        assert find_integrity_error(db.conn) is None
        assert db["listens"].count == SONG_COUNT * LISTENS_PER_SONG
        assert not db["moved"].exists()
        return {"full migrations": db.execute("PRAGMA user_version").fetchone()[0] > database.SCHEMA_VERSION}


def check_restore(data_directory, delay_seconds):
    with Database(data_directory) as db:
        create_backup(db.conn, data_directory, time.time(), "manual")
        remove_listens(db, range(1, REMOVED_LISTEN_COUNT + 1))
        add_listen(db, Listen(1, time.time(), StartReason.PICKED, EndReason.FINISHED, 9.0, 9.0))
    run_and_kill(run_restore_loop, data_directory, delay_seconds)
    with Database(data_directory) as db:
        assert find_integrity_error(db.conn) is None
        expected_count = SONG_COUNT * LISTENS_PER_SONG - REMOVED_LISTEN_COUNT + 1
        assert db["listens"].count_where("id > ?", [REMOVED_LISTEN_COUNT]) == expected_count
        restored_count = db["listens"].count_where("id <= ?", [REMOVED_LISTEN_COUNT])
        assert restored_count in (0, REMOVED_LISTEN_COUNT)
        return {"full restores": restored_count > 0}


def main(kill_count):
    rng, outcome_counts = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        template_directory, data_directory = Path(temporary_directory, "template"), Path(temporary_directory, "data")
        build_library(template_directory, SONG_COUNT)
        write_histories(Path(temporary_directory), IMPORTED_LISTEN_COUNT)
        rounds = (
            (check_window, kill_count // 2, 3.0),
            (check_migration, kill_count // 10, 0.15),
            (check_restore, kill_count // 10, 1.0),
        )
        for check, count, max_delay_seconds in rounds:
            for _ in range(count):
                shutil.copytree(template_directory, data_directory)
                outcome_counts.update(check(data_directory, rng.uniform(0, max_delay_seconds)) | {check.__name__: 1})
                shutil.rmtree(data_directory)
    # `check_window` passes trivially if the subprocess acknowledges nothing.
    assert outcome_counts["acknowledged"] > 0, f"no write was acknowledged in {kill_count // 2} kills of the window"
    print(f"Nothing lost: {dict(outcome_counts)}")
    scan_crash_recovery.main(kill_count - sum(count for _, count, _ in rounds))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        targets = {target.__name__: target for target in (run_busy_window, run_migration, run_restore_loop)}
        targets[sys.argv[1]](Path(sys.argv[2]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
