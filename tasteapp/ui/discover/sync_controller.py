"""Schedules automatic syncs with the service, and runs short service calls off the GUI thread."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate

from PySide6.QtCore import QObject, QTimer, Signal
from shiboken6 import isValid

from tasteapp.jobs.sync.state import SyncState
from tasteapp.store.sync_state import load_connection
from tasteapp.ui.clients.job import Job
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.lifecycle import Lifecycle
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.worker.failures import Failure, capture_failure

_SHORT_SYNC_DELAY_MS = 10_000  # after start-up, and after songs are hidden, forgotten or added
_BATCH_SYNC_DELAY_MS = 5 * 60_000  # batches listens and ratings; also the retry delay after a failure
_IDLE_SYNC_DELAY_MS = 6 * 3600_000  # other users' ratings also change the predictions
_SYNCED_TOPICS = {"history", "listens", "opinions", "settings"}  # settings hold the exclusion rules


class SyncController(QObject):
    changed = Signal()
    _call_finished = Signal(object, object, object)

    def __init__(
        self,
        library: LibraryModel,
        tasks: TaskRunner,
        messages: StatusMessages,
        lifecycle: Lifecycle,
        data_directory: Path,
    ) -> None:
        super().__init__(lifecycle)
        self._tasks = tasks
        self._messages = messages
        self._data_directory = data_directory
        self.connection = load_connection(data_directory)
        self.state = SyncState.load_cached(data_directory)
        self.job: Job | None = None
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self.start_sync)
        self._call_finished.connect(self._deliver_result)
        library.topics_changed.connect(self._on_topics_changed)
        lifecycle.closing.connect(self._close)
        self._schedule_sync(_SHORT_SYNC_DELAY_MS)

    @property
    def is_connected(self) -> bool:
        return bool(self.connection and not self.connection.erasing)

    def reload_state(self) -> None:
        self.connection = load_connection(self._data_directory)
        self.state = SyncState.load_cached(self._data_directory)
        if self.state.error_message:
            self._schedule_sync(_BATCH_SYNC_DELAY_MS)
        elif self.state.synced_at:
            self._schedule_sync(_IDLE_SYNC_DELAY_MS)
        else:
            self._schedule_sync(_SHORT_SYNC_DELAY_MS)
        self.changed.emit()

    def start_sync(self, thorough: bool = False) -> None:
        self.connection = load_connection(self._data_directory)
        if self.job:
            self._schedule_sync(_SHORT_SYNC_DELAY_MS)
        elif self.connection:
            # Deferred import: needed only when a connection exists.
            from tasteapp.jobs.sync.synchroniser import sync_library

            self.timer.stop()
            self.job = self._tasks.start_background_job("Sync", sync_library, time.time(), thorough).job
            self.job.finished.connect(self._on_sync_finished)
        self.changed.emit()

    def call_service[**Args, Result](
        self,
        receiver: QObject,
        on_result: Callable[[Result | Failure], object],
        function: Callable[Concatenate[Path, Args], Result],
        /,
        *args: Args.args,
        **kwargs: Args.kwargs,
    ) -> None:
        """Call `function(data_directory, ...)` on a thread, then `on_result` if `receiver` still exists."""
        data_directory = self._data_directory

        def run_call() -> None:
            result = capture_failure(data_directory, lambda: function(data_directory, *args, **kwargs))
            with suppress(RuntimeError):  # the controller's QObject was deleted
                self._call_finished.emit(receiver, on_result, result)

        threading.Thread(target=run_call, daemon=True).start()

    def _deliver_result(self, receiver: QObject, on_result: Callable[[object], object], result: object) -> None:
        if isinstance(result, Failure) and result.details:
            self._messages.report_failure(result)
        if isValid(receiver):
            on_result(result)

    def _on_sync_finished(self, result: object) -> None:
        self.job = None
        if isinstance(result, SyncState) and result.erasure_message:
            self._messages.show_message(result.erasure_message)
        if isinstance(result, Failure):
            self._schedule_sync(_BATCH_SYNC_DELAY_MS)
            self.changed.emit()
        else:
            self.reload_state()

    def _on_topics_changed(self, topics: set[str]) -> None:
        if "pool" in topics and not self.job:
            self.reload_state()  # a command-line process may have connected, synced or disconnected
        if "songs" in topics and self.connection:
            self.timer.start(_SHORT_SYNC_DELAY_MS)  # restarts on every change, so the sync follows the end of a scan
        elif topics & _SYNCED_TOPICS:
            self._schedule_sync(_BATCH_SYNC_DELAY_MS)

    def _schedule_sync(self, max_delay_ms: int) -> None:
        """Start the timer with `max_delay_ms`, unless it is due sooner or there is no connection."""
        if self.connection and not 0 <= self.timer.remainingTime() <= max_delay_ms:
            self.timer.start(max_delay_ms)

    def _close(self) -> None:
        self.timer.stop()
        self.blockSignals(True)
