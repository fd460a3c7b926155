"""Values that have been submitted for writing and that a `Store` does not include yet."""

from typing import Any

from PySide6.QtCore import QObject, Signal

from tasteapp.ui.clients.stores import Store
from tasteapp.ui.clients.task import WriteTask


class PendingValues[Key, Value](QObject):
    removed = Signal()

    def __init__(self, store: Store[Any]) -> None:
        super().__init__(store)
        self._store = store
        self._latest_writes: dict[Key, WriteTask[None]] = {}
        self.values: dict[Key, Value] = {}

    def add_value(self, key: Key, value: Value, write: WriteTask[None]) -> None:
        """Keep `value` until the store has reloaded after `write`, or until a newer value for `key` is added.

        A failed `write` waits for the reload too, because the store may still lack an earlier write to `key`.
        """

        def remove_value(_: None) -> None:
            if self._latest_writes.get(key) is write:
                del self._latest_writes[key], self.values[key]
                self.removed.emit()

        self._latest_writes[key] = write
        self.values[key] = value
        write.finished.on_success(lambda _: self._store.reload_if_outdated().on_success(remove_value))
