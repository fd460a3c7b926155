import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.domain.imports import AmbiguousDatesError
from tasteapp.runtime.errors import UserError
from tasteapp.sources.parsing.dates import DateParser, convert_local_timestamp

AFTERNOON = datetime(2024, 3, 25, 14, 30, tzinfo=UTC).timestamp()


def parse_date(text, *others, order=None):
    return DateParser([text, *others], order, UTC).parse_timestamp(text)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:30",
        "2024-03-25T15:30:00+01:00",
        "2024/03/25 14:30",
        "25/03/2024 14:30",
        "3/25/24, 2:30 PM",
        "3/25/24, 2:30\u202fPM",
        "25.03.24, 14:30",
        "25.03.2024 14.30",
        "25.3.2024 klo 14.30.00",
        "25 Mar 2024, 14:30",
        "March 25, 2024 at 2:30 pm",
        "Mon, 25 Mar 2024 14:30:00 GMT",
        "Mon Mar 25 14:30:00 2024",
        "1711377000",
        "1711377000000",
        "1,711,377,000",
        "45376.604166667",
    ],
)
def test_a_timestamp_is_parsed_in_each_format(text):
    assert parse_date(text) == AFTERNOON


@pytest.mark.parametrize(
    "text", ["", "soon", "1999", "March", "31/31/2024", "01 Jan 1970 00:00", "9" * 30, "1.71138E+12"]
)
def test_an_incomplete_date_is_rejected(text):
    assert parse_date(text) is None


def test_one_unambiguous_date_determines_the_order():
    assert parse_date("01/02/2024", "13/02/2024") == datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert parse_date("01/02/2024", "02/13/2024") == datetime(2024, 1, 2, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("clock", ["22:00", "10:00 PM", "10 PM", "- 22:00", "22h00", "22.00"])
def test_the_date_order_applies_with_each_time_format(clock):
    assert parse_date(f"01/02/2024 {clock}", order="day-first") == datetime(2024, 2, 1, 22, tzinfo=UTC).timestamp()


def test_ambiguous_dates_require_an_explicit_order():
    with pytest.raises(AmbiguousDatesError, match="01/02/2024"):
        parse_date("01/02/2024", "05/05/2024")
    assert parse_date("01/02/2024", order="month-first") == datetime(2024, 1, 2, tzinfo=UTC).timestamp()


def test_a_file_that_mixes_both_orders_is_refused():
    with pytest.raises(UserError, match="mixes"):
        parse_date("13/02/2024", "02/13/2024")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
def test_naive_times_are_local(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-2")
        time.tzset()
        readings = (
            DateParser([], None, None).parse_timestamp("2024-03-25 16:30"),
            convert_local_timestamp(AFTERNOON + 7200),
        )
    time.tzset()
    assert readings == (AFTERNOON, AFTERNOON)


@given(st.text("0123456789/:-.,+ TZaApPmMe", max_size=24))
def test_arbitrary_text_gives_a_timestamp_or_none(text):
    assert (parse_date(text, order="day-first") or 1) > 0
