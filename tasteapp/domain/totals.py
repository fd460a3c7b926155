"""Combines the sources' play and skip totals, and subtracts the dated listens that they include."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tasteapp.domain.history import ListenCounts
from tasteapp.domain.listens import ListenOutcome, ListenTable
from tasteapp.runtime.array_types import SECONDS_PER_DAY, BoolArray, FloatArray, IntArray

# Two sources whose last plays of a song are this close are taken to count the same plays.
_SAME_TIME_TOLERANCE_SECONDS = 60.0
# Two sources that agree on the last play of this fraction of their common songs are copies of one library.
_MIN_COPIED_FRACTION = 0.2
# These repeat the counts of some player, possibly this one, so they are never added to another source.
_SECONDARY_SOURCES = ("tag", "spreadsheet", "tasteapp")
_OWN_EXPORT_SOURCE = "tasteapp"


class ImportedTotals(NamedTuple):
    """One element per song and source. A source is "program" or "program:library id"."""

    row: IntArray
    source: Sequence[str]
    plays: FloatArray
    skips: FloatArray
    last_played: FloatArray
    last_skipped: FloatArray
    as_of: FloatArray


class _SourceTotal(NamedTuple):
    source: str
    total: float
    last: float


def compute_undated_counts(
    totals: ImportedTotals, listens: ListenTable, local_mask: BoolArray, song_count: int
) -> ListenCounts:
    """`local_mask` marks this player's listens, which only the totals of a Tasteapp export can include."""
    own_export_mask = np.zeros(song_count, bool)
    own_export_mask[totals.row[np.array([name.startswith(_OWN_EXPORT_SOURCE) for name in totals.source], bool)]] = True
    eligible_mask = ~local_mask | own_export_mask[listens.row]
    columns = []
    for outcome, counts, last_times in (
        (ListenOutcome.PLAY, totals.plays, totals.last_played),
        (ListenOutcome.SKIP, totals.skips, totals.last_skipped),
    ):
        latest_times, cutoffs = np.full((2, song_count), np.nan)
        np.fmax.at(latest_times, totals.row, last_times)
        # A total includes no listen after its own last timestamp. The extra day allows for an unknown time zone.
        source_cutoffs = np.fmin(last_times + SECONDS_PER_DAY, np.fmax(totals.as_of, last_times))
        np.fmax.at(cutoffs, totals.row, np.where(counts > 0, source_cutoffs, np.nan))
        covered_mask = eligible_mask & (listens.outcome == outcome) & (listens.at <= cutoffs[listens.row])
        covered_counts = np.bincount(listens.row[covered_mask], minlength=song_count)
        remainder = _combine_sources(totals, counts, last_times, song_count) - covered_counts
        columns.append((np.maximum(remainder, 0).astype(np.int64), latest_times))
    (plays, last_played), (skips, last_skipped) = columns
    return ListenCounts(plays, skips, last_played, last_skipped)


def _combine_sources(totals: ImportedTotals, counts: FloatArray, last_times: FloatArray, song_count: int) -> FloatArray:
    combined = np.bincount(totals.row, counts, song_count).astype(float)
    nonzero_indices = np.flatnonzero(counts)
    nonzero_rows = totals.row[nonzero_indices]
    shared_indices = nonzero_indices[np.bincount(nonzero_rows, minlength=song_count)[nonzero_rows] > 1]
    totals_by_row: defaultdict[int, list[_SourceTotal]] = defaultdict(list)
    columns = (shared_indices, totals.row[shared_indices], counts[shared_indices], last_times[shared_indices])
    for index, row, count, at in zip(*(column.tolist() for column in columns), strict=True):
        totals_by_row[row].append(_SourceTotal(totals.source[index], count, at))
    duplicate_sources = _find_duplicate_sources(totals_by_row.values())
    for row, source_totals in totals_by_row.items():
        combined[row] = _merge_source_totals(source_totals, duplicate_sources)
    return combined


def _find_duplicate_sources(totals_by_song: Iterable[list[_SourceTotal]]) -> set[tuple[str, str]]:
    """Return the pairs of sources that are copies of one library, in both orders."""
    common_counts: Counter[tuple[str, str]] = Counter()
    agreement_counts: Counter[tuple[str, str]] = Counter()
    for source_totals in totals_by_song:
        for first, second in permutations(source_totals, 2):
            common_counts[first.source, second.source] += 1
            agreement_counts[first.source, second.source] += _has_same_last_time(first, second)
    return {
        pair
        for pair, count in common_counts.items()
        if _is_same_library(*pair) or agreement_counts[pair] >= _MIN_COPIED_FRACTION * count
    }


def _merge_source_totals(source_totals: list[_SourceTotal], duplicate_sources: set[tuple[str, str]]) -> float:
    """Sum the totals of independent libraries. Of totals that may count the same plays, take the maximum."""
    independent: list[_SourceTotal] = []
    secondary_total = 0.0
    for candidate in sorted(source_totals, key=lambda source_total: (-source_total.total, source_total.source)):
        if candidate.source.startswith(_SECONDARY_SOURCES):
            secondary_total = max(secondary_total, candidate.total)
        elif not any(
            (candidate.source, other.source) in duplicate_sources or _has_same_last_time(candidate, other)
            for other in independent
        ):
            independent.append(candidate)
    return max(secondary_total, sum(source_total.total for source_total in independent))


def _has_same_last_time(first: _SourceTotal, second: _SourceTotal) -> bool:
    return abs(first.last - second.last) <= _SAME_TIME_TOLERANCE_SECONDS


def _is_same_library(source: str, other_source: str) -> bool:
    """A source without a library id matches any library of the same program."""
    (program, _, library), (other_program, _, other_library) = source.partition(":"), other_source.partition(":")
    return program == other_program and not (library and other_library)
