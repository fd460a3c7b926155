"""Groups the movements of one performance of a work, so that they play consecutively and in order."""

from collections import Counter, defaultdict

import numpy as np

from tasteapp.catalogue.catalogue import Catalogue
from tasteapp.runtime.array_types import BoolArray, IntArray


def compute_work_codes(catalogue: Catalogue, rows: IntArray) -> IntArray:
    """Return a code for each of `rows`, equal for the songs of one work on one album; -1 for a song without a work."""
    codes = np.full(len(rows), -1)
    work = catalogue.groups["work"].primary[rows]
    movement_indices = np.flatnonzero(work >= 0)
    album, artist = (catalogue.groups[kind].primary[rows[movement_indices]] for kind in ("album", "artist"))
    # Without an album and a movement number, also require the same artist: other artists' tracks are covers.
    performer = np.where((album >= 0) & (catalogue.movement[rows[movement_indices]] > 0), -1, artist)
    _, release = np.unique((album + 1) * (len(catalogue.groups["artist"]) + 1) + performer + 1, return_inverse=True)
    performance_keys = release * len(catalogue.groups["work"]) + work[movement_indices]
    codes[movement_indices] = np.unique(performance_keys, return_inverse=True)[1]
    return codes


def find_performance_rows(catalogue: Catalogue, row: int, same_work: IntArray) -> IntArray:
    """Return the ordered, deduplicated movements that include `row`. `same_work` has the rows with its work code."""
    if not catalogue.movement[row]:
        # Versions of one title are alternatives, not movements.
        return catalogue.sort_in_album_order(_deduplicate_by_code(row, same_work, catalogue.version))
    rows = catalogue.sort_in_album_order(_deduplicate_by_code(row, same_work, catalogue.recording))
    movement_numbers = catalogue.movement[rows]
    if len(np.unique(movement_numbers)) == len(rows):
        return rows[np.argsort(movement_numbers)]
    if np.isnan(catalogue.track[rows]).any():
        rows = rows[np.lexsort((movement_numbers, catalogue.artist.codes[rows]))]
    # If an album contains the work twice, the movement numbers restart.
    run_codes = np.cumsum(np.diff(catalogue.movement[rows], prepend=0) < 0)
    same_run_mask: BoolArray = run_codes == run_codes[rows == row]
    return rows[same_run_mask]


def _deduplicate_by_code(row: int, rows: IntArray, codes: IntArray) -> IntArray:
    # Each copy of an album has consecutive ids, so the rows nearest to `row` belong to its copy.
    nearest_first = rows[np.argsort(np.abs(rows - row), kind="stable")]
    return nearest_first[np.unique(codes[nearest_first], return_index=True)[1]]


def group_into_performances(catalogue: Catalogue, rows: IntArray) -> list[list[int]]:
    """Partition `rows` into performances, each in movement order, at the position of its first occurrence."""
    codes = compute_work_codes(catalogue, rows).tolist()
    remaining: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for row, code in zip(rows.tolist(), codes, strict=True):
        remaining[code][row] += 1
    performances = []
    for row, code in zip(rows.tolist(), codes, strict=True):
        if code < 0:
            performances.append([row])
        elif remaining[code][row]:
            performances.append(find_performance_rows(catalogue, row, np.array(list(remaining[code]))).tolist())
            remaining[code] -= Counter(performances[-1])
    return performances
