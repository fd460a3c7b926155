"""A thin horizontal slider, used for the seek bar, the volume and the discovery level."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider

from tasteapp.ui.widgets.theme import apply_opacity, get_theme_colours

_KNOB_RADIUS = 6
_THICKNESS = 4


class SlimSlider(QSlider):
    """A click sets the value directly. With `tracking=False`, a drag emits its value only on release."""

    value_selected = Signal(int)  # not emitted by `show_value`

    def __init__(self, name: str, colour: str, tracking: bool) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._colour = colour
        self.always_shows_knob = False
        self.setAccessibleName(name)
        self.setTracking(tracking)
        self.setFixedHeight(2 * _KNOB_RADIUS + 6)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.valueChanged.connect(self.value_selected)

    def show_value(self, value: int, maximum: int) -> None:
        if not self.isSliderDown():
            self.blockSignals(True)
            self.setMaximum(maximum)
            self.setValue(value)
            self.blockSignals(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            fraction = (event.position().x() - _KNOB_RADIUS) / (self.width() - 2 * _KNOB_RADIUS)
            self.setSliderPosition(round(fraction * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def paintEvent(self, event: QPaintEvent) -> None:
        middle, track_width = self.height() / 2, self.width() - 2 * _KNOB_RADIUS
        filled_width = track_width * self.sliderPosition() / max(self.maximum(), 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for width, colour in (
                (track_width, apply_opacity(get_theme_colours().faint, 0.35)),
                (filled_width, getattr(get_theme_colours(), self._colour)),
            ):
                painter.setBrush(colour)
                painter.drawRoundedRect(QRectF(_KNOB_RADIUS, middle - _THICKNESS / 2, width, _THICKNESS), 2, 2)
            if self.isEnabled() and (
                self.always_shows_knob or self.underMouse() or self.hasFocus() or self.isSliderDown()
            ):
                painter.setBrush(get_theme_colours().text)
                painter.drawEllipse(QPointF(_KNOB_RADIUS + filled_width, middle), _KNOB_RADIUS, _KNOB_RADIUS)
