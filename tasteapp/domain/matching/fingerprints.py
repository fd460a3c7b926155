"""Comparison and clustering of audio fingerprints.

A fingerprint is a uint16 array of shape [excerpt, frame], a few hundred bytes in all. Each bit is the sign of the
change in the energy difference of two adjacent bands (after Haitsma and Kalker), which is robust to encoding,
resampling, gain and equalisation. A frame of zero is invalid and is not compared.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tasteapp.domain.matching.recordings import LENGTH_TOLERANCE_SECONDS
from tasteapp.runtime.array_types import BoolArray, FloatArray, IntArray

FRAMES_PER_EXCERPT = 100
BITS_PER_FRAME = 16
# 3.7 seconds: copies may differ in their leading silence.
MAX_SHIFT_FRAMES = 40
MIN_COMPARED_FRAMES = 30
# Bit error rates. A re-encoding gives about 0.06, a remaster 0.15 and unrelated audio 0.45.
MATCH_ERROR_THRESHOLD = 0.19
MISMATCH_ERROR_THRESHOLD = 0.25
# A copy is among the nearest embeddings of audio of the same duration, so only this many are compared.
MAX_CANDIDATES = 16


@dataclass(frozen=True)
class FingerprintTable:
    """Fingerprinted audio, sorted by `seconds`. A cluster id is the id of its first member, or 0 for none."""

    ids: IntArray
    seconds: FloatArray
    vectors: NDArray[np.float32]
    compared_mask: BoolArray
    cluster_ids: IntArray


def assign_fingerprint_clusters(
    table: FingerprintTable, load_fingerprint: Callable[[int], bytes]
) -> Iterator[tuple[int, int | None]]:
    """Yield (id, cluster id) for each row that is not in `table.compared_mask`.

    The cluster id is that of a matching row, the row's own id if it differs from all candidates, and otherwise None.
    """
    compared_mask, cluster_ids = table.compared_mask.copy(), table.cluster_ids.copy()
    squared_norms = (table.vectors**2).sum(axis=1)
    for index in np.flatnonzero(~compared_mask):
        own_id, seconds = int(table.ids[index]), table.seconds[index]
        bounds = (seconds - LENGTH_TOLERANCE_SECONDS, seconds + LENGTH_TOLERANCE_SECONDS + 1e-6)
        start, end = np.searchsorted(table.seconds, bounds)
        distances = squared_norms[start:end] - 2 * (table.vectors[start:end] @ table.vectors[index])
        compared_indices = np.flatnonzero(compared_mask[start:end])
        own_fingerprint, cluster_id = load_fingerprint(own_id), own_id
        for other_index in start + compared_indices[np.argsort(distances[compared_indices])[:MAX_CANDIDATES]]:
            is_match = compare_fingerprints(own_fingerprint, load_fingerprint(int(table.ids[other_index])))
            if is_match is not False:
                cluster_id = int(cluster_ids[other_index]) if is_match else 0
                if cluster_id:
                    break
        compared_mask[index], cluster_ids[index] = True, cluster_id
        yield own_id, cluster_id or None


def pack_fingerprint(frames: NDArray[np.uint16]) -> bytes:
    padding = max(FRAMES_PER_EXCERPT - frames.shape[1], 0)
    return np.pad(frames[:, :FRAMES_PER_EXCERPT], ((0, 0), (0, padding))).astype("<u2").tobytes()


def is_distinctive(fingerprint: bytes) -> bool:
    """False if there are too few valid frames to compare, as for silence, a steady tone or a few seconds of audio."""
    return compare_fingerprints(fingerprint, fingerprint) is True


def compare_fingerprints(fingerprint: bytes, other_fingerprint: bytes) -> bool | None:
    """Return True if every excerpt matches, False if every excerpt differs, and None if inconclusive."""
    errors = compute_bit_error_rates(fingerprint, other_fingerprint)
    if errors and max(errors) < MATCH_ERROR_THRESHOLD:
        return True
    return False if errors and min(errors) > MISMATCH_ERROR_THRESHOLD else None


def compute_bit_error_rates(fingerprint: bytes, other_fingerprint: bytes) -> list[float]:
    """Return the minimum bit error rate over all shifts, for each pair of excerpts that can be compared."""
    first, second = (
        np.frombuffer(packed, "<u2").reshape(-1, FRAMES_PER_EXCERPT) for packed in (fingerprint, other_fingerprint)
    )
    count = min(len(first), len(second))
    shifted = sliding_window_view(
        np.pad(second[:count], ((0, 0), (MAX_SHIFT_FRAMES, MAX_SHIFT_FRAMES))), FRAMES_PER_EXCERPT, axis=1
    )
    fixed = first[:count, None]
    valid_mask = (fixed != 0) & (shifted != 0)
    compared_counts = valid_mask.sum(axis=2)
    differing_counts = (np.bitwise_count(fixed ^ shifted) * valid_mask).sum(axis=2)
    error_rates = np.where(
        compared_counts >= MIN_COMPARED_FRAMES, differing_counts / (BITS_PER_FRAME * compared_counts.clip(1)), np.inf
    ).min(axis=1)
    return [float(error_rate) for error_rate in error_rates if np.isfinite(error_rate)]
