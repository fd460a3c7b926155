"""Base widget of the map and the relations graph: pan, zoom, hover, selection and rating input."""

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QCursor, QHelpEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from tasteapp.domain.opinions import Subject
from tasteapp.ui.graph.legend import LEGEND_HEIGHT
from tasteapp.ui.widgets.buttons import add_shortcut
from tasteapp.ui.widgets.drawing import show_tooltip, to_complex
from tasteapp.ui.widgets.rating_menu import RATING_SHORTCUT

_ZOOM_PER_WHEEL_NOTCH = 1.25
_WHEEL_NOTCH_DELTA = 120
_ZOOM_BY_KEY = {Qt.Key.Key_Plus: 1.4, Qt.Key.Key_Equal: 1.4, Qt.Key.Key_Minus: 1 / 1.4}
_PAN_PIXELS_BY_KEY = {Qt.Key.Key_Left: 60, Qt.Key.Key_Right: -60, Qt.Key.Key_Up: 60j, Qt.Key.Key_Down: -60j}


class Canvas(QWidget):
    """Points are complex numbers x + yj, and pixel = `origin` + scene point * `scale`.

    `offset` is the pan in pixels from the centre of the area above the legend. `zoom` is relative to the fit scale.
    The map has too many circles for one QGraphicsItem each, and both subclasses share this input handling.
    """

    subject_selected = Signal(object)
    play_requested = Signal(object)
    rating_requested = Signal(object, object)  # (Subject, global QPoint of the menu)
    menu_requested = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.offset = 0j
        self.zoom = 1.0
        self.hovered_subject: Subject | None = None
        self._press_position: complex | None = None
        self._is_dragging = False
        self.clicked_subject: Subject | None = None
        add_shortcut(self, RATING_SHORTCUT, self._request_rating)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def compute_fit_scale(self) -> float:
        """Return the pixels per scene unit at `zoom` 1."""
        raise NotImplementedError

    def get_zoom_limits(self) -> tuple[float, float]:
        raise NotImplementedError

    def find_subject_at(self, point: complex) -> Subject | None:
        raise NotImplementedError

    def get_tooltip_at(self, point: complex) -> list[str]:
        """Return the tooltip lines for the scene `point`, heading first; an empty list for no tooltip."""
        raise NotImplementedError

    def set_hover_point(self, point: complex | None) -> None:
        subject = None if point is None else self.find_subject_at(point)
        if subject != self.hovered_subject:
            self.hovered_subject = subject
            self.setCursor(Qt.CursorShape.PointingHandCursor if subject else Qt.CursorShape.ArrowCursor)
            self.update()

    def get_rating_target(self) -> Subject | None:
        return self.hovered_subject

    @property
    def scale(self) -> float:
        return self.zoom * self.compute_fit_scale()

    @property
    def origin(self) -> complex:
        return complex(self.width(), self.height() - LEGEND_HEIGHT) / 2 + self.offset

    def map_to_scene(self, position: QPointF) -> complex:
        return (to_complex(position) - self.origin) / self.scale

    def reset_view(self) -> None:
        self.offset, self.zoom = 0j, 1.0
        self.update()

    def pan_by(self, pixels: complex) -> None:
        self.offset += pixels
        self.update()

    def zoom_by(self, factor: float, anchor: complex | None = None) -> None:
        """Multiply `zoom` by `factor`, within its limits. The pixel `anchor` (default: the centre) stays fixed."""
        min_zoom, max_zoom = self.get_zoom_limits()
        zoom = min(max(self.zoom * factor, min_zoom), max_zoom)
        pivot = -self.offset if anchor is None else anchor - self.origin
        self.offset += pivot * (1 - zoom / self.zoom)
        self.zoom = zoom
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            show_tooltip(event.globalPos(), self.get_tooltip_at(self.map_to_scene(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._press_position, self._is_dragging = to_complex(event.position()), False
        else:
            event.ignore()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press_position is None:
            self.set_hover_point(self.map_to_scene(event.position()))
            return
        delta = to_complex(event.position()) - self._press_position
        if self._is_dragging or abs(delta) >= QApplication.startDragDistance():
            self._press_position, self._is_dragging = self._press_position + delta, True
            self.pan_by(delta)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press_position, self._press_position = self._press_position, None
        if press_position is not None and not self._is_dragging:
            self.clicked_subject = self.find_subject_at(self.map_to_scene(event.position()))
            if self.clicked_subject:
                self.subject_selected.emit(self.clicked_subject)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # The first click recentred the graph, so a new hit test would return a different subject.
        if event.button() == Qt.MouseButton.LeftButton and self.clicked_subject:
            self.play_requested.emit(self.clicked_subject)

    def leaveEvent(self, event: QEvent) -> None:
        self.set_hover_point(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(
            _ZOOM_PER_WHEEL_NOTCH ** (event.angleDelta().y() / _WHEEL_NOTCH_DELTA), to_complex(event.position())
        )

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            subject = self.find_subject_at(self.map_to_scene(QPointF(event.pos())))
        else:
            subject = self.get_rating_target()
        if subject:
            self.menu_requested.emit(subject, event.globalPos())

    def _request_rating(self) -> None:
        if subject := self.get_rating_target():
            QToolTip.hideText()
            self.rating_requested.emit(subject, QCursor.pos() if self.underMouse() else self.mapToGlobal(QPoint()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, subject = Qt.Key(event.key()), self.get_rating_target()
        if key in _PAN_PIXELS_BY_KEY and event.modifiers() != Qt.KeyboardModifier.AltModifier:
            self.pan_by(_PAN_PIXELS_BY_KEY[key])
        elif key in _ZOOM_BY_KEY:
            self.zoom_by(_ZOOM_BY_KEY[key])
        elif key == Qt.Key.Key_Home:
            self.reset_view()
        elif subject and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.play_requested.emit(subject)
        else:
            super().keyPressEvent(event)
