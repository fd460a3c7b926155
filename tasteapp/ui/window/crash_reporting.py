"""Configures logging, and reports uncaught exceptions in the log file and an error dialog."""

import faulthandler
import logging
import sys
import threading
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from tasteapp.store.errors import LOG_FILE_NAME
from tasteapp.ui.widgets.labels import create_message_box

_CRASH_REPORTED_MARKER = "The crash above was reported at the next start.\n"
_MAX_LOG_BYTES = 1_000_000
_dialog: QMessageBox | None = None
_logger = logging.getLogger("tasteapp")


def install_exception_hooks(data_directory: Path) -> None:
    with suppress(OSError):  # opening the library reports an unwritable `data_directory`
        data_directory.mkdir(parents=True, exist_ok=True)
        file_handler = RotatingFileHandler(
            data_directory / LOG_FILE_NAME, maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8"
        )
        terminal_handler = logging.StreamHandler()
        terminal_handler.setLevel(logging.WARNING)
        logging.basicConfig(handlers=[file_handler, terminal_handler], format="%(asctime)s %(message)s")
        _logger.setLevel(logging.INFO)  # the loggers of dependencies stay at WARNING
        faulthandler.enable((data_directory / LOG_FILE_NAME).open("a"))

    def report_exception(
        exception_type: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        details = "".join(traceback.format_exception(exception_type, error, trace))
        _logger.error("%s", details)
        if application := QApplication.instance():
            # The hook can run on any thread, so post the dialog to the GUI thread.
            QTimer.singleShot(
                0,
                application,
                lambda: _show_error_dialog(data_directory, f"{exception_type.__name__}: {error}", details),
            )

    sys.excepthook = report_exception
    threading.excepthook = lambda hook_args: report_exception(
        hook_args.exc_type, hook_args.exc_value, hook_args.exc_traceback
    )


def detect_previous_crash(data_directory: Path) -> bool:
    """Return whether the log has an unreported `faulthandler` trace (a native crash), and mark it as reported."""
    with suppress(OSError), (data_directory / LOG_FILE_NAME).open("r+", encoding="utf-8", errors="replace") as log:
        if "Fatal Python error" in log.read().rpartition(_CRASH_REPORTED_MARKER)[2]:
            log.write(_CRASH_REPORTED_MARKER)
            return True
    return False


def report_error(data_directory: Path, summary: str, details: str) -> QMessageBox:
    _logger.error("%s", details)
    return _show_error_dialog(data_directory, summary, details)


def _show_error_dialog(data_directory: Path, summary: str, details: str) -> QMessageBox:
    """Reuse the visible dialog, if any: an exception in a paint handler recurs on every frame."""
    global _dialog
    if _dialog is None or not _dialog.isVisible():
        log_path = data_directory / LOG_FILE_NAME
        text = f"Something went wrong inside Tasteapp.\n\n{summary}\n\nThe details are in {log_path}."
        _dialog = create_message_box(QMessageBox.Icon.Critical, text)
        _dialog.setDetailedText(details)
        _dialog.setModal(False)
        _dialog.show()
    return _dialog
