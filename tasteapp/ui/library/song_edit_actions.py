"""Actions that hide, merge and forget the selected songs."""

import time
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.jobs.song_edits import FORGET_WARNING, describe_merge_loss, forget_songs, hide_songs, merge_selected_songs
from tasteapp.runtime.formatting import format_count
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.clients.navigator import Navigator
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.clients.task_runner import TaskRunner
from tasteapp.ui.clients.undo_command import CallbackUndoCommand
from tasteapp.ui.library.dialogs import ConfirmationDialog

_MAX_LISTED_NAMES = 6


class SongEditActions(QObject):
    def __init__(
        self,
        window: QWidget,
        library: LibraryModel,
        tasks: TaskRunner,
        navigator: Navigator,
        messages: StatusMessages,
        undo_stack: QUndoStack,
    ) -> None:
        super().__init__(window)
        self._library = library
        self._tasks = tasks
        self._navigator = navigator
        self._messages = messages
        self._undo_stack = undo_stack
        self._window = window

    def toggle_hidden(self, song_ids: list[int]) -> None:
        """Hide `song_ids`, or unhide them if all are already hidden."""
        catalogue = self._library.snapshot.catalogue
        rows = catalogue.find_rows(song_ids)
        rows = rows[rows >= 0]
        hide = not catalogue.hidden[rows].all()
        changed_ids = catalogue.ids[rows[catalogue.hidden[rows] != hide]].tolist()
        self._undo_stack.push(
            CallbackUndoCommand(
                "hiding" if hide else "unhiding",
                lambda: self._tasks.submit_write(hide_songs, changed_ids, hide),
                lambda: self._tasks.submit_write(hide_songs, changed_ids, not hide),
            )
        )
        songs = format_count(len(changed_ids), "song")
        self._messages.show_message(
            f"Hid {songs}. Search for is:hidden to find hidden songs." if hide else f"Brought back {songs}"
        )

    def request_merge(self, song_ids: list[int]) -> None:
        if len(set(song_ids)) < 2:
            self._messages.show_warning("Select two or more songs to merge")
            return
        self._tasks.submit_write(describe_merge_loss, song_ids).on_success(partial(self._confirm_merge, song_ids))

    def _confirm_merge(self, song_ids: list[int], warning: str | None) -> None:
        text = (
            f"{self._format_song_names(song_ids)}\n\n"
            "Songs without a file become one song with all their history; this cannot be undone. "
            "Songs that each have a file stay listed. They share their history, and keep their own stars."
        ) + (f"\n\n{warning}" if warning else "")

        def merge_songs() -> None:
            task = self._tasks.submit_write(merge_selected_songs, song_ids)
            task.on_success(lambda merged_id: self._navigator.set_focused_subject(Subject("song", merged_id)))

        ConfirmationDialog(
            self._window, f"Merge {format_count(len(song_ids), 'song')}?", text, {"Merge": merge_songs}
        ).open()

    def confirm_forget(self, song_ids: list[int]) -> None:
        def on_confirmed() -> None:
            self._tasks.submit_write(forget_songs, song_ids, time.time())

        text = f"{self._format_song_names(song_ids)}\n\n{FORGET_WARNING}"
        ConfirmationDialog(
            self._window, f"Forget {format_count(len(song_ids), 'song')}?", text, {"Forget": on_confirmed}
        ).open()

    def _format_song_names(self, song_ids: list[int]) -> str:
        names = [
            self._library.snapshot.catalogue.get_name(Subject("song", song))[:80]
            for song in song_ids[:_MAX_LISTED_NAMES]
        ]
        remaining_count = len(song_ids) - len(names)
        return "\n".join(names) + (f"\nand {remaining_count:,} more" if remaining_count else "")
