"""Sparklines of the rising or fading artists or genres: one row per group, with its share of plays over time."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath, QPen

from tasteapp.ui.trends.area_plot import build_area_path, map_path_to_rect
from tasteapp.ui.trends.chart import Chart
from tasteapp.ui.trends.trend_formatting import (
    compute_trend_curve,
    create_area_gradient,
    describe_trend,
    format_share_change,
)
from tasteapp.ui.widgets.drawing import draw_text, get_font
from tasteapp.ui.widgets.theme import get_sign_colour, get_theme_colours
from tasteapp.worker.queries.trends import GroupSeries

_ROW_HEIGHT = 42
_CURVE_TOP_MARGIN, _CURVE_BOTTOM_MARGIN, _CURVE_RIGHT_MARGIN = 7, 6, 5
_NAME_WIDTH_FRACTION = 0.48


class MoversChart(Chart):
    """Each curve is normalised to its own peak; only the percentages are comparable between rows."""

    def __init__(self, name: str) -> None:
        super().__init__(name, _ROW_HEIGHT)
        self.series: list[GroupSeries] = []
        self._area_paths: list[QPainterPath] = []

    def show_series(self, series: list[GroupSeries], row_count: int) -> None:
        self.series = series
        self.setFixedHeight(row_count * _ROW_HEIGHT)
        baseline = np.ones(2)
        self._area_paths = [build_area_path(1 - compute_trend_curve(group.trend), baseline) for group in series]
        self.set_item_count(len(series))

    def draw_chart(self, painter: QPainter) -> None:
        name_width = self.width() * _NAME_WIDTH_FRACTION
        for series_index, (group, area_path) in enumerate(zip(self.series, self._area_paths, strict=True)):
            row_rect = QRectF(0, series_index * _ROW_HEIGHT, self.width(), _ROW_HEIGHT)
            if series_index == self.selected_index:
                painter.fillRect(row_rect, get_theme_colours().hover)
            colour = get_sign_colour(group.trend.z_score)
            name_rect = QRectF(0, row_rect.top() + 6, name_width - 10, 16)
            draw_text(painter, name_rect, group.name, get_font(13), get_theme_colours().text)
            draw_text(painter, name_rect.translated(0, 16), format_share_change(group.trend), get_font(11), colour)
            curve_rect = row_rect.adjusted(name_width, _CURVE_TOP_MARGIN, -_CURVE_RIGHT_MARGIN, -_CURVE_BOTTOM_MARGIN)
            painter.setBrush(create_area_gradient(colour))
            painter.setPen(QPen(colour, 1.4))
            painter.drawPath(map_path_to_rect(area_path, curve_rect))

    def find_item_at(self, point: QPointF) -> int:
        return int(point.y() // _ROW_HEIGHT)

    def describe_item(self, item_index: int) -> list[str]:
        return [self.series[item_index].name, describe_trend(self.series[item_index].trend)]
