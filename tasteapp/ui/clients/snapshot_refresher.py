"""Keeps the `LibraryModel` up to date with the worker and with the writes of other processes."""

import time

from PySide6.QtCore import QObject, QTimer

from tasteapp.store.database import Database
from tasteapp.ui.clients.change_watcher import ChangeWatcher
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.worker.messages import SnapshotUpdate

_COOLDOWN_FACTOR = 4  # during continuous writes, refreshes take at most a fifth of the worker's time


class SnapshotRefresher(QObject):
    def __init__(self, db: Database, watcher: ChangeWatcher, library: LibraryModel, tasks: TaskRunner) -> None:
        super().__init__()
        self._db = db
        self._library = library
        self._tasks = tasks
        self._is_refreshing = False
        self._watcher = watcher
        self._watcher.changed.connect(self._request_refresh)

    def apply_update(self, update: SnapshotUpdate) -> None:
        seen_revisions, self._watcher.seen_revisions = self._watcher.seen_revisions, update.revisions
        topics = {topic for topic, revision in update.revisions.items() if revision != seen_revisions.get(topic)}
        self._library.apply_worker_update(update, topics)

    def reconnect_database(self) -> None:
        """Replace the in-memory copy that a full disk required, once the file is writable."""
        if self._db.is_memory_copy:
            self._db.reconnect_if_writable()
            self._watcher.watch_log()
            self._request_refresh()

    def _request_refresh(self) -> None:
        def start_cooldown(_: None) -> None:
            cooldown_seconds = _COOLDOWN_FACTOR * (time.monotonic() - started_at)
            QTimer.singleShot(round(1000 * cooldown_seconds), self, self._end_cooldown)

        if not self._is_refreshing:
            self._is_refreshing = True
            started_at = time.monotonic()
            self._tasks.request_refresh().on_success(start_cooldown)

    def _end_cooldown(self) -> None:
        self._is_refreshing = False
        self._watcher.schedule_check()
