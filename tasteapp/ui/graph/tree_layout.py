"""Two-sided (mind map) tree layout of depth 2, with each leaf on its own line along an elliptical arc."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_BRANCH_GAP_LINES = 0.55
_MIN_BRANCH_LINES = 2.0  # the height of a hub and its label
_MIN_LINES = 9.0  # keeps a small tree near the centre instead of stretching it to the full height
_HUB_X_SCALE = 0.54
_HUB_Y_SCALE = 0.8
_ARC_CURVATURE = 0.74  # k in x = ±sqrt(1 - (k * y)²); 0 gives straight columns


class BranchPositions(NamedTuple):
    """Points x + yj with x and y in [-1, 1]. The root is at 0, and y grows downward."""

    hub: complex
    leaves: list[complex]


def compute_tree_layout(leaf_counts: Sequence[int]) -> list[BranchPositions]:
    """Return positions for each branch in `leaf_counts`, in order: down the left side, then down the right."""
    heights, split_index, line_count = _split_branches(leaf_counts)
    half_height = line_count / 2
    positions = []
    for side, branches in ((-1, range(split_index)), (1, range(split_index, len(heights)))):
        line = -sum(heights[branch] for branch in branches) / 2
        for branch in branches:
            leaf_count, middle = leaf_counts[branch], line + heights[branch] / 2
            leaf_lines = [middle + leaf_index - (leaf_count - 1) / 2 for leaf_index in range(leaf_count)]
            leaves = [_compute_arc_point(side, leaf_line / half_height) for leaf_line in leaf_lines]
            hub = _compute_arc_point(side, middle / half_height)
            positions.append(BranchPositions(complex(hub.real * _HUB_X_SCALE, hub.imag * _HUB_Y_SCALE), leaves))
            line += heights[branch]
    return positions


def count_required_lines(leaf_counts: Sequence[int]) -> float:
    return _split_branches(leaf_counts)[2]


def _split_branches(leaf_counts: Sequence[int]) -> tuple[list[float], int, float]:
    """Two-way linear partition: split the branches at the index that minimises the taller side.

    Return (branch heights in lines, index of the first right-hand branch, line count of the layout).
    """
    heights = [max(count, _MIN_BRANCH_LINES) + _BRANCH_GAP_LINES for count in leaf_counts]
    split_index = min(range(len(heights) + 1), key=lambda index: max(sum(heights[:index]), sum(heights[index:])))
    return heights, split_index, max(sum(heights[:split_index]), sum(heights[split_index:]), _MIN_LINES)


def _compute_arc_point(side: int, y: float) -> complex:
    return complex(side * math.sqrt(1 - (_ARC_CURVATURE * y) ** 2), y)
