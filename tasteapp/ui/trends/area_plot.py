"""Geometry of filled area charts, and their date axis."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF, QTransform

from tasteapp.runtime.array_types import FloatArray
from tasteapp.ui.trends.trend_formatting import format_trend_date
from tasteapp.ui.widgets.drawing import ALIGN_CENTRE, ALIGN_LEFT, ALIGN_RIGHT, draw_text, get_font
from tasteapp.ui.widgets.theme import get_theme_colours
from tasteapp.worker.queries.browse import GroupTrend

DATE_AXIS_HEIGHT = 22
# One per tick. The outer labels are aligned inward so that they stay inside the plot's width.
_TICK_ALIGNMENTS = (ALIGN_LEFT, ALIGN_CENTRE, ALIGN_CENTRE, ALIGN_CENTRE, ALIGN_RIGHT)


def build_area_path(upper: FloatArray, lower: FloatArray) -> QPainterPath:
    """Return the closed path between two curves, each sampled at even steps of x from 0 to 1. y grows downward."""
    points: list[QPointF] = []
    for y_values, x_start, x_end in ((upper, 0, 1), (lower[::-1], 1, 0)):
        points += map(QPointF, np.linspace(x_start, x_end, len(y_values)).tolist(), y_values.tolist(), strict=True)
    path = QPainterPath()
    path.addPolygon(QPolygonF(points))
    path.closeSubpath()
    return path


def map_path_to_rect(path: QPainterPath, rect: QRectF) -> QPainterPath:
    """Map `path` from the unit square to `rect`. Scaling the painter instead would also scale the pen."""
    return QTransform(rect.width(), 0, 0, rect.height(), rect.left(), rect.top()).map(path)


def draw_date_axis(painter: QPainter, plot_rect: QRectF, trend: GroupTrend) -> None:
    """Draw evenly spaced dates from `trend.start` to `trend.end` below `plot_rect`."""
    interval_count = len(_TICK_ALIGNMENTS) - 1
    interval_width = plot_rect.width() / interval_count
    for tick_index, alignment in enumerate(_TICK_ALIGNMENTS):
        text = format_trend_date(trend.start + (trend.end - trend.start) * tick_index / interval_count, trend)
        left = plot_rect.left() + (tick_index - 0.5) * interval_width
        label_rect = QRectF(left, plot_rect.bottom(), interval_width, DATE_AXIS_HEIGHT)
        label_rect.moveLeft(min(max(left, plot_rect.left()), plot_rect.right() - interval_width))
        draw_text(painter, label_rect, text, get_font(11), get_theme_colours().muted, alignment)
