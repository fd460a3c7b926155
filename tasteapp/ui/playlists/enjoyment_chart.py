"""Bar chart of a playlist's predicted enjoyment: one bar per song, with width proportional to duration."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from tasteapp.domain.opinions import MAX_STARS
from tasteapp.ui.widgets.formatting import format_duration
from tasteapp.ui.widgets.labels import format_tooltip
from tasteapp.ui.widgets.theme import apply_opacity, get_theme_colours
from tasteapp.worker.queries.playlist_sequencing import EnjoymentForecast

_AXIS_WIDTH = 30  # pixels reserved for the axis labels
_PADDING = 7
_MAX_BARS = 150  # longer playlists average adjacent songs into one bar


class EnjoymentChart(QWidget):
    position_selected = Signal(int)  # playlist position of the clicked bar's first song

    def __init__(self) -> None:
        super().__init__(accessibleName="Predicted enjoyment, song by song", mouseTracking=True)
        self.setFixedHeight(78)
        self._bar_starts = np.empty(0, np.int64)
        self._base_ratings = self._adjusted_ratings = self._edges = np.empty(0)

    def show_forecast(self, forecast: EnjoymentForecast) -> None:
        count = len(forecast.enjoyment)
        self._bar_starts = np.unique(np.arange(_MAX_BARS) * count // _MAX_BARS)[:count]
        sizes = np.diff(self._bar_starts, append=count)
        base_rating, adjusted_rating, seconds = (np.add.reduceat(column, self._bar_starts) for column in forecast)
        self._base_ratings = base_rating / sizes
        self._adjusted_ratings = adjusted_rating / sizes
        self._edges = np.append(0, seconds.cumsum())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not len(self._adjusted_ratings):
            return
        theme, edges = get_theme_colours(), self._compute_pixel_edges()
        with QPainter(self) as painter:
            for stars in (1, 3, 5):
                y = self._map_to_y(stars)
                painter.fillRect(QRectF(_AXIS_WIDTH, round(y), self.width() - _AXIS_WIDTH, 1), theme.line)
                painter.setPen(theme.muted)
                painter.drawText(QRectF(0, y - 10, _AXIS_WIDTH, 20), Qt.AlignmentFlag.AlignVCenter, f"{stars}★")
            for left, right, base_rating, adjusted_rating in zip(
                edges, edges[1:], self._base_ratings, self._adjusted_ratings, strict=False
            ):
                width = max(right - left - (2 if right - left > 8 else 1), 1)
                base_y = self._map_to_y(base_rating)
                adjusted_y = self._map_to_y(adjusted_rating)
                painter.fillRect(QRectF(left, base_y, width, adjusted_y - base_y), theme.negative)
                bar_rect = QRectF(left, adjusted_y, width, self._map_to_y(0) - adjusted_y)
                painter.fillRect(bar_rect, apply_opacity(theme.inferred, 0.85))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (bar := self._find_bar_at(event)) is not None:
            fatigue_penalty = self._base_ratings[bar] - self._adjusted_ratings[bar]
            fatigue_text = f", after {fatigue_penalty:.2f} lost to fatigue" if fatigue_penalty >= 0.005 else ""
            self.setToolTip(
                format_tooltip(
                    f"From {format_duration(self._edges[bar])}: {self._adjusted_ratings[bar]:.2f} stars{fatigue_text}"
                )
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (bar := self._find_bar_at(event)) is not None:
            self.position_selected.emit(int(self._bar_starts[bar]))

    def _find_bar_at(self, event: QMouseEvent) -> int | None:
        if not len(self._adjusted_ratings):
            return None
        bar = int(np.searchsorted(self._compute_pixel_edges(), event.position().x())) - 1
        return bar if 0 <= bar < len(self._adjusted_ratings) else None

    def _compute_pixel_edges(self) -> list[float]:
        return list(np.round(_AXIS_WIDTH + (self.width() - _AXIS_WIDTH) * self._edges / self._edges[-1]).tolist())

    def _map_to_y(self, stars: float) -> float:
        return _PADDING + (self.height() - _PADDING) * (1 - stars / MAX_STARS)
