"""Filling triangles with NumPy alone. Matplotlib takes seconds for a million, and this compiles nothing."""

import numpy as np

from femgpu.arrays import Array, repeated

_TRIANGLES_AT_ONCE = 1 << 18


def _expand(starts: Array, stops: Array, limit: int) -> tuple[Array, Array]:
    """Each integer in [start, stop) and in [0, limit), after the index of the range that holds it."""
    first, last = (np.ceil(np.clip(each, 0, limit)).astype(np.int64) for each in (starts, stops))
    owners, within = repeated(last - first)
    return owners, first[owners] + within


def _at_row(low: Array, high: Array, rows: Array) -> Array:
    return low + (high - low) * ((rows - low[:, 1]) / (high[:, 1] - low[:, 1]))[:, None]


def _covering(vertices: Array, triangles: Array, shape: tuple[int, int]) -> Array:
    """The triangles whose boxes hold a pixel's centre; on a fine mesh most do not."""
    kept = np.ones(len(triangles), bool)
    for axis, limit in enumerate(shape[::-1]):
        a, b, c = np.ceil(np.clip(vertices[:, axis], 0, limit)).astype(np.int16)[triangles.T]
        kept &= (a != b) | (b != c)
    return np.flatnonzero(kept)


def rasterise(vertices: Array, triangles: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """The value, and the index of the nearest triangle, at each pixel; NaN and -1 where there is none.

    vertices : (n, 4) column, row, nearness and value; pixel centres are at whole columns and rows
    """
    height, width = shape
    nearest = np.full(height * width, -np.inf)
    values, shown = np.full(height * width, np.nan), np.full(height * width, -1)
    covering = _covering(vertices, triangles, shape)
    for start in range(0, len(covering), _TRIANGLES_AT_ONCE):
        chosen = covering[start : start + _TRIANGLES_AT_ONCE]
        corners = triangles[chosen]
        # Both triangles at an edge walk it upwards, so they round alike and leave no gap.
        low, middle, high = np.take_along_axis(corners, np.argsort(vertices[corners, 1], axis=1), axis=1).T
        owner, rows = _expand(vertices[low, 1], vertices[high, 1], height)
        low, middle, high = low[owner], middle[owner], high[owner]
        below = rows < vertices[middle, 1]
        one = _at_row(vertices[low], vertices[high], rows)
        other = _at_row(vertices[np.where(below, low, middle)], vertices[np.where(below, middle, high)], rows)
        span, columns = _expand(np.minimum(one[:, 0], other[:, 0]), np.maximum(one[:, 0], other[:, 0]), width)
        change = other - one
        share = (columns - one[:, 0][span]) / change[:, 0][span]
        pixels = rows[span] * width + columns
        nearness = one[:, 2][span] + share * change[:, 2][span]
        np.maximum.at(nearest, pixels, nearness)
        seen = nearness == nearest[pixels]
        values[pixels[seen]] = (one[:, 3][span] + share * change[:, 3][span])[seen]
        shown[pixels[seen]] = chosen[owner][span[seen]]
    return values.reshape(shape), shown.reshape(shape)
