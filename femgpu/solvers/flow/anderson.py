"""Anderson's acceleration: the next state is the mix of the last few whose corrections cancel best."""

import numpy as np

from femgpu.arrays import Array

DEPTH = 8  # steps, after which the history starts afresh
_RIDGE = 1e-6  # corrections are kept in single precision, so smaller differences between them mean nothing


def bordered(gram: Array, dots: Array, square: float) -> Array:
    """The corrections' products with each other, once a new one with these products has joined them."""
    count = len(gram)
    grown = np.empty((count + 1, count + 1))
    grown[:-1, :-1], grown[-1, :-1], grown[:-1, -1], grown[-1, -1] = gram, dots[:count], dots[:count], square
    return grown


def weights(gram: Array) -> tuple[Array, Array]:
    """(DEPTH,) each: the weights, in the next move, of the corrections and of the moves made between them."""
    count, per_size = len(gram), 1 / np.sqrt(gram.diagonal())
    cosines = gram * per_size * per_size[:, None] + _RIDGE * np.eye(count)
    shares = np.linalg.solve(cosines, per_size) * per_size
    of_corrections = np.zeros(DEPTH)
    of_corrections[:count] = shares / shares.sum()
    return of_corrections, -np.cumsum(of_corrections)
