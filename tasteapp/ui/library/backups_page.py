"""The automatic backup scheduler and the Backups settings page."""

import time
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget

from tasteapp.jobs.backups import back_up_now, update_backups
from tasteapp.store.database import Database
from tasteapp.store.recovery.backups import is_backup_due, is_backup_outdated, list_backups
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.lifecycle import Lifecycle
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.library.recovery import restore_and_restart
from tasteapp.ui.library.text_table import TextTable
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.labels import create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox
from tasteapp.ui.window.main_window import MainWindow

FIRST_CHECK_MS = 30_000  # runs after start-up and the initial rescan
_CHECK_INTERVAL_MS = 1_800_000
_AFTER_IMPORT_MS = 10_000
_BACKUP_KIND_LABELS = {"recent": "Recent", "daily": "Daily", "migration": "Before an update", "manual": "By hand"}


class BackupScheduler(QObject):
    def __init__(self, library: LibraryModel, tasks: TaskRunner, lifecycle: Lifecycle) -> None:
        super().__init__(lifecycle)
        self._tasks = tasks
        self._timer = QTimer(self, interval=FIRST_CHECK_MS, timerType=Qt.TimerType.CoarseTimer)
        self._timer.timeout.connect(self._back_up_if_due)
        self._timer.start()
        library.topics_changed.connect(self._on_topics_changed)
        lifecycle.closing.connect(self._timer.stop)

    def _on_topics_changed(self, topics: set[str]) -> None:
        if "history" in topics:
            self._timer.start(_AFTER_IMPORT_MS)

    def _back_up_if_due(self) -> None:
        self._timer.setInterval(_CHECK_INTERVAL_MS)
        self._tasks.submit_read(_is_backup_needed, time.time()).on_success(self._start_backup)

    def _start_backup(self, is_needed: bool) -> None:
        if is_needed:
            self._tasks.start_background_job("Backing up", update_backups, time.time())


def _is_backup_needed(db: Database, now: float) -> bool:
    return is_backup_due(db.data_directory, now) or is_backup_outdated(db.conn, db.data_directory)


class BackupsPage(QWidget):
    def __init__(self, main_window: MainWindow, tasks: TaskRunner, data_directory: Path) -> None:
        super().__init__()
        self._tasks = tasks
        self._data_directory = data_directory
        self._main_window = main_window
        self.table = TextTable("Backups", ("Made", "Occasion"))
        self.backup_button = create_button("Back up now", self._create_backup)
        self.restore_button = create_button("Restore…", self._restore_selected)
        self._hint_label = create_label("", "muted", wrap=True)
        buttons = create_hbox(spacing=8)
        buttons.addWidget(self.backup_button)
        buttons.addWidget(self.restore_button)
        buttons.addStretch()
        column = create_vbox(self, spacing=10, margins=(8, 8, 8, 8))
        column.addWidget(self.table, stretch=1)
        column.addLayout(buttons)
        column.addWidget(self._hint_label)
        self._show_backups()

    def _show_backups(self) -> None:
        self._backups = list_backups(self._data_directory)
        self.table.show_rows([(backup.local_time_text, _BACKUP_KIND_LABELS[backup.kind]) for backup in self._backups])
        self.restore_button.setEnabled(bool(self._backups))
        location_text = (
            f"Your history, ratings and playlists are regularly copied to {self._data_directory / 'backups'}."
        )
        self._hint_label.setText(location_text if self._backups else f"There is no backup yet. {location_text}")

    def _create_backup(self) -> None:
        self._tasks.start_job("Backing up", back_up_now, time.time()).job.finished.connect(self._show_backups)

    def _restore_selected(self) -> None:
        restore_and_restart(self._main_window, self._data_directory, self._backups[self.table.currentIndex().row()])
