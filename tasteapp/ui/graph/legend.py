"""The legend below the graph, and the colour range and edge styles that it explains."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QLinearGradient, QPainter, QPen

from tasteapp.ui.widgets.drawing import draw_text, get_font
from tasteapp.ui.widgets.theme import (
    NEUTRAL_STARS,
    SATURATION_STARS,
    apply_opacity,
    get_rating_colour,
    get_sign_colour,
    get_theme_colours,
)
from tasteapp.worker.queries.relation_nodes import MIN_EDGE_STARS

LEGEND_HEIGHT = 30
# (midpoint, half range) in stars: the midpoint is grey, and the colour saturates at midpoint ± half range.
FULL_COLOUR_RANGE = (NEUTRAL_STARS, SATURATION_STARS)
_GAP = 18


def compute_edge_width(stars: float) -> float:
    """Return the pen width for a contribution of `stars`. It is sublinear so that 0.01 stars stays visible."""
    return 1 + 16 * math.pow(min(abs(stars), 1.5), 0.75)


def create_edge_pen(stars: float | None, opacity: float = 1.0) -> QPen:
    """Return a pen whose width encodes abs(`stars`) and whose colour and dashes encode the sign; dotted for None."""
    if stars is None:
        colour = apply_opacity(get_theme_colours().muted, 0.6 * opacity)
        return QPen(colour, 1.2, Qt.PenStyle.DotLine, Qt.PenCapStyle.RoundCap)
    width = compute_edge_width(stars)
    colour = apply_opacity(get_sign_colour(stars), 0.62 * opacity)
    pen = QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap)
    if stars <= -MIN_EDGE_STARS:
        pen.setDashPattern([7 / width, 2.5 / width])
    return pen


def paint_legend(
    painter: QPainter,
    area: QRectF,
    size_caption: str,
    with_edges: bool,
    colour_range: tuple[float, float] = FULL_COLOUR_RANGE,
) -> None:
    legend_rect = QRectF(area.left(), area.bottom() - LEGEND_HEIGHT, area.width(), LEGEND_HEIGHT)
    painter.fillRect(legend_rect, get_theme_colours().window)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    x, y = legend_rect.left() + 16, legend_rect.center().y()

    def draw_caption(text: str, gap: float) -> None:
        nonlocal x
        x += draw_text(painter, QRectF(x, y - 8, 400, 16), text, get_font(11), get_theme_colours().muted) + gap
        painter.setPen(Qt.PenStyle.NoPen)

    midpoint, half_range = colour_range
    draw_caption(f"{midpoint - half_range:g}★", 5)
    gradient = QLinearGradient(x, 0, x + 72, 0)
    for step in range(9):
        gradient.setColorAt(step / 8, get_rating_colour(NEUTRAL_STARS + SATURATION_STARS * (step / 4 - 1)))
    painter.setBrush(gradient)
    painter.drawRoundedRect(QRectF(x, y - 4, 72, 8), 4, 4)
    x += 77
    draw_caption(f"{midpoint + half_range:g}★", _GAP)
    painter.setBrush(get_theme_colours().faint)
    for radius in (2.5, 6):
        painter.drawEllipse(QPointF(x + radius, y), radius, radius)
        x += 2 * radius + 4
    draw_caption(size_caption, _GAP)
    painter.setPen(QPen(get_theme_colours().accent, 1.6))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(QPointF(x + 5, y), 5, 5)
    x += 16
    draw_caption("your rating", _GAP)
    for stars, text in ((0.1, "adds stars"), (-0.1, "takes stars"), (None, "related")) if with_edges else ():
        painter.setPen(create_edge_pen(stars))
        painter.drawLine(QPointF(x, y), QPointF(x + 26, y))
        x += 32
        draw_caption(text, _GAP)
