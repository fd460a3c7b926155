"""Runs read-only database calls in submission order on a thread with its own connection."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tasteapp.store.database import Database
from tasteapp.worker.failures import Failure, capture_failure


class DatabaseReader(QObject):
    _read_finished = Signal(object)  # the callback, bound to its result

    def __init__(self, data_directory: Path) -> None:
        super().__init__()
        self._data_directory = data_directory
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._db: Database | None = None  # used only on the executor's thread
        self._is_closed = False
        self.pending_count = 0
        self._read_finished.connect(self._deliver_result)

    def submit_read[Result](
        self, function: Callable[[Database], Result], on_result: Callable[[Result | Failure], object]
    ) -> None:
        """`on_result` is called on the GUI thread, unless the reader has been closed."""

        def run_read() -> None:
            outcome = capture_failure(self._data_directory, lambda: function(self._open_database()))
            self._read_finished.emit(partial(on_result, outcome))

        if not self._is_closed:
            self.pending_count += 1
            self._executor.submit(run_read)

    def close(self) -> None:
        self._is_closed = True
        self._executor.submit(self._close_database)
        self._executor.shutdown()

    def _open_database(self) -> Database:
        """On a full disk the connection is to an in-memory copy, until the file can be opened again."""
        if self._db is None:
            self._db = Database(self._data_directory, allow_read_only=True)
        else:
            self._db.reconnect_if_writable()
        return self._db

    def _close_database(self) -> None:
        if self._db is not None:
            self._db.close()

    def _deliver_result(self, callback: Callable[[], object]) -> None:
        self.pending_count -= 1
        if not self._is_closed:
            callback()
