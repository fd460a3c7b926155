"""An undo command defined by two callbacks."""

from collections.abc import Callable

from PySide6.QtGui import QUndoCommand


class CallbackUndoCommand(QUndoCommand):
    """`QUndoStack.push` calls `on_redo` for the first execution too."""

    def __init__(self, text: str, on_redo: Callable[[], object], on_undo: Callable[[], object]) -> None:
        super().__init__(text)
        self._on_redo = on_redo
        self._on_undo = on_undo

    def redo(self) -> None:
        self._on_redo()

    def undo(self) -> None:
        self._on_undo()
