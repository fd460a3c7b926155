"""A chart of a song's rating over time, with a tick mark for each listen."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from tasteapp.domain.listens import ListenOutcome
from tasteapp.runtime.array_types import SECONDS_PER_DAY, SECONDS_PER_YEAR, FloatArray
from tasteapp.ui.widgets.formatting import format_date
from tasteapp.ui.widgets.theme import apply_opacity, get_theme_colours
from tasteapp.worker.queries.rating_details import RatingDetails

_AXIS_WIDTH = 14
_TICK_HEIGHT = 8


def _select_date_pattern(span_seconds: float) -> str:
    if span_seconds > SECONDS_PER_YEAR / 2:
        return "MMM yyyy"
    return "d MMM" if span_seconds > SECONDS_PER_DAY else "HH:mm"


class Timeline(QWidget):
    def __init__(self) -> None:
        super().__init__(accessibleName="Rating over time, with plays and skips", minimumHeight=128)
        self._details: RatingDetails | None = None
        self._hand_stars = np.nan

    def show_details(self, details: RatingDetails, hand_stars: float) -> None:
        self._details, self._hand_stars = details, hand_stars
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (details := self._details) or not len(details.listen_times):
            return
        theme, text_height = get_theme_colours(), self.fontMetrics().height()
        plot = QRectF(self.rect()).adjusted(_AXIS_WIDTH, text_height / 2, -4, -text_height - 2 * _TICK_HEIGHT - 10)
        times = np.concatenate([details.listen_times, details.rating_history.at, [details.now]])
        end = float(times.max())
        start = end - 1.04 * max(end - float(times.min()), SECONDS_PER_DAY / 24)

        def map_to_x(timestamps: FloatArray) -> FloatArray:
            return plot.left() + (timestamps - start) / (end - start) * plot.width()

        def map_to_y(stars: float) -> float:
            return plot.bottom() - (stars - 1) / 4 * plot.height()

        with QPainter(self) as painter:
            for stars in (1, 3, 5):
                painter.setPen(apply_opacity(theme.faint, 0.3))
                painter.drawLine(QLineF(plot.left(), map_to_y(stars), plot.right(), map_to_y(stars)))
                painter.setPen(theme.faint)
                painter.drawText(QRectF(0, map_to_y(stars) - text_height / 2, _AXIS_WIDTH, text_height), str(stars))
            pattern = _select_date_pattern(end - start)
            date_rect = QRectF(plot.left(), self.height() - text_height, plot.width(), text_height)
            painter.drawText(date_rect, Qt.AlignmentFlag.AlignLeft, format_date(start, pattern))
            painter.drawText(date_rect, Qt.AlignmentFlag.AlignRight, "now")
            baseline_y = plot.bottom() + _TICK_HEIGHT + 7
            for outcome, colour, legend_text, alignment in (
                (ListenOutcome.PLAY, theme.positive, "plays", Qt.AlignmentFlag.AlignRight),
                (ListenOutcome.SKIP, theme.negative, "skips", Qt.AlignmentFlag.AlignLeft),
                (ListenOutcome.NEITHER, theme.faint, "", Qt.AlignmentFlag.AlignLeft),
            ):
                if outcome:  # plays are drawn above the baseline, skips below it
                    top, height = baseline_y - (_TICK_HEIGHT + 1) * (outcome > 0) + (outcome < 0), _TICK_HEIGHT
                else:
                    top, height = baseline_y - 1, 2
                for x in np.unique(map_to_x(details.listen_times[details.verdicts == outcome]).round()).tolist():
                    painter.fillRect(QRectF(x - 1, top, 2, height), colour)
                painter.setPen(colour)
                legend_rect = QRectF(date_rect.center().x() + 16 - 64 * (outcome > 0), date_rect.top(), 56, text_height)
                painter.drawText(legend_rect, alignment, legend_text)
            if not np.isnan(self._hand_stars):
                hand_rating_y = map_to_y(self._hand_stars)
                painter.setPen(QPen(theme.accent, 1, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(plot.left(), hand_rating_y, plot.right(), hand_rating_y))
                top = hand_rating_y - text_height * (self._hand_stars < 3)
                painter.drawText(QRectF(plot.left() + 4, top, plot.width(), text_height), "your rating")
            points = [
                QPointF(x, map_to_y(y))
                for x, y in zip(map_to_x(details.rating_history.at), details.rating_history.rating, strict=True)
            ]
            if points:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(theme.inferred, 2, j=Qt.PenJoinStyle.RoundJoin))
                painter.drawPolyline(QPolygonF(points))
                painter.setBrush(theme.inferred)
                painter.drawEllipse(points[-1], 2.5, 2.5)
