"""Selection and ordering of pieces to maximise Σ (stars − fatigue).

Ordering spaces each creator's pieces evenly, refines that greedily with a lookahead window, and for short lists runs a
local search over single-piece moves. Selection is a greedy knapsack followed by pairwise swaps.
"""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from tasteapp.runtime.array_types import FloatArray, IntArray
from tasteapp.taste.sequencing.fatigue import PieceTable, RecentListens, compute_next_fatigue, predict_enjoyment

SmoothnessFunction = Callable[[int, IntArray], FloatArray]
"""Maps (previous piece, candidate pieces) to the smoothness of each transition, from 0 to 1."""

_MAX_LOCAL_SEARCH_PIECES = 24  # the local search evaluates O(n²) moves
_MAX_GREEDY_PIECES = 2000  # longer lists are only spaced evenly, which is O(n log n)
_LOOKAHEAD_PIECES = 12
_MAX_CONTEXT_PIECES = 24
# Objective terms and thresholds, in stars.
_SMOOTHNESS_BONUS = 0.08
_MIN_MOVE_GAIN = 0.005
_DELAY_PENALTY = 0.003
_TOLERANCE = 1e-9
_REPEATED_CREATOR_PENALTY = 0.25  # per doubling of the number of pieces by one creator
_LENGTH_PENALTY_PER_MINUTE = 1.0

_MAX_SWAPS = 3
_MAX_SWAP_CANDIDATES = 200


def optimize_order(
    stars: FloatArray, pieces: PieceTable, selected: IntArray, smoothness: SmoothnessFunction | None = None
) -> IntArray:
    """Return a permutation of `selected` whose total enjoyment is at least that of the given order."""

    def compute_objective(order: IntArray) -> float:
        return float(predict_enjoyment(stars, pieces, order).sum())

    spaced_order = _arrange_creators_evenly(stars, pieces, selected)
    greedy_order = (
        _order_greedily(pieces, spaced_order, smoothness) if len(selected) <= _MAX_GREEDY_PIECES else spaced_order
    )
    best = (
        greedy_order
        if compute_objective(greedy_order) >= compute_objective(selected) - _TOLERANCE
        else max(selected, spaced_order, key=compute_objective)
    )
    return _run_local_search(best, compute_objective) if len(selected) <= _MAX_LOCAL_SEARCH_PIECES else best


def select_pieces_for_duration(scores: FloatArray, pieces: PieceTable, seconds: float) -> IntArray:
    """Return the indices of high-scoring pieces whose total duration approximates `seconds`. `scores` are in stars."""
    lengths = pieces.get_durations(np.arange(len(scores)))
    creators = _compute_creator_codes(pieces, np.arange(len(scores)))
    scores = scores - _REPEATED_CREATOR_PENALTY * np.log2(1 + _rank_within_groups(creators, scores))
    ranked = np.argsort(-scores, kind="stable")
    selected_mask = np.zeros(len(scores), bool)
    remaining_seconds = seconds
    for piece, length in zip(ranked.tolist(), lengths[ranked].tolist(), strict=True):
        if length <= remaining_seconds:
            selected_mask[piece] = True
            remaining_seconds -= length
    # Swap pieces while the reduction in the duration penalty exceeds the loss in score.
    for _ in range(_MAX_SWAPS):
        removable = ranked[selected_mask[ranked]][-_MAX_SWAP_CANDIDATES:, None]
        addable = ranked[~selected_mask[ranked]][None, :_MAX_SWAP_CANDIDATES]
        remaining_after_swap = remaining_seconds + lengths[removable] - lengths[addable]
        gain = (
            _LENGTH_PENALTY_PER_MINUTE * (abs(remaining_seconds) - np.abs(remaining_after_swap)) / 60
            + scores[addable]
            - scores[removable]
        )
        if gain.max(initial=0) <= 0:
            break
        removed_index, added_index = np.unravel_index(gain.argmax(), gain.shape)
        selected_mask[removable[removed_index, 0]], selected_mask[addable[0, added_index]] = False, True
        remaining_seconds = remaining_after_swap[removed_index, added_index]
    return np.flatnonzero(selected_mask)


def _compute_creator_codes(pieces: PieceTable, indices: IntArray) -> IntArray:
    """Return a non-negative code per piece: its artist or its composer, whichever occurs more often in `indices`."""
    artist, composer = (
        # Give each piece with an unknown creator a unique code.
        np.unique(np.where(codes[indices] < 0, -1 - indices, codes[indices]), return_inverse=True)[1]
        for codes in (pieces.artist, pieces.composer)
    )
    return np.where(np.bincount(composer)[composer] > np.bincount(artist)[artist], composer + len(indices), artist)


def _rank_within_groups(codes: IntArray, scores: FloatArray) -> IntArray:
    order = np.lexsort((-scores, codes))
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.arange(len(codes)) - codes[order].searchsorted(codes[order])
    return ranks


def _arrange_creators_evenly(stars: FloatArray, pieces: PieceTable, selected: IntArray) -> IntArray:
    """Space each creator's pieces evenly over the list, highest rated first and duplicates last."""
    creators = _compute_creator_codes(pieces, selected)
    repeats = _rank_within_groups(selected, stars[selected])
    golden_ratio = (5**0.5 - 1) / 2  # its multiples form a low-discrepancy sequence of phases
    phase = (0.5 + creators * golden_ratio) % 1
    ranks = _rank_within_groups(creators, stars[selected] - 5 * repeats)
    target_positions = (ranks + phase) / np.bincount(creators)[creators]
    return selected[np.argsort(target_positions, kind="stable")]


def _order_greedily(pieces: PieceTable, spaced_order: IntArray, smoothness: SmoothnessFunction | None) -> IntArray:
    """Fill each position with the lowest-cost piece among the next `_LOOKAHEAD_PIECES` of `spaced_order`."""
    order = np.empty_like(spaced_order)
    pending = list(range(min(_LOOKAHEAD_PIECES, len(spaced_order))))
    for position in range(len(spaced_order)):
        candidates = spaced_order[pending]
        recent_pieces = order[max(position - _MAX_CONTEXT_PIECES, 0) : position][::-1]
        seconds = pieces.get_durations(recent_pieces)
        cost = compute_next_fatigue(pieces, candidates, RecentListens(recent_pieces, seconds.cumsum() - seconds))
        cost += _DELAY_PENALTY * np.array(pending)
        if smoothness and position:
            cost -= _SMOOTHNESS_BONUS * smoothness(int(recent_pieces[0]), candidates)
        order[position] = spaced_order[pending.pop(int(cost.argmin()))]
        if position + _LOOKAHEAD_PIECES < len(spaced_order):
            pending.append(position + _LOOKAHEAD_PIECES)
    return order


def _run_local_search(order: IntArray, compute_objective: Callable[[IntArray], float]) -> IntArray:
    """Hill climbing: move single pieces while that raises the objective, for at most two passes."""
    best = compute_objective(order)
    for _ in range(2):
        previous_best = best
        for origin, target in permutations(range(len(order)), 2):
            moved = order.tolist()
            moved.insert(target, moved.pop(origin))
            if (stars := compute_objective(np.array(moved))) > best + _MIN_MOVE_GAIN:
                order, best = np.array(moved), stars
        if best == previous_best:
            break
    return order
