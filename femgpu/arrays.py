"""The array type in annotations, and index arithmetic that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def repeated(counts: Array) -> tuple[Array, Array]:
    """Each item's number as often as its count, and which of those repeats it is."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]
