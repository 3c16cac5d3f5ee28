"""Short names for the array types that the packages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

# Two lengths or scales, always (along x, along y).
Pair = tuple[float, float]
