"""Deterministic circle packing. Points are complex numbers.

The largest circles are placed by front-chain packing, and the rest on concentric rings around them. Unit circles are
placed on Vogel's spiral: position n = spacing · √(n + ½) · exp(i · n · golden angle).
"""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from tasteapp.runtime.array_types import FloatArray, IntArray

Points = NDArray[np.complex128]

_MAX_FRONT_CHAIN_CIRCLES = 400  # the rest are small and similar; rings pack them as densely and much faster
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SPIRAL_SPACING = 1.3  # the closest points are 1.55 spacings apart, which must exceed a unit circle's diameter
_FIRST_RING_FRACTION = 0.8  # of `cluster_radius`; the first rings fill the gaps in the cluster's boundary
_OVERLAP_TOLERANCE = 1e-6


def pack_circles(radii: FloatArray, aspect: float = 1.0) -> tuple[Points, float]:
    """Return the centres for `radii`, sorted descending, and the enclosing radius. `aspect` > 1 widens the cluster."""
    if not len(radii):
        return np.empty(0, complex), 0.0
    chain_radii = radii[:_MAX_FRONT_CHAIN_CIRCLES]
    centres = np.array(
        _pack_front_chain(chain_radii.tolist(), aspect if len(radii) <= _MAX_FRONT_CHAIN_CIRCLES else 1.0), complex
    )
    centres -= _estimate_enclosing_centre(centres, chain_radii)
    rings, packed_count = [centres], len(chain_radii)
    cluster_radius = float((np.abs(centres) + chain_radii).max())
    ring_radius = cluster_radius * _FIRST_RING_FRACTION if packed_count < len(radii) else cluster_radius
    while packed_count < len(radii):
        radius = float(radii[packed_count])
        ring_capacity = int(math.pi / math.asin(radius / (ring_radius + radius)))
        ring = (ring_radius + radius) * np.exp(
            1j * (np.arange(ring_capacity) * (2 * math.pi / ring_capacity) + packed_count * _GOLDEN_ANGLE)
        )
        if ring_radius < cluster_radius:
            ring = ring[(np.abs(ring[:, None] - centres) >= chain_radii + radius).all(axis=1)]
        remaining_count = len(radii) - packed_count
        rings.append(
            ring if remaining_count >= len(ring) else ring[np.arange(remaining_count) * len(ring) // remaining_count]
        )
        ring_radius, packed_count = ring_radius + 2 * radius, packed_count + len(rings[-1])
    return np.concatenate(rings), max(ring_radius, cluster_radius)


def compute_spiral_positions(indices: IntArray) -> Points:
    """Return the centres of the unit circles at `indices` on Vogel's spiral."""
    positions: Points = _SPIRAL_SPACING * np.sqrt(indices + 0.5) * np.exp(1j * _GOLDEN_ANGLE * indices)
    return positions


def compute_spiral_radius(counts: IntArray) -> FloatArray:
    """Return the radius that encloses the first `counts` unit circles of the spiral."""
    radius: FloatArray = _SPIRAL_SPACING * np.sqrt(counts - 0.5) + 1
    return radius


def _pack_front_chain(radii: list[float], aspect: float) -> list[complex]:
    """Front-chain packing (Wang, Wang, Dai and Wang, 2006): each circle is tangent to two on the boundary chain."""
    centres = [complex(-radii[1]), complex(radii[0])] if len(radii) > 1 else [0j]
    front_chain = list(range(len(centres)))
    distances = [0.0] * len(centres)
    for radius in radii[2:]:
        nearest = front_chain.index(min(front_chain, key=distances.__getitem__))
        # Rotate the chain so that the new circle goes between its last and first entries.
        front_chain = front_chain[nearest + 1 :] + front_chain[: nearest + 1]
        while True:
            before, after = front_chain[-1], front_chain[0]
            candidate = _find_tangent_centre(
                centres[before], radii[before] + radius, centres[after], radii[after] + radius
            )
            collisions = [
                index
                for index, other in enumerate(front_chain)
                if abs(centres[other] - candidate) < radii[other] + radius - _OVERLAP_TOLERANCE
                and other not in (before, after)
            ]
            if not collisions:
                break
            # Drop the shorter chain segment between the candidate and a colliding circle, and retry.
            ahead, behind = front_chain[: collisions[0]], front_chain[collisions[-1] + 1 :]
            shorter_ahead = sum(radii[other] for other in ahead) <= sum(radii[other] for other in behind)
            front_chain = front_chain[collisions[0] :] if shorter_ahead else front_chain[: collisions[-1] + 1]
        front_chain.append(len(centres))
        centres.append(candidate)
        distances.append(math.hypot(candidate.real / aspect, candidate.imag))
    return centres


def _find_tangent_centre(
    first_centre: complex, first_distance: float, second_centre: complex, second_distance: float
) -> complex:
    separation = abs(second_centre - first_centre)
    cosine = (first_distance**2 + separation**2 - second_distance**2) / (2 * first_distance * separation)
    angle = -math.acos(max(-1.0, min(1.0, cosine)))
    return first_centre + (second_centre - first_centre) / separation * cmath.rect(first_distance, angle)


def _estimate_enclosing_centre(centres: Points, radii: FloatArray) -> complex:
    """Approximate the minimum enclosing circle: step from the bounding box's centre toward the farthest circle."""
    centre = complex(
        *(((axis - radii).min() + (axis + radii).max()) / 2 for axis in (centres.real, centres.imag)),
    )
    for step in range(8, 24) if len(radii) > 2 else ():
        offsets = centres - centre
        centre += complex(offsets[np.argmax(np.abs(offsets) + radii)]) / step
    return centre
