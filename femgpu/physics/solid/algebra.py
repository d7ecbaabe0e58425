"""Small tensors, written to take few operations. Entries are numbers or symbols."""

from collections.abc import Callable
from typing import Any

import numpy as np

from femgpu.kernel.values import SINGLE, Value
from femgpu.pointwise import Real, Vector, rsqrt

Tensor = Any  # (3, 3)
IDENTITY = np.eye(3, dtype=int)
# The order of a symmetric tensor's six numbers, which is ParaView's: xx, yy, zz, xy, yz, xz.
_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2))


def _narrowed(value: Real, dtype: Any = None) -> Real:
    return value.kernel.cast(value, dtype or value.kernel.real) if isinstance(value, Value) else value


# Numbers that are kept in double precision, rounded to the kernel's.
narrowed = np.frompyfunc(_narrowed, 1, 1)


def squared(values: Vector) -> Real:
    """The sum of the squares."""
    return np.ravel(values) @ np.ravel(values)


def cross(a: Vector, b: Vector) -> Vector:
    return np.array([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def cofactors(rows: Vector) -> Vector:
    """The derivative of the determinant of two or three rows by each row."""
    if len(rows) == 2:
        return np.array([[rows[1][1], -rows[1][0]], [-rows[0][1], rows[0][0]]])
    return np.array([cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1])])


def packed(tensor: Tensor, count: int = 6) -> Vector:
    """A symmetric tensor's numbers. In plane strain the first four are all there is."""
    return np.array([tensor[pair] for pair in _PAIRS[:count]], object)


def unpacked(numbers: Vector) -> Tensor:
    tensor = np.zeros((3, 3), object)
    for (i, j), number in zip(_PAIRS, numbers, strict=False):
        tensor[i, j] = tensor[j, i] = number
    return tensor


def symmetric(entry: Callable[[int, int], Real]) -> Tensor:
    """A tensor known to be symmetric, of which only half is worked out."""
    return unpacked([entry(i, j) for i, j in _PAIRS])


def mean_of(tensor: Tensor) -> Real:
    return np.trace(tensor) * (1 / 3)


def deviator(tensor: Tensor) -> Tensor:
    return tensor - mean_of(tensor) * IDENTITY


def second_invariant(tensor: Tensor) -> Real:
    """Half the sum of the squares of a symmetric tensor."""
    numbers = packed(tensor)
    return 0.5 * squared(numbers[:3]) + squared(numbers[3:])


def inverse_cbrt(x: Real) -> Real:
    """x^(-1/3), or NaN unless x > 0: exact to rounding from 0.2 to 5, and to 1e-8 from 0.001 to 1000.

    The libraries' cube roots branch and do not vectorise. Square roots in single precision give a
    guess, which one step of fourth order refines.
    """
    eighth = rsqrt(rsqrt(rsqrt(_narrowed(x, SINGLE))))
    excess = rsqrt(eighth) - 1
    root = _narrowed(eighth * eighth * eighth * (1 + excess * (2 / 3 - excess * (1 / 9))))
    error = 1 - x * root * (root * root)
    return root + root * error * (1 / 3 + error * (2 / 9 + error * (14 / 81)))
