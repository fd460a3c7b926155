import os
import shutil
import subprocess
import sys
import time

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from tasteapp.domain.listens import EndReason, Listen, StartReason
from tasteapp.store.journal import BulkOpinion, JournalEntry, append_journal_entry, list_journal_files
from tasteapp.ui.widgets.theme import DARK, apply_theme, get_theme_colours
from tasteapp.ui.window.crash_reporting import detect_previous_crash
from tasteapp.ui.window.settings_dialog import SettingsDialog
from tasteapp.ui.window.shortcuts_dialog import ShortcutsDialog
from tasteapp.ui.window.status_area import JobRow
from tasteapp.worker.session import LibrarySession
from tests.support.subprocess_tasks import count_until_cancelled, divide_by_zero
from tests.support.window_helpers import create_two_artist_library, get_hand_ratings, wait_until_idle


@pytest.fixture
def window(db, open_window):
    create_two_artist_library(db, time.time())
    return open_window()


def test_a_dead_worker_is_replaced_and_a_skip_still_shows(qtbot, window):
    services = window.services
    before = services.library.snapshot.ratings.rating[0]
    services.worker.process_client.process.kill()
    services.opinion_controller.record_listen(Listen(1, time.time(), StartReason.AUTOMATIC, EndReason.NEXT, 3.0, 3.0))
    wait_until_idle(qtbot, window)
    assert services.library.snapshot.counts.skips[0] == 1
    assert services.library.snapshot.ratings.rating[0] < before


def test_what_the_command_line_writes_shows_in_the_window(qtbot, window, cli):
    cli("rate", 2, 5)
    qtbot.waitUntil(lambda: get_hand_ratings(window) == {2: 5}, timeout=20_000)


def test_a_rating_given_while_an_import_holds_the_lock_shows_and_is_safe(qtbot, window, db, data_directory):
    with db.write_transaction():
        window.services.opinion_controller.rate_songs([3], 2)
        refresh_results = []  # a snapshot read before the write commits must not replace the optimistic rating
        window.services.tasks.request_refresh().on_success(refresh_results.append)
        qtbot.waitUntil(lambda: bool(refresh_results), timeout=60_000)
        assert get_hand_ratings(window) == {3: 2}
        assert len(list_journal_files(data_directory)) == 1
    wait_until_idle(qtbot, window)
    assert (get_hand_ratings(window), list_journal_files(data_directory)) == ({3: 2}, [])


def test_a_rating_that_a_crash_left_in_the_journal_is_stored_at_the_next_start(qtbot, db, data_directory, open_window):
    create_two_artist_library(db, time.time())
    append_journal_entry(data_directory, JournalEntry(statement=BulkOpinion("stars", 2.0, time.time(), [3], [])))
    window = open_window()
    wait_until_idle(qtbot, window)
    assert get_hand_ratings(window) == {3: 2}


def test_an_invalid_journal_file_is_reported_at_one_start_only(db, data_directory, open_window):
    (data_directory / "waiting").mkdir()
    (data_directory / "waiting" / "1-1.json").write_text('{"listen": [1,')
    window = open_window()
    assert "1 file with an unsaved listen or rating could not be read" in window.status.warning.message_label.text()
    window.close()
    assert not open_window().status.warning.isVisible()
    assert [path.read_text() for path in data_directory.glob("waiting/*.invalid")] == ['{"listen": [1,']


def test_a_job_shows_progress_and_can_be_cancelled(qtbot, window):
    results = []
    job = window.services.tasks.start_job("Counting", count_until_cancelled).on_success(results.append).job
    with qtbot.waitSignal(job.progressed, timeout=60_000):
        pass
    window.findChild(JobRow).cancel_button.click()
    wait_until_idle(qtbot, window)
    assert results == []
    qtbot.waitUntil(lambda: window.findChild(JobRow) is None)


def test_a_user_error_shows_a_warning_and_an_unexpected_exception_shows_a_dialog(qtbot, window, caplog):
    window.services.tasks.submit_query(LibrarySession.get_row, 99)
    wait_until_idle(qtbot, window)
    assert window.status.warning.message_label.text() == "There is no song with id 99"
    window.services.tasks.submit_query(divide_by_zero)
    wait_until_idle(qtbot, window)
    (dialog,) = [top for top in QApplication.topLevelWidgets() if isinstance(top, QMessageBox) and top.isVisible()]
    assert "ZeroDivisionError" in dialog.text()
    assert "divide_by_zero" in caplog.text
    dialog.close()


