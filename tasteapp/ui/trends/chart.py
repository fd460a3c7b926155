"""The base class of charts, with selection and tooltips, and the card that frames a chart and exports it."""

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from tasteapp.ui.clients.status_messages import StatusMessages
from tasteapp.ui.widgets.buttons import create_tool_button
from tasteapp.ui.widgets.drawing import show_tooltip
from tasteapp.ui.widgets.image_export import open_save_image_dialog, render_widget
from tasteapp.ui.widgets.labels import ElidedLabel, create_label
from tasteapp.ui.widgets.layouts import create_hbox, create_vbox


class Chart(QWidget):
    """A chart of `item_count` items. Hover or the arrow keys select one; a click or Enter emits `item_activated`."""

    item_activated = Signal(int)
    items_per_column = 1

    def __init__(self, name: str, height: int) -> None:
        super().__init__(accessibleName=name, mouseTracking=True, focusPolicy=Qt.FocusPolicy.TabFocus)
        self.setFixedHeight(height)
        self.item_count = 0
        self.selected_index: int | None = None

    def draw_chart(self, painter: QPainter) -> None:
        raise NotImplementedError

    def find_item_at(self, point: QPointF) -> int:
        """Return the index of the item at `point`, or any value outside range(`item_count`) if there is none."""
        raise NotImplementedError

    def describe_item(self, item_index: int) -> list[str]:
        """Return the lines of the item's tooltip and accessible description."""
        raise NotImplementedError

    def set_item_count(self, item_count: int) -> None:
        self.item_count, self.selected_index = item_count, None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.item_count:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.draw_chart(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._select_item(self._find_item_under_pointer(event), event.globalPosition().toPoint())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        item_index = self._find_item_under_pointer(event)
        if event.button() == Qt.MouseButton.LeftButton and item_index is not None:
            self.item_activated.emit(item_index)

    def leaveEvent(self, event: QEvent) -> None:
        self._select_item(None, QPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        column_step = self.items_per_column
        step_by_key = {
            Qt.Key.Key_Right: column_step,
            Qt.Key.Key_Left: -column_step,
            Qt.Key.Key_Down: 1,
            Qt.Key.Key_Up: -1,
        }
        if self.item_count and (step := step_by_key.get(Qt.Key(event.key()))):
            item_index = 0 if self.selected_index is None else self.selected_index + step
            item_index = min(max(item_index, 0), self.item_count - 1)
            self._select_item(item_index, self.mapToGlobal(self.rect().bottomLeft()))
        elif self.selected_index is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.item_activated.emit(self.selected_index)
        else:
            event.ignore()

    def _find_item_under_pointer(self, event: QMouseEvent) -> int | None:
        item_index = self.find_item_at(event.position()) if self.item_count else -1
        return item_index if 0 <= item_index < self.item_count else None

    def _select_item(self, item_index: int | None, tooltip_position: QPoint) -> None:
        if item_index != self.selected_index:
            self.selected_index = item_index
            lines = [] if item_index is None else self.describe_item(item_index)
            self.setCursor(Qt.CursorShape.ArrowCursor if item_index is None else Qt.CursorShape.PointingHandCursor)
            self.setAccessibleDescription(". ".join(lines))
            show_tooltip(tooltip_position, lines, self)
            self.update()


class ChartCard(QFrame):
    def __init__(self, messages: StatusMessages, title: str, content: QWidget, *controls: QWidget) -> None:
        super().__init__()
        self._messages = messages
        self.setProperty("role", "card")
        self.title, self.caption = create_label(title, "heading"), ElidedLabel("", "muted")
        self.save_button = create_tool_button("save-image", f"Save “{title}” as an image", self._save_image, size=16)
        self._controls = (*controls, self.save_button)
        header = create_hbox(spacing=2)
        header.addWidget(self.title)
        header.addSpacing(8)
        header.addWidget(self.caption, stretch=1)
        for control in self._controls:
            policy = control.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            control.setSizePolicy(policy)
            header.addWidget(control)
        column = create_vbox(self, spacing=4, margins=(14, 8, 10, 10))
        column.addLayout(header)
        column.addWidget(content)

    def _save_image(self) -> None:
        for control in self._controls:
            control.hide()
        image = render_widget(self)
        for control in self._controls:
            control.show()
        open_save_image_dialog(self._messages, image, self.title.text(), self)
