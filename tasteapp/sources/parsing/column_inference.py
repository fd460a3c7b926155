"""Inference of the column names of a headerless listen table from its cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, permutations

from tasteapp.domain.imports import ParsedImport
from tasteapp.runtime.errors import UserError
from tasteapp.sources.parsing.dates import is_date_with_time
from tasteapp.sources.parsing.documents import Document
from tasteapp.sources.parsing.tables import DelimitedTable, iter_header_candidates

_MIN_COLUMNS = 3  # artist, title and time
_SAMPLE_ROWS = 5_000
_MIN_SCORE_MARGIN = 3  # in songs; a few tracks of one compilation can make an album column score as the artist
_ID_OR_URL = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|https?://\S+|", re.IGNORECASE)
_COUNT = re.compile(r"\d{0,3}")
_NON_ARTIST_PATTERN = re.compile(r"^$|[(\[:]| - ")
_DAY, _CLOCK = r"\d\d? [A-Z][a-z]{2} \d{4}", r"\d\d:\d\d"
_NAME, _ID = "(?s).*", r"[-0-9a-f]*"
# A pattern for each cell of a Last.fm exporter's row, mapped to the indices of artist, album and title. The layout
# "utc_time,artist,album,track" is omitted: its exporter writes a header, and without one any order of the three name
# columns matches it.
_EXPORTER_LAYOUTS = {
    (_NAME, _NAME, _NAME, f"{_DAY} {_CLOCK}"): [0, 1, 2],
    (r"\d+", f"{_DAY}, {_CLOCK}", _NAME, _ID, _NAME, _ID, _NAME, _ID): [2, 4, 6],
    (r"\d+", _NAME, _NAME, _NAME, _ID, _ID, _ID): [2, 3, 1],
}
_MISSING_HEADER_MESSAGE = (
    "it has no header that says which column is which; add a first line such as artist,album,track,date"
)


def find_headerless_table(document: Document) -> DelimitedTable | None:
    """Return a table with unnamed columns, if a row of `document` contains a date with a time of day."""
    for delimiter, _, cells in iter_header_candidates(document):
        time_index = next((index for index, cell in enumerate(cells) if is_date_with_time(cell)), None)
        if time_index is not None and len(cells) >= _MIN_COLUMNS:
            # The first row may have no date: one exporter starts with the song that is playing.
            same_shape_rows = (
                (index, row)
                for row_delimiter, index, row in iter_header_candidates(document)
                if (row_delimiter, len(row)) == (delimiter, len(cells))
            )
            first_line, row = next(same_shape_rows)
            is_header = all(row) and not any(map(str.isdigit, row[time_index]))  # the header of an unrelated table
            return None if is_header else DelimitedTable(document, delimiter, first_line, [""] * len(cells))
    return None


def infer_column_names(table: DelimitedTable, parsed_import: ParsedImport) -> DelimitedTable:
    """Return `table` with named columns and add a note to `parsed_import`. Raise UserError if they are ambiguous."""
    column_count = len(table.columns)
    rows = list(
        islice(
            table.iter_rows(ParsedImport(parsed_import.format, parsed_import.name), range(column_count)), _SAMPLE_ROWS
        )
    )
    first_dated_row = next((row for row in rows if any(map(is_date_with_time, row))), ())
    time_columns = sorted(
        (index for index, cell in enumerate(first_dated_row) if is_date_with_time(cell)),
        key=lambda index: not first_dated_row[index].isdigit(),
    )
    rows = rows[rows.index(first_dated_row) :] if first_dated_row else []
    name_columns = [
        index
        for index in range(column_count)
        if index not in time_columns and not all(_ID_OR_URL.fullmatch(row[index]) for row in rows)
    ]
    if len(name_columns) not in (2, 3) or any(
        all(_COUNT.fullmatch(row[index]) for row in rows) for index in name_columns
    ):
        raise UserError(_MISSING_HEADER_MESSAGE)
    order = _infer_column_order(name_columns, rows)
    roles = dict(zip(order, ("artist", "album", "title") if len(order) == 3 else ("artist", "title"), strict=True))
    example = ", ".join(f"{role} “{first_dated_row[index]}”" for index, role in roles.items())
    parsed_import.add_note(f"It has no header. Its first listen was read as: {example}.")
    return replace(
        table, columns=[(roles | {time_columns[0]: "timestamp"}).get(index, "") for index in range(column_count)]
    )


def _infer_column_order(name_columns: list[int], rows: Sequence[Sequence[str]]) -> Sequence[int]:
    """Return the column indices of artist, album (if present) and title.

    The best-scoring order needs a lead of _MIN_SCORE_MARGIN, unless the rows match an exporter's layout and that
    layout's order has the best score.
    """
    scores = {
        order: _score_column_order({tuple(row[index] for index in order) for row in rows})
        for order in permutations(name_columns)
    }
    best, second, *_ = sorted(scores, key=scores.__getitem__, reverse=True)
    if scores[best] - scores[second] >= _MIN_SCORE_MARGIN:
        return best
    for cells, columns in _EXPORTER_LAYOUTS.items():
        order = tuple(index for index in columns if index in name_columns)
        if (
            len(cells) == len(rows[0])
            and all(map(re.fullmatch, cells, rows[0], strict=True))
            and scores.get(order) == scores[best]
        ):
            return order
    raise UserError(_MISSING_HEADER_MESSAGE)


def _score_column_order(songs: set[tuple[str, ...]]) -> int:
    """Score (artist, [album,] title) tuples by plausibility.

    Add 1 for each distinct title and each album named after its song. Subtract 1 for each blank title and each artist
    that matches _NON_ARTIST_PATTERN.
    """
    return len({song[-1] for song in songs}) + sum(
        (album == [title]) - (not title) - bool(_NON_ARTIST_PATTERN.search(artist)) for artist, *album, title in songs
    )
