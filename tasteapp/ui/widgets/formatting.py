"""Formats durations and dates for display. NaN becomes an empty string."""

import math

from PySide6.QtCore import QDateTime, QLocale


def format_duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def format_date(timestamp: float, pattern: str = "d MMM yyyy") -> str:
    return "" if math.isnan(timestamp) else QLocale().toString(QDateTime.fromSecsSinceEpoch(int(timestamp)), pattern)
