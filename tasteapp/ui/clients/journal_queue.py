"""Queues listens and opinions from their journal files until they are stored in the database."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tasteapp.store.database import Database
from tasteapp.store.journal import (
    JournalEntry,
    append_journal_entry,
    apply_journal_entry,
    delete_journal_file,
    write_journal_file,
)
from tasteapp.ui.clients.database_writer import DatabaseWriter
from tasteapp.worker.failures import Failure

RETRY_INTERVAL_MS = 10_000


@dataclass(eq=False)
class QueuedEntry:
    entry: JournalEntry
    path: Path  # does not exist if the journal could not be written either
    on_stored: Callable[[], object]
    is_stored: bool = False  # set on the writer thread
    is_cancelled: bool = False


class JournalQueue(QObject):
    """Stores entries in order. After a failed write it retries until the write succeeds."""

    flushed = Signal()  # emitted after every successful flush
    failed = Signal(object)  # the `Failure`; not emitted for retries

    def __init__(self, data_directory: Path, writer: DatabaseWriter) -> None:
        super().__init__()
        self._data_directory = data_directory
        self._writer = writer
        self._entries: list[QueuedEntry] = []
        self._retry_timer = QTimer(self, singleShot=True)
        self._retry_timer.timeout.connect(lambda: self.flush(is_retry=True))

    def append(self, entry: JournalEntry, on_stored: Callable[[], object], path: Path | None = None) -> QueuedEntry:
        """Queue `entry` for the next `flush`. A journal file is written unless `path` names an existing one."""
        self._entries.append(QueuedEntry(entry, path or append_journal_entry(self._data_directory, entry), on_stored))
        return self._entries[-1]

    def cancel(self, queued: QueuedEntry) -> bool:
        """Remove `queued` and its file, and return whether it was still queued. It may be in the library either way."""
        if queued not in self._entries:
            return False
        queued.is_cancelled = True
        self._entries.remove(queued)
        delete_journal_file(queued.path)
        return True

    def flush(self, is_retry: bool = False) -> None:
        self._writer.submit_write(_store_entries, (list(self._entries),), partial(self._finish_flush, is_retry))

    def write_missing_files(self) -> int:
        """Retry the journal files that could not be written. Returns how many entries are still only in memory."""
        return sum(
            not (queued.path.is_file() or write_journal_file(self._data_directory, queued.path, queued.entry))
            for queued in self._entries
            if not queued.is_stored
        )

    def _finish_flush(self, is_retry: bool, result: Failure | None) -> None:
        stored_entries = [queued for queued in self._entries if queued.is_stored]
        self._entries = [queued for queued in self._entries if queued not in stored_entries]
        if isinstance(result, Failure):
            self._retry_timer.start(RETRY_INTERVAL_MS)
            if not is_retry:
                self.failed.emit(result)
        else:
            self._retry_timer.stop()
            self.flushed.emit()
        for queued in stored_entries:
            queued.on_stored()


def _store_entries(db: Database, entries: list[QueuedEntry]) -> None:
    for queued in entries:
        if not queued.is_stored and not queued.is_cancelled:
            apply_journal_entry(db, queued.entry, queued.path)
            queued.is_stored = True
