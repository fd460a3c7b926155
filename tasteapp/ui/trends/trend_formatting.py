"""Curve, gradient and text for a GroupTrend, shared by the Trends view and the group page."""

import numpy as np
from PySide6.QtGui import QColor, QLinearGradient

from tasteapp.runtime.array_types import SECONDS_PER_YEAR, FloatArray
from tasteapp.taste.analytics.trends import smooth_series
from tasteapp.ui.widgets.formatting import format_date
from tasteapp.ui.widgets.theme import apply_opacity
from tasteapp.worker.queries.browse import GroupTrend

CURVE_POINT_COUNT = 100


def compute_trend_curve(trend: GroupTrend) -> FloatArray:
    """Return the smoothed share of plays at CURVE_POINT_COUNT even time steps, normalised to a maximum of 1."""
    shares = smooth_series(trend.shares, CURVE_POINT_COUNT, width=0.6)
    return np.asarray(shares / shares.max())


def create_area_gradient(colour: QColor) -> QLinearGradient:
    """Return a vertical fade of `colour`, relative to the bounding box of the filled shape."""
    gradient = QLinearGradient(0, 0, 0, 1)
    gradient.setCoordinateMode(QLinearGradient.CoordinateMode.ObjectMode)
    gradient.setStops([(0, apply_opacity(colour, 0.45)), (1, apply_opacity(colour, 0.08))])
    return gradient


def format_percent(share: float) -> str:
    if 0 < share < 0.0001:
        return "<0.01%"
    if not share or share >= 0.1:
        return f"{share:.0%}"
    return f"{share:.1%}" if share >= 0.001 else f"{share:.2%}"


def get_date_pattern(trend: GroupTrend) -> str:
    """Return a QLocale date pattern, which omits the day if `trend` spans about a year or more."""
    return "MMM yyyy" if trend.end - trend.start >= SECONDS_PER_YEAR * 0.9 else "d MMM yyyy"


def format_trend_date(timestamp: float, trend: GroupTrend) -> str:
    return format_date(timestamp, get_date_pattern(trend))


def format_trend_direction(z_score: float) -> str:
    return "↑ Rising" if z_score > 0 else "↓ Fading" if z_score < 0 else "No clear trend"


def format_share_change(trend: GroupTrend) -> str:
    return f"{format_percent(trend.earlier_share)} → {format_percent(trend.recent_share)}"


def describe_trend(trend: GroupTrend) -> str:
    split_date = format_trend_date(trend.split_time, trend)
    prefix = "About " if trend.is_approximate else ""
    recent_percent, earlier_percent = format_percent(trend.recent_share), format_percent(trend.earlier_share)
    return f"{prefix}{recent_percent} of your plays since {split_date}, and {earlier_percent} before"
