"""The Why panel section that lists a song's opinions with their sources, and restores an earlier value."""

from collections.abc import Callable
from functools import partial
from textwrap import shorten

from PySide6.QtWidgets import QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.jobs.opinion_history import OpinionHistoryEntry, query_opinion_history
from tasteapp.ui.clients.opinion_controller import OpinionController
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.widgets.buttons import create_button
from tasteapp.ui.widgets.formatting import format_date
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox

_MAX_TEXT_LENGTH = 200


class OpinionHistory(QWidget):
    def __init__(self, tasks: TaskRunner, opinion_controller: OpinionController, messages: StatusMessages) -> None:
        super().__init__()
        self._tasks = tasks
        self._opinion_controller = opinion_controller
        self._messages = messages
        self._song_id: int | None = None
        self._entries: list[OpinionHistoryEntry] = []
        self.rows: list[OpinionHistoryRow] = []
        self._column = create_vbox(self, spacing=4)
        self._column.addWidget(create_label("RATING HISTORY", "section"))
        self.hide()

    def show_song(self, song_id: int) -> None:
        if song_id != self._song_id:
            self._song_id = song_id
            self._show_entries((song_id, []))
        task = self._tasks.submit_coalesced_query("opinion history", query_opinion_history, song_id)
        task.on_success(self._show_entries)

    def _show_entries(self, result: tuple[int, list[OpinionHistoryEntry]]) -> None:
        song_id, entries = result
        # Omit an aspect whose only entry is the hand opinion in effect.
        aspects = {entry.aspect for entry in entries if entry.origin != "hand" or not entry.in_effect}
        entries = [entry for entry in entries if entry.aspect in aspects]
        if song_id != self._song_id or entries == self._entries:
            return
        for row in self.rows:
            row.hide()
            row.deleteLater()
        self._entries, self.rows = entries, []
        current_values = {entry.aspect: entry.value for entry in entries if entry.in_effect}
        for entry in entries:
            can_restore = entry.value != current_values.get(entry.aspect)
            row = OpinionHistoryRow(entry, partial(self._restore_entry, song_id, entry) if can_restore else None)
            self.rows.append(row)
            self._column.addWidget(row)
        self.setVisible(bool(entries))

    def _restore_entry(self, song_id: int, entry: OpinionHistoryEntry) -> None:
        self._opinion_controller.set_opinion([Subject("song", song_id)], entry.aspect, entry.value)
        self._messages.show_message(f"Restored: {_format_value(entry)}. Edit ▸ Undo takes that back.")


class OpinionHistoryRow(QWidget):
    def __init__(self, entry: OpinionHistoryEntry, on_restore: Callable[[], object] | None) -> None:
        """The row has a Restore button unless `on_restore` is None."""
        super().__init__()
        value = _format_value(entry)
        self.value_label = create_label(f"{value} · in effect" if entry.in_effect else value, wrap=True)
        # Separate labels, so that a long source is elided and the date stays whole.
        self.source_label = ElidedLabel(f"From {entry.source}", "muted")
        self.date_label = create_label(f"· {format_date(entry.at)}", "muted")
        value_line = create_hbox()
        value_line.addWidget(self.value_label, stretch=1)
        if on_restore:
            restore_button = create_button("Restore", on_restore)
            restore_button.setAccessibleName(f"Restore {value}, from {entry.source}")
            value_line.addWidget(restore_button)
        source_line = create_hbox(spacing=4)
        source_line.addWidget(self.source_label)
        source_line.addWidget(self.date_label)
        source_line.addStretch()
        column = create_vbox(self, spacing=0, margins=(0, 0, 0, 6))
        column.addLayout(value_line)
        column.addLayout(source_line)


def _format_value(entry: OpinionHistoryEntry) -> str:
    return shorten(entry.format_value(), _MAX_TEXT_LENGTH)
