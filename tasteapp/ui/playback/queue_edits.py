"""Undo commands for edits of the queue."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent, QUndoCommand, QUndoStack
from PySide6.QtWidgets import QListWidget

from tasteapp.player.player import Player, QueueState
from tasteapp.runtime.formatting import format_count
from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.songs.model import SONGS_MIME_TYPE, decode_song_mime_data

MAX_UNDO_STEPS = 20  # each step stores a full queue, which may contain the whole library


class _QueueEditCommand(QUndoCommand):
    """Undo and redo both swap the player's queue state with `_saved_state`."""

    def __init__(self, text: str, player: Player, before: QueueState) -> None:
        super().__init__(text)
        self._player = player
        self._saved_state: QueueState | None = before
        self._is_applied = False

    def undo(self) -> None:
        if self._saved_state:
            target_state, self._saved_state = self._saved_state, self._player.queue_state
            self._player.restore_queue_state(target_state)

    def redo(self) -> None:
        if self._is_applied:  # QUndoStack.push() calls redo(), but the edit is already applied
            self.undo()
        self._is_applied = True

    def discard_state(self) -> None:
        self._saved_state = None
        self.setObsolete(True)


@contextmanager
def record_queue_edit(player: Player, undo_stack: QUndoStack, text: str) -> Iterator[None]:
    """Record the queue changes made in the `with` block as one undo command labelled `text`."""
    before = player.queue_state
    yield
    undo_stack.push(_QueueEditCommand(text, player, before))
    discard_queue_edits(undo_stack, keep_count=MAX_UNDO_STEPS)


def discard_queue_edits(undo_stack: QUndoStack, keep_count: int = 0) -> None:
    """Release the saved state of all queue commands except the latest `keep_count`, and mark them obsolete."""
    latest_first = map(undo_stack.command, reversed(range(undo_stack.count())))
    for edit in [step for step in latest_first if isinstance(step, _QueueEditCommand)][keep_count:]:
        edit.discard_state()


def add_to_queue(
    messages: StatusMessages, player: Player, undo_stack: QUndoStack, is_next: bool, song_ids: list[int]
) -> None:
    with record_queue_edit(player, undo_stack, "adding to the queue"):
        (player.enqueue_next if is_next else player.enqueue_songs)(song_ids)
    messages.show_message(
        f"{format_count(len(song_ids), 'song')} {'will play next' if is_next else 'added to the queue'}"
    )


class SidebarDropFilter(QObject):
    """Enqueues songs that are dropped on the sidebar's Queue item."""

    def __init__(self, messages: StatusMessages, player: Player, undo_stack: QUndoStack, views: QListWidget) -> None:
        super().__init__(views)
        self._messages = messages
        self._player = player
        self._undo_stack = undo_stack
        self._views = views
        views.viewport().setAcceptDrops(True)
        views.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent) or not event.mimeData().hasFormat(SONGS_MIME_TYPE):
            return False
        is_over_queue = self._views.indexAt(event.position().toPoint()).data() == "Queue"
        event.setAccepted(is_over_queue or event.type() == QEvent.Type.DragEnter)
        if is_over_queue and event.type() == QEvent.Type.Drop:
            add_to_queue(self._messages, self._player, self._undo_stack, False, decode_song_mime_data(event.mimeData()))
        return True
