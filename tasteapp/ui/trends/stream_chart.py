"""A streamgraph of the most played artists or genres: a band's thickness is its play count at that time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPainterPath

from tasteapp.runtime.array_types import FloatArray
from tasteapp.runtime.formatting import format_count
from tasteapp.taste.analytics.trends import compute_streamgraph_boundaries, smooth_series
from tasteapp.ui.trends.area_plot import DATE_AXIS_HEIGHT, build_area_path, draw_date_axis, map_path_to_rect
from tasteapp.ui.trends.chart import Chart
from tasteapp.ui.trends.trend_formatting import describe_trend, format_trend_direction
from tasteapp.ui.widgets.drawing import ALIGN_CENTRE, FRAME_MS, draw_text, fit_text, get_font
from tasteapp.ui.widgets.theme import get_theme_colours
from tasteapp.worker.queries.trends import GroupSeries

# Adjacent colours differ in lightness as well as hue, and all contrast with _LABEL_COLOUR.
_BAND_COLOURS = ("#5aa9e6", "#f6c667", "#e9806e", "#8fdcc2", "#9d8df1", "#f7b2c9", "#4fb8a5", "#d6e48a", "#d99a5b")
_LABEL_COLOUR = QColor("#15161b")
_POINT_COUNT = 180
_LEGEND_LINE_HEIGHT = 21
_LEGEND_WIDTH = 140
_LEGEND_GAP = 14
_DIMMED_OPACITY = 0.35
# A fraction of the plot's height. Without overlap, the background shows between antialiased edges.
_BAND_OVERLAP = 0.003


class StreamChart(Chart):
    def __init__(self) -> None:
        super().__init__("Most played over time", 226)
        self.series: list[GroupSeries] = []
        self._is_first_paint = True
        # y from 0 (top) to 1 (bottom). Band i lies between rows i and i + 1.
        self._boundaries: FloatArray = np.empty((0, _POINT_COUNT))
        self._band_paths: list[QPainterPath] = []

    def show_series(self, series: list[GroupSeries]) -> None:
        """Stack `series` by mean play time, earliest at the bottom, so that newer groups enter at the top."""
        self.series = sorted(series, key=_compute_mean_play_index, reverse=True)
        if series:
            plays = smooth_series(np.array([group.plays for group in self.series]), _POINT_COUNT)
            boundaries = compute_streamgraph_boundaries(plays)
            self._boundaries = 0.5 + 0.49 * boundaries / boundaries.max()
            uppers, lowers = self._boundaries[:-1], self._boundaries[1:] + _BAND_OVERLAP
            self._band_paths = [build_area_path(uppers[index], lowers[index]) for index in range(len(series))]
        self.set_item_count(len(series))

    def draw_chart(self, painter: QPainter) -> None:
        plot_rect = self._plot_rect
        if plot_rect.isEmpty():
            return
        draw_date_axis(painter, plot_rect, self.series[0].trend)
        opacities = [1 if self.selected_index in (None, index) else _DIMMED_OPACITY for index in range(self.item_count)]
        for index, band_path in enumerate(self._band_paths):
            painter.setOpacity(opacities[index])
            painter.fillPath(map_path_to_rect(band_path, plot_rect), QColor(_BAND_COLOURS[index]))
        boundary_pixels = plot_rect.height() * self._boundaries
        for index, group in enumerate(self.series):
            painter.setOpacity(opacities[index])
            self._draw_legend_entry(painter, index)
            if not self._is_first_paint:
                _draw_band_label(painter, group.name, boundary_pixels[index], boundary_pixels[index + 1], plot_rect)
        if self._is_first_paint:
            # Loading the band labels' fonts takes as long as the rest of the paint, so defer them by one frame.
            self._is_first_paint = False
            QTimer.singleShot(FRAME_MS, self, self.update)

    def find_item_at(self, point: QPointF) -> int:
        plot_rect = self._plot_rect
        if point.x() >= plot_rect.right() or plot_rect.isEmpty():
            return int((point.y() - self._legend_top) // _LEGEND_LINE_HEIGHT)
        point_index = round(max(point.x(), 0) / plot_rect.width() * (_POINT_COUNT - 1))
        return int((self._boundaries[:, point_index] * plot_rect.height() < point.y()).sum()) - 1

    def describe_item(self, item_index: int) -> list[str]:
        group = self.series[item_index]
        plays = format_count(round(group.plays.sum()), "play")
        return [group.name, f"{plays} · {format_trend_direction(group.trend.z_score)}", describe_trend(group.trend)]

    @property
    def _plot_rect(self) -> QRectF:
        return QRectF(0, 0, self.width() - _LEGEND_WIDTH - _LEGEND_GAP, self.height() - DATE_AXIS_HEIGHT)

    @property
    def _legend_top(self) -> float:
        return (self._plot_rect.height() - self.item_count * _LEGEND_LINE_HEIGHT) / 2

    def _draw_legend_entry(self, painter: QPainter, index: int) -> None:
        top = self._legend_top + index * _LEGEND_LINE_HEIGHT
        name_rect = QRectF(self.width() - _LEGEND_WIDTH + 20, top, _LEGEND_WIDTH - 22, _LEGEND_LINE_HEIGHT)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(_BAND_COLOURS[index]))
        painter.drawEllipse(QPointF(name_rect.left() - 11, name_rect.center().y()), 4.5, 4.5)
        draw_text(painter, name_rect, self.series[index].name, get_font(12), get_theme_colours().text)


def _compute_mean_play_index(group: GroupSeries) -> float:
    """Return the mean index of the time bins, weighted by `group.plays`."""
    return float(np.average(np.arange(len(group.plays)), weights=group.plays))


def _draw_band_label(painter: QPainter, name: str, upper: FloatArray, lower: FloatArray, plot_rect: QRectF) -> None:
    """Draw `name` in the largest font that fits between `upper` and `lower` (y in pixels), or not at all.

    A sliding window as wide as the text finds the tallest rectangle inside the band, so labels cannot overlap.
    """
    pixels_per_point = plot_rect.width() / (_POINT_COUNT - 1)
    for font_size in (15, 13, 11):
        font = get_font(font_size, bold=True)
        window_size = int((fit_text(name, font, 400)[1] + 6) / pixels_per_point) + 2
        if window_size >= _POINT_COUNT:
            continue
        tops = sliding_window_view(upper, window_size).max(axis=1)
        heights = sliding_window_view(lower, window_size).min(axis=1) - tops
        best_index = int(np.argmax(heights))
        if heights[best_index] >= font_size + 2:
            left, width = best_index * pixels_per_point, (window_size - 1) * pixels_per_point
            label_rect = QRectF(left, tops[best_index], width, heights[best_index])
            draw_text(painter, label_rect, name, font, _LABEL_COLOUR, ALIGN_CENTRE)
            return
