"""Formatting of counts, durations and untrusted text for display."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Days per unit, the unit's name, and the smallest count at which the unit is used.
_DURATION_UNITS = ((365.25, "year", 2.0), (30.44, "month", 2.0), (7.0, "week", 2.0))


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def format_days(days: float) -> str:
    for days_per_unit, name, min_count in _DURATION_UNITS:
        if days >= min_count * days_per_unit:
            return format_count(round(days / days_per_unit), name)
    return format_count(max(round(days), 1), "day")


def format_age(days: float) -> str:
    """Format an age below one day in hours: "today" would be wrong for a time before midnight."""
    if days >= 1:
        return f"{format_days(days)} ago"
    return f"{format_count(int(days * 24), 'hour')} ago" if days * 24 >= 1 else "less than an hour ago"


def sanitize_text(text: str) -> str:
    """Replace control characters and surrogates, which tags and file names may contain, with spaces."""
    return _UNPRINTABLE.sub(" ", text)
