import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasteapp.sources.parsing.safe_csv import unescape_cell, write_csv


def write_and_read_row(**record):
    stream = io.StringIO(newline="")
    write_csv(stream, [record])
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))[1]


@pytest.mark.parametrize("title", ["=1+1", "+44", "-M-", "@home", "\t=1", " =1", "＝1"])
def test_formula_like_text_is_escaped(title):
    assert write_and_read_row(title=title) == [f"'{title}"]


def test_numbers_and_ordinary_text_are_not_escaped():
    assert write_and_read_row(title='\'Tis, a "day"', stars=-0.5, album=None) == ['\'Tis, a "day"', "-0.5", ""]


@given(st.text("'=-+ a,\"\r\n"))
def test_escaping_round_trips(title):
    assert unescape_cell(write_and_read_row(title=title)[0]) == title
