from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from tasteapp.jobs.export import export_library
from tasteapp.runtime.progress import ignore_progress
from tasteapp.store.database import Database
from tasteapp.ui.library.dialogs import ConfirmationDialog
from tasteapp.ui.library.import_export_actions import ImportExportActions
from tests.support.factories import NOW
from tests.support.file_search import find_files_containing
from tests.support.import_fixtures import build_itunes_track, run_import, write_itunes_library
from tests.support.window_helpers import wait_until_idle

TIMEOUT_MS = 60_000


def wait_for_confirmation_dialog(qtbot, window):
    qtbot.waitUntil(
        lambda: any(dialog.isVisible() for dialog in window.findChildren(ConfirmationDialog)), timeout=TIMEOUT_MS
    )
    return next(dialog for dialog in window.findChildren(ConfirmationDialog) if dialog.isVisible())


def find_button(dialog, text):
    return next(button for button in dialog.findChildren(QPushButton) if button.text() == text)


def test_enter_cancels_even_if_the_answer_has_the_focus(qtbot):
    answers = []
    dialog = ConfirmationDialog(None, "Forget?", "", {"Forget": lambda: answers.append("Forget")})
    dialog.show()
    button = find_button(dialog, "Forget")
    button.setFocus()
    with qtbot.waitSignal(dialog.rejected):
        qtbot.keyClick(button, Qt.Key.Key_Return)
    assert answers == []


def test_window_names_merge_conflicts_and_erases_bytes_while_open(qtbot, open_window, db, data_directory, tmp_path):
    run_import(
        db,
        write_itunes_library(
            tmp_path / "a.xml", [build_itunes_track("Zanzibar", Rating=100), build_itunes_track("Ebb", Rating=20)]
        ),
    )
    window = open_window()
    window.services.song_actions["Merge into one song…"]([1, 2])
    dialog = wait_for_confirmation_dialog(qtbot, window)
    assert "opinions conflict" in dialog.text.text()
    dialog.reject()
    window.services.song_actions["Forget…"]([1])
    find_button(wait_for_confirmation_dialog(qtbot, window), "Forget").click()
    wait_until_idle(qtbot, window)
    assert window.services.library.snapshot.catalogue.ids.tolist() == [2]
    assert find_files_containing(data_directory, "zanzibar") == []


def test_overwriting_an_export_with_more_data_requires_confirmation(qtbot, window, tmp_path):
    export_path = tmp_path / "all.json"
    with Database(tmp_path / "other") as other:
        run_import(other, write_itunes_library(tmp_path / "a.xml", [build_itunes_track("Tide", Rating=100)]))
        export_library(other, ignore_progress, export_path, NOW)
    window.findChild(ImportExportActions).start_export(export_path)
    dialog = wait_for_confirmation_dialog(qtbot, window)
    assert b"Tide" in export_path.read_bytes()
    find_button(dialog, "Replace").click()
    qtbot.waitUntil(lambda: b"Tide" not in export_path.read_bytes(), timeout=TIMEOUT_MS)
