"""Routing of key presses that type text. They propagate to the main window, which starts a search with them."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

_ALT_GR = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier  # as Windows reports it
_COMMAND_MODIFIERS = _ALT_GR | Qt.KeyboardModifier.MetaModifier


def get_typed_text(event: QKeyEvent) -> str:
    """Return the printable text of `event`, or "" for whitespace, control keys and shortcuts."""
    modifiers = event.modifiers() & _COMMAND_MODIFIERS
    is_text = event.text().isprintable() and (not modifiers or modifiers == _ALT_GR)
    return event.text().strip() if is_text else ""


def propagate_text_keys(widget: QWidget) -> None:
    """Pass text keys to the parent of `widget`, in place of Qt's type-ahead."""
    widget.installEventFilter(_TextKeyFilter(widget))


class _TextKeyFilter(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and get_typed_text(event):
            event.ignore()
            return True
        return False
