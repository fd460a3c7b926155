"""Schedules scans: on request, shortly after start-up, and when a watched directory changes."""

import time
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from tasteapp.jobs.scan.background import rescan_paths, scan_directories
from tasteapp.jobs.scan.report import ScanReport
from tasteapp.player.player import Player
from tasteapp.sources.tags.directory_watcher import DirectoryWatcher
from tasteapp.store.settings import Setting
from tasteapp.ui.clients.lifecycle import Lifecycle
from tasteapp.ui.clients.settings_store import SettingsStore
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.stores import DirectoryStore
from tasteapp.ui.clients.task_runner import TaskRunner

WATCH_ENABLED = Setting("folders.watch", bool, True)
START_DELAY_MS = 3000  # lets the window open and the ratings load first
DEBOUNCE_MS = 1500  # coalesces the events of copying an album into one scan
_MAX_DEBOUNCE_SECONDS = 30.0  # bounds the debounce, so that songs appear during a long copy
# Remote changes to a share and remounted disks raise no events, so window activation rescans after these intervals.
_STALE_SECONDS = 1800.0
_STALE_SECONDS_WHILE_OFFLINE = 20.0


class ScanScheduler(QObject):
    watching_changed = Signal()
    _directory_changed = Signal(str)
    _watch_failed = Signal(str, object)

    def __init__(
        self,
        window: QWidget,
        tasks: TaskRunner,
        settings: SettingsStore,
        directory_store: DirectoryStore,
        messages: StatusMessages,
        player: Player,
        lifecycle: Lifecycle,
    ) -> None:
        super().__init__(window)
        self._tasks = tasks
        self._settings = settings
        self._directory_store = directory_store
        self._messages = messages
        self.is_automatic = settings.get_value(WATCH_ENABLED)
        self.watcher: DirectoryWatcher | None = None
        self.watch_errors: dict[str, str] = {}  # error message by directory path
        self._watched_paths: list[str] = []
        self._pending_paths: set[str] = set()
        self._pending_since = self._last_scan_at = time.monotonic()
        self._is_scanning = self._has_started = False
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._scan_pending)
        self._startup_timer = QTimer(self, singleShot=True, interval=START_DELAY_MS)
        self._startup_timer.timeout.connect(self._scan_all_directories)
        self._startup_timer.start()
        self._directory_changed.connect(self._queue_directory)
        self._watch_failed.connect(self._on_watch_failed)
        directory_store.changed.connect(self._on_directories_changed)
        player.error_occurred.connect(self._queue_all_directories)
        lifecycle.closing.connect(self._stop)
        if isinstance(application := QApplication.instance(), QApplication):
            application.applicationStateChanged.connect(self._scan_if_stale)

    def choose_music_directory(self) -> None:
        default_directory = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.MusicLocation)
        start_directory = default_directory if Path(default_directory).is_dir() else str(Path.home())
        if selected_path := QFileDialog.getExistingDirectory(
            QApplication.activeWindow(), "Choose a music folder", start_directory
        ):
            self.add_directories([Path(selected_path)])

    def add_directories(self, directories: list[Path]) -> None:
        self._tasks.start_job("Scanning", scan_directories, directories).on_success(self._show_report)

    def rescan_directories(self) -> None:
        if self._directory_store.value:
            self.add_directories([])
        else:
            self.choose_music_directory()

    def set_automatic(self, is_automatic: bool) -> None:
        self.is_automatic = is_automatic
        self._settings.set_value(WATCH_ENABLED, is_automatic)
        self._scan_all_directories()

    def _show_report(self, report: ScanReport) -> None:
        if report.problems:
            self._messages.show_message(f"{report.format_summary()} File ▸ Scan problems says why.")
        else:
            self._messages.show_message(
                report.format_summary()
                if report.file_count or report.offline_directories
                else "No music files were found there."
            )

    def _scan_all_directories(self) -> None:
        self._has_started, self._last_scan_at = True, time.monotonic()
        self._restart_watcher()  # unmounting a disk invalidates its watches
        if self.is_automatic:
            self._pending_paths.update(directory.path for directory in self._directory_store.value)
            self._scan_pending()

    def _scan_if_stale(self, state: Qt.ApplicationState) -> None:
        if state != Qt.ApplicationState.ApplicationActive or not self._has_started:
            return
        age = time.monotonic() - self._last_scan_at
        if age > _STALE_SECONDS or (
            age > _STALE_SECONDS_WHILE_OFFLINE
            and not all(directory.online for directory in self._directory_store.value)
        ):
            self._scan_all_directories()

    def _queue_all_directories(self) -> None:
        """Queue a rescan after a playback error: watchers miss the renaming, unmounting or mounting of a root."""
        for directory in self._directory_store.value if self.is_automatic else ():
            self._queue_directory(directory.path)

    def _on_directories_changed(self) -> None:
        if self._has_started and self._list_paths_to_watch() != self._watched_paths:
            self._restart_watcher()

    def _list_paths_to_watch(self) -> list[str]:
        return [directory.path for directory in self._directory_store.value if directory.online and self.is_automatic]

    def _restart_watcher(self) -> None:
        if self.watcher:
            self.watcher.stop()
        self._watched_paths, self.watch_errors = self._list_paths_to_watch(), {}
        self.watcher = DirectoryWatcher(self._watched_paths, self._directory_changed.emit, self._watch_failed.emit)
        self.watching_changed.emit()

    def _on_watch_failed(self, directory: str, error: OSError) -> None:
        self.watch_errors[directory] = error.strerror or str(error)
        self.watching_changed.emit()

    def _queue_directory(self, directory: str) -> None:
        if not self._pending_paths:
            self._pending_since = time.monotonic()
        self._pending_paths.add(directory)
        if not self._debounce_timer.isActive() or time.monotonic() - self._pending_since < _MAX_DEBOUNCE_SECONDS:
            self._debounce_timer.start()

    def _scan_pending(self) -> None:
        if self._pending_paths and self.is_automatic and not self._is_scanning:
            paths, self._pending_paths, self._is_scanning = sorted(self._pending_paths), set(), True
            self._tasks.start_background_job("Rescanning", rescan_paths, paths).job.finished.connect(
                self._on_background_scan_finished
            )

    def _on_background_scan_finished(self, result: object) -> None:
        self._is_scanning = False
        if isinstance(result, ScanReport) and result.has_changes:
            self._messages.show_message(f"Your music folders have changed: {result.format_changes()}.")
        if self._pending_paths:
            self._debounce_timer.start()

    def _stop(self) -> None:
        self.is_automatic = self._has_started = False
        self._startup_timer.stop()
        if self.watcher:
            self.watcher.stop()
