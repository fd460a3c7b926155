"""A calendar heatmap of one year's plays: one cell per day, one column per week."""

import numpy as np
from PySide6.QtCore import QDate, QLocale, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from tasteapp.runtime.formatting import format_count
from tasteapp.taste.analytics.activity import PlayCalendar
from tasteapp.ui.trends.chart import Chart
from tasteapp.ui.widgets.drawing import ALIGN_RIGHT, draw_text, get_font
from tasteapp.ui.widgets.theme import blend_colours, get_theme_colours

_DAYS_PER_WEEK, _MAX_WEEKS = 7, 54
_SHADES = (0.3, 0.52, 0.76, 1.0)  # accent fraction for each quartile of the days with plays
_DAY_NAMES_WIDTH, _MONTH_NAMES_HEIGHT = 34, 20
_GAP = 2


class CalendarChart(Chart):
    items_per_column = _DAYS_PER_WEEK

    def __init__(self) -> None:
        super().__init__("Listening calendar", _MONTH_NAMES_HEIGHT + 14 * _DAYS_PER_WEEK)
        self.calendar: PlayCalendar | None = None
        self._year_start = QDate()
        self._leading_day_count = 0  # cells of the first column that precede 1 January

    def show_calendar(self, calendar: PlayCalendar | None) -> None:
        self.calendar = calendar
        if calendar:
            self._year_start = QDate(calendar.year, 1, 1)
            self._leading_day_count = (self._year_start.dayOfWeek() - QLocale().firstDayOfWeek().value) % _DAYS_PER_WEEK
        self.set_item_count(len(calendar.plays) if calendar else 0)

    def draw_chart(self, painter: QPainter) -> None:
        assert self.calendar
        plays, theme, locale = self.calendar.plays, get_theme_colours(), QLocale()
        quartiles = np.searchsorted(np.quantile(plays[plays > 0], (0.25, 0.5, 0.75)), plays, side="right")
        shades = [
            blend_colours(theme.panel, theme.line, 0.7),
            *(blend_colours(theme.line, theme.accent, fraction) for fraction in _SHADES),
        ]
        painter.setPen(Qt.PenStyle.NoPen)
        shade_indices = ((quartiles + 1) * (plays > 0)).tolist()
        for day_rect, shade_index in zip(self._compute_day_rects(*range(self.item_count)), shade_indices, strict=True):
            painter.setBrush(shades[shade_index])
            painter.drawRoundedRect(day_rect, 2.5, 2.5)
        if self.selected_index is not None:
            painter.setPen(QPen(theme.text, 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(self._compute_day_rects(self.selected_index)[0], 2.5, 2.5)
        corner, step = self._compute_grid()
        for month in range(12):
            (first_rect,) = self._compute_day_rects(self._year_start.addMonths(month).dayOfYear() - 1)
            name = locale.standaloneMonthName(month + 1, QLocale.FormatType.ShortFormat)
            label_rect = QRectF(first_rect.left(), 0, 4 * step, corner.y() - _GAP)
            draw_text(painter, label_rect, name, get_font(11), theme.muted)
        for weekday_row in (1, 3, 5):
            weekday = (locale.firstDayOfWeek().value + weekday_row - 1) % _DAYS_PER_WEEK + 1
            name = locale.dayName(weekday, QLocale.FormatType.ShortFormat)
            label_rect = QRectF(0, corner.y() + weekday_row * step, corner.x() - 6, step - _GAP)
            draw_text(painter, label_rect, name, get_font(10), theme.muted, ALIGN_RIGHT)

    def find_item_at(self, point: QPointF) -> int:
        corner, step = self._compute_grid()
        week, weekday_row = int((point.x() - corner.x()) // step), int((point.y() - corner.y()) // step)
        if not 0 <= weekday_row < _DAYS_PER_WEEK:
            return -1
        return week * _DAYS_PER_WEEK + weekday_row - self._leading_day_count

    def describe_item(self, item_index: int) -> list[str]:
        assert self.calendar
        return [
            QLocale().toString(self._year_start.addDays(item_index)),
            format_count(int(self.calendar.plays[item_index]), "play"),
        ]

    def _compute_grid(self) -> tuple[QPointF, int]:
        """Return the first cell's top-left corner and the cell pitch, in whole pixels so that edges are sharp."""
        available_width = self.width() - _DAY_NAMES_WIDTH
        available_height = self.height() - _MONTH_NAMES_HEIGHT
        step = max(min(available_width // _MAX_WEEKS, available_height // _DAYS_PER_WEEK), 2 * _GAP)
        return QPointF(_DAY_NAMES_WIDTH + (available_width - step * _MAX_WEEKS) // 2, _MONTH_NAMES_HEIGHT), step

    def _compute_day_rects(self, *days: int) -> list[QRectF]:
        corner, step = self._compute_grid()
        first_rect = QRectF(corner.x(), corner.y(), step - _GAP, step - _GAP)
        cells = (divmod(day + self._leading_day_count, _DAYS_PER_WEEK) for day in days)
        return [first_rect.translated(week * step, weekday_row * step) for week, weekday_row in cells]
