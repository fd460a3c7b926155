"""Type aliases for the arrays that pass between layers. Times are Unix seconds; a missing number is NaN."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
IndexArray = NDArray[np.integer]  # may have a narrow dtype: cast to int64 before multiplying
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]

SECONDS_PER_DAY = 86_400.0
SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY
