"""The play-ratio formula, which is the baseline for the model's accuracy and one of its features."""

import numpy as np
from numpy.typing import ArrayLike

from tasteapp.runtime.array_types import FloatArray

NEUTRAL_STARS = 3.0


def compute_play_ratio_rating(plays: ArrayLike, skips: ArrayLike) -> FloatArray:
    """`R = 3 + 4·C·Q`, with quality `Q = p/(p+s) − 0.5` and confidence `C = 1 − 1/(p+s)`."""
    listen_count = np.maximum(np.add(plays, skips, dtype=float), 1)
    return np.asarray(NEUTRAL_STARS + 4 * (1 - 1 / listen_count) * (np.asarray(plays) / listen_count - 0.5))
