"""The array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
# One byte a frame, with one bit for each of a window's three slots.
type SlotSets = NDArray[np.uint8]
type Tensors = dict[str, NDArray[Any]]


def floats(values: ArrayLike) -> Floats:
    """`values` as the contiguous float32 array that the core borrows."""
    return np.require(values, np.float32, ["C", "A"])
