"""Multiplicative factors on a song's mix weight that depend on the preceding songs.

suitability = spacing · exp(−3 · fatigue in stars) · 0.02 for each kind of group shared with a run of skips
spacing     = 1 − exp(−(n / 6)³),  a Weibull CDF in the number of songs n since a shared group
transition  = exp(4 · (smoothness − 0.5 − cosine similarity to a run of skips))
"""

from typing import NamedTuple

import numpy as np

from tasteapp.catalogue.groups import Groups
from tasteapp.catalogue.snapshot import Evidence
from tasteapp.domain.listens import EndReason, ListenOutcome
from tasteapp.runtime.array_types import FloatArray, IntArray
from tasteapp.taste.sequencing.fatigue import PieceTable, RecentListens, compute_next_fatigue

MIN_SKIP_RUN_LENGTH = 2
MAX_CONTEXT_SONGS = 24  # spacing and fatigue are negligible beyond this

_SKIP_RUN_EFFECT_SONGS = 3  # a run of skips affects this many later songs
_CONTEXT_WINDOW_SECONDS = 3600.0  # older listens are not context
# Indexed by the number of songs in between: about 0 for consecutive songs, and about 1 after ten.
_SPACING_FACTORS = np.array([1e-9, *(1 - np.exp(-((np.arange(2, MAX_CONTEXT_SONGS + 1) / 6) ** 3))), 1.0])
_LOG_WEIGHT_PER_STAR = 3.0  # approximately the slope of the log favourite weight
_SMOOTHNESS_LOG_WEIGHT = 4.0  # difference in log weight between smoothness 0 and 1
_SKIPPED_GROUP_FACTOR = 0.02


class MixStep(NamedTuple):
    """A song that was played, skipped or queued."""

    row: int
    skipped: bool = False


def get_recent_steps(evidence: Evidence) -> list[MixStep]:
    """Return the latest listens within `_CONTEXT_WINDOW_SECONDS` of `evidence.now`, oldest first."""
    listens = evidence.history.listens
    latest = listens.select_rows(np.arange(max(len(listens) - MAX_CONTEXT_SONGS, 0), len(listens)))
    latest = latest.select_rows(
        (np.abs(evidence.now - latest.at) < _CONTEXT_WINDOW_SECONDS) & (latest.ended != EndReason.ERROR)
    )
    return [
        MixStep(row, outcome == ListenOutcome.SKIP)
        for row, outcome in zip(latest.row.tolist(), latest.outcome.tolist(), strict=True)
    ]


def find_skip_run(steps: list[MixStep]) -> list[int]:
    """Return the rows of a run of skips that ended in the last `_SKIP_RUN_EFFECT_SONGS` steps, or an empty list."""
    run: list[int] = []
    for distance, step in enumerate(reversed(steps[-MAX_CONTEXT_SONGS:])):
        if step.skipped:
            run.append(step.row)
        elif len(run) >= MIN_SKIP_RUN_LENGTH or distance >= _SKIP_RUN_EFFECT_SONGS:
            break
        else:
            run = []
    return run if len(run) >= MIN_SKIP_RUN_LENGTH else []


def compute_suitability(evidence: Evidence, steps: list[MixStep], rows: IntArray) -> FloatArray:
    """Return a factor in (0, 1] for each of `rows`, for group spacing, fatigue and recent skips."""
    catalogue = evidence.catalogue
    latest_first = np.array([step.row for step in reversed(steps[-MAX_CONTEXT_SONGS:])], np.int64)
    gaps = [
        _count_songs_since(catalogue.groups[kind], latest_first, rows)
        for kind in ("artist", "composer", "album", "work")
    ]
    factor = _SPACING_FACTORS[np.minimum.reduce(gaps)]
    factor[np.isin(catalogue.version[rows], catalogue.version[latest_first])] *= _SPACING_FACTORS[1]

    pieces = PieceTable.build_from_catalogue(catalogue)
    played_rows = np.array([step.row for step in reversed(steps[-MAX_CONTEXT_SONGS:]) if not step.skipped], np.int64)
    seconds = pieces.get_durations(played_rows)
    factor *= np.exp(
        -_LOG_WEIGHT_PER_STAR
        * compute_next_fatigue(pieces, rows, RecentListens(played_rows, np.cumsum(seconds) - seconds))
    )

    if run := find_skip_run(steps):
        for kind in ("artist", "composer", "album", "genre"):
            shares_group_mask = _count_songs_since(catalogue.groups[kind], np.array(run), rows) < MAX_CONTEXT_SONGS
            factor[shares_group_mask] *= _SKIPPED_GROUP_FACTOR
    return np.asarray(factor)


def compute_transition_factors(evidence: Evidence, steps: list[MixStep], rows: IntArray) -> FloatArray:
    """Return a factor that favours audio similar to the last unskipped song and dissimilar to a run of skips."""
    sound = evidence.sound
    affinity = np.zeros(len(rows))
    previous_row = next((step.row for step in reversed(steps) if not step.skipped), None)
    run = find_skip_run(steps)
    if previous_row is not None and sound.analysed_mask[previous_row] and not (run and steps[-1].skipped):
        affinity += sound.compute_transition_smoothness(previous_row, rows) - 0.5
    if run:
        affinity -= sound.vectors[rows] @ sound.vectors[run].mean(axis=0)
    return np.exp(_SMOOTHNESS_LOG_WEIGHT * affinity)


def _count_songs_since(groups: Groups, latest_first: IntArray, rows: IntArray) -> IntArray:
    """For each of `rows`, return the first index in `latest_first` that shares a group, or `MAX_CONTEXT_SONGS`."""
    song_counts = np.full(len(rows), MAX_CONTEXT_SONGS)
    indices, codes = groups.list_memberships(latest_first)
    if len(codes):
        index_by_group = np.full(len(groups), MAX_CONTEXT_SONGS, np.int8)
        index_by_group[codes[::-1]] = indices[::-1]
        row_indices, codes = groups.list_memberships(rows)
        np.minimum.at(song_counts, row_indices, index_by_group[codes].astype(np.int64))
    return song_counts
