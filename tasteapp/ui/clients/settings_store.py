"""The settings, readable without SQL and immediately after a change."""

from typing import cast

from tasteapp.store.database import Database
from tasteapp.store.settings import Setting, load_encoded_settings
from tasteapp.ui.clients.pending_values import PendingValues
from tasteapp.ui.clients.stores import Store
from tasteapp.ui.clients.task_runner import TaskRunner


class SettingsStore(Store[dict[str, str]]):
    topics = frozenset({"settings"})

    def __init__(self, db: Database, tasks: TaskRunner) -> None:
        super().__init__(db, tasks)
        self._pending = PendingValues[str, object](self)  # by setting name

    def load_value(self, db: Database) -> dict[str, str]:
        return load_encoded_settings(db)

    def get_value[Value](self, setting: Setting[Value]) -> Value:
        if setting.name in self._pending.values:
            return cast("Value", self._pending.values[setting.name])
        return setting.decode_value(self.value.get(setting.name))

    def set_value[Value](self, setting: Setting[Value], value: Value) -> None:
        """If the write fails, as on a full disk, `get_value` returns the stored value again."""
        self._pending.add_value(setting.name, value, self._tasks.submit_write(setting.write, value))
