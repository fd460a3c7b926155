"""The custom-painted widgets of `GroupPage`: the cover and the trend line."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from tasteapp.ui.clients.cover_cache import CoverCache
from tasteapp.ui.clients.library_model import LibraryModel
from tasteapp.ui.trends.trend_formatting import (
    CURVE_POINT_COUNT,
    compute_trend_curve,
    create_area_gradient,
    describe_trend,
    format_trend_date,
    format_trend_direction,
)
from tasteapp.ui.widgets.drawing import ALIGN_RIGHT, draw_circular_pixmap, draw_text, get_font
from tasteapp.ui.widgets.theme import get_sign_colour, get_theme_colours
from tasteapp.worker.queries.browse import GroupTrend

_COVER_SIZE = 132


class CoverWidget(QWidget):
    def __init__(self, library: LibraryModel, covers: CoverCache) -> None:
        super().__init__()
        self._library = library
        self._covers = covers
        self._song_id: int | None = None
        self._name, self._is_round = "", False
        self.setFixedSize(_COVER_SIZE, _COVER_SIZE)
        covers.cover_loaded.connect(self.update)

    def show_song(self, song_id: int, name: str, is_round: bool) -> None:
        self._song_id, self._name, self._is_round = song_id, name, is_round
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        row = None if self._song_id is None else self._library.snapshot.catalogue.find_row(self._song_id)
        if row is not None:
            with QPainter(self) as painter:
                if self._is_round:
                    draw_circular_pixmap(
                        painter, QRectF(self.rect()), self._covers.get_pixmap(row, _COVER_SIZE, self._name)
                    )
                else:
                    painter.drawPixmap(0, 0, self._covers.get_pixmap(row, _COVER_SIZE, self._name))


class TrendLine(QWidget):
    """An area chart of the group's share of all listening over time."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Trend")
        self.trend: GroupTrend | None = None
        self.setMinimumWidth(120)

    def show_trend(self, trend: GroupTrend | None) -> None:
        self.trend = trend
        self.setAccessibleDescription(
            f"{format_trend_direction(trend.z_score)}. {describe_trend(trend)}" if trend else "None yet"
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        trend, area, theme = self.trend, QRectF(self.rect()), get_theme_colours()
        with QPainter(self) as painter:
            if not trend:
                draw_text(painter, area, "A trend appears after some days of listening.", get_font(12), theme.muted)
                return
            colour, title_rect = get_sign_colour(trend.z_score), QRectF(0, 0, area.width(), 16)
            text_width = draw_text(
                painter, title_rect, format_trend_direction(trend.z_score), get_font(12, bold=True), colour
            )
            draw_text(
                painter, title_rect.adjusted(text_width + 8, 0, 0, 0), describe_trend(trend), get_font(12), theme.muted
            )
            axis_rect = QRectF(0, area.height() - 13, area.width(), 13)
            draw_text(painter, axis_rect, format_trend_date(trend.start, trend), get_font(10), theme.muted)
            draw_text(painter, axis_rect, format_trend_date(trend.end, trend), get_font(10), theme.muted, ALIGN_RIGHT)
            plot = area.adjusted(1, 21, -1, -15)
            x_values = np.linspace(plot.left(), plot.right(), CURVE_POINT_COUNT)
            y_values = plot.bottom() - plot.height() * compute_trend_curve(trend)
            points = list(map(QPointF, x_values.tolist(), y_values.tolist(), strict=True))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 1.6))
            painter.drawPolyline(points)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(create_area_gradient(colour))
            painter.drawPolygon([plot.bottomLeft(), *points, plot.bottomRight()])
