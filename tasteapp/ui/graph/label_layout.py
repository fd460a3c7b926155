"""Greedy label placement, with a uniform grid (spatial hash) for collision detection."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_GRID_CELL_PIXELS = 64  # about half a label's width, so that a cell holds few boxes


class LabelBox(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def has_overlap(self, other: LabelBox) -> bool:
        return (
            self.left < other.left + other.width
            and other.left < self.left + self.width
            and self.top < other.top + other.height
            and other.top < self.top + self.height
        )


class LabelLayout:
    """A reserved box never moves, so reserve labels in descending order of priority."""

    def __init__(self) -> None:
        self._boxes_by_cell: defaultdict[tuple[int, int], list[LabelBox]] = defaultdict(list)

    def reserve_box(self, box: LabelBox) -> None:
        for cell in _list_grid_cells(box):
            self._boxes_by_cell[cell].append(box)

    def reserve_first_free_box(self, candidates: Iterable[LabelBox]) -> LabelBox | None:
        """Reserve and return the first of `candidates` that overlaps no reserved box, or return None."""
        for box in candidates:
            if not any(box.has_overlap(other) for cell in _list_grid_cells(box) for other in self._boxes_by_cell[cell]):
                self.reserve_box(box)
                return box
        return None


def _list_grid_cells(box: LabelBox) -> list[tuple[int, int]]:
    columns = range(int(box.left // _GRID_CELL_PIXELS), int((box.left + box.width) // _GRID_CELL_PIXELS) + 1)
    rows = range(int(box.top // _GRID_CELL_PIXELS), int((box.top + box.height) // _GRID_CELL_PIXELS) + 1)
    return [(column, row) for column in columns for row in rows]
