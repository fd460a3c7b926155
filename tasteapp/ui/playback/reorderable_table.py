"""A song table that supports reordering by drag and drop, keyboard and context menu."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragLeaveEvent, QDragMoveEvent, QDropEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from tasteapp.runtime.array_types import IntArray
from tasteapp.ui.songs.model import SONGS_MIME_TYPE, decode_song_mime_data
from tasteapp.ui.songs.table import SongTable
from tasteapp.ui.songs.table_dependencies import SongTableDependencies
from tasteapp.ui.widgets.theme import get_theme_colours

_KEY_STEPS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
_DROP_INDICATOR_HEIGHT = 2


class ReorderableTable(SongTable):
    """Emits edit requests while `acceptDrops()` is true. The owning view applies them."""

    move_requested = Signal(int)  # the position in front of which to move the selection
    insert_requested = Signal(object, int)  # song ids, insertion position
    remove_requested = Signal()

    def __init__(self, dependencies: SongTableDependencies, kind: str) -> None:
        super().__init__(dependencies)
        self.drop_position: int | None = None  # insertion position of the active drag
        self._kind = kind
        self.setAcceptDrops(True)
        self.menu_opening.connect(self._extend_menu)

    def focus_positions(self, positions: IntArray) -> None:
        if len(positions):
            self.setCurrentIndex(self._get_title_index(int(positions[0])))
        self.select_positions(positions)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_editable = self.acceptDrops() and self.selectionModel().hasSelection()
        if is_editable and event.key() == Qt.Key.Key_Delete:
            self.remove_requested.emit()
        elif is_editable and event.key() in _KEY_STEPS and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self._move_selection(_KEY_STEPS[event.key()])
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(SONGS_MIME_TYPE))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        super().dragMoveEvent(event)  # auto-scrolls at the viewport edges
        self.dragEnterEvent(event)
        self._set_drop_position(self._get_drop_position(event))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(event)
        self._set_drop_position(None)

    def dropEvent(self, event: QDropEvent) -> None:
        event.accept()
        self.stopAutoScroll()
        self._set_drop_position(None)
        if event.source() is self:
            self.move_requested.emit(self._get_drop_position(event))
        else:
            self.insert_requested.emit(decode_song_mime_data(event.mimeData()), self._get_drop_position(event))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.drop_position is not None:
            top = self.drop_position * self.verticalHeader().defaultSectionSize() - self.verticalOffset()
            with QPainter(self.viewport()) as painter:
                painter.fillRect(
                    0,
                    max(top - _DROP_INDICATOR_HEIGHT // 2, 0),
                    self.viewport().width(),
                    _DROP_INDICATOR_HEIGHT,
                    get_theme_colours().accent,
                )

    def _set_drop_position(self, drop_position: int | None) -> None:
        self.drop_position = drop_position
        self.viewport().update()

    def _move_selection(self, step: int) -> None:
        positions = self.get_selected_positions().tolist()
        self.move_requested.emit(
            max(positions[0] - 1, 0) if step < 0 else min(positions[-1] + 2, len(self.song_model.rows))
        )

    def _get_drop_position(self, event: QDropEvent) -> int:
        position = self.rowAt(int(event.position().y()) + self.verticalHeader().defaultSectionSize() // 2)
        return len(self.song_model.rows) if position < 0 else position

    def _extend_menu(self, menu: QMenu) -> None:
        if self.acceptDrops():
            menu.addSeparator()
            menu.addAction(f"Remove from {self._kind}\tDel", self.remove_requested.emit)
            menu.addAction("Move up\tAlt+Up", partial(self._move_selection, -1))
            menu.addAction("Move down\tAlt+Down", partial(self._move_selection, 1))