def test_the_theme_can_be_chosen(window):
    dialog = SettingsDialog(window)
    dialog.pages.widget(list(window.settings_pages).index("Appearance")).theme.setCurrentText("Dark")
    assert get_theme_colours() is DARK
    apply_theme("system")


def test_no_two_actions_share_a_shortcut(window):
    dialog = ShortcutsDialog(window, window.services.song_actions)
    menus = [dialog.keys.topLevelItem(index) for index in range(2, dialog.keys.topLevelItemCount())]
    keys = [menu.child(index).text(1) for menu in menus for index in range(menu.childCount())]
    assert "Ctrl+F" in keys
    assert len(keys) == len(set(keys))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_there_is_a_message_rather_than_an_abort(data_directory):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    done = subprocess.run(
        [sys.executable, "-m", "tasteapp", "--data", data_directory],
        env={name: value for name, value in os.environ.items() if name not in unset},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def test_a_status_message_does_not_replace_a_warning(window):
    window.services.messages.show_warning("The disk is full")
    window.services.messages.show_message("Scanned")
    assert window.status.warning.isVisible()
    window.services.messages.warning_retracted.emit("The disk is full")
    assert not window.status.warning.isVisible()


def test_a_listen_write_that_failed_on_a_full_disk_is_retried_when_space_is_available(qtbot, window, db):
    services, before = window.services, db["listens"].count
    services.tasks.submit_write(lambda writing: writing.execute("PRAGMA max_page_count = 1").fetchall())
    for second in range(300):  # more than the table's last page holds
        services.opinion_controller.record_listen(
            Listen(1, time.time() + second, StartReason.AUTOMATIC, EndReason.NEXT, 3.0, 3.0)
        )
    wait_until_idle(qtbot, window)
    assert "is full" in window.status.warning.message_label.text()
    assert db["listens"].count < before + 300
    services.tasks.submit_write(lambda writing: writing.execute("PRAGMA max_page_count = 100000").fetchall())
    services.opinion_controller.record_listen(Listen(2, time.time(), StartReason.AUTOMATIC, EndReason.NEXT, 3.0, 3.0))
    wait_until_idle(qtbot, window)
    assert (db["listens"].count, window.status.warning.isVisible()) == (before + 301, False)


def test_closing_blocks_until_unsaved_listens_are_written_to_the_journal(qtbot, window, data_directory):
    shutil.rmtree(data_directory / "waiting", ignore_errors=True)
    (data_directory / "waiting").write_text("in the way")
    window.services.tasks.submit_write(lambda writing: writing.execute("PRAGMA query_only = ON"))
    window.services.opinion_controller.record_listen(
        Listen(1, time.time(), StartReason.AUTOMATIC, EndReason.NEXT, 3.0, 3.0)
    )
    wait_until_idle(qtbot, window)
    dialog_texts = []

    def restore_journal_and_retry():
        if box := QApplication.activeModalWidget():
            dialog_texts.append(box.text())
            (data_directory / "waiting").unlink()
            box.button(QMessageBox.StandardButton.Retry).click()

    timer = QTimer(interval=10)
    timer.timeout.connect(restore_journal_and_retry)
    timer.start()
    window.close()
    timer.stop()
    assert [text.split(" in ")[0] for text in dialog_texts] == ["1 change could not be saved"]
    assert len(list_journal_files(data_directory)) == 1


def test_the_disk_reserve_is_allocated_before_the_first_listen(window, data_directory):
    assert (data_directory / "waiting" / "reserve").stat().st_size > 100_000


def test_a_native_crash_is_reported_once_at_the_next_start(data_directory):
    script = (
        "import os, sys, pathlib, tasteapp.ui.window.crash_reporting as c; "
        "c.install_exception_hooks(pathlib.Path(sys.argv[1])); os.abort()"
    )
    assert not detect_previous_crash(data_directory)
    subprocess.run([sys.executable, "-c", script, data_directory], cwd=data_directory.parent, check=False)
    assert [detect_previous_crash(data_directory), detect_previous_crash(data_directory)] == [True, False]
