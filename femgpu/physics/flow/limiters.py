"""Slope limiters.

Each gives the factor on one variable's gradient from two pairs, (upward, downward): `room`, the largest
differences to a neighbour, and `reach`, the largest changes that the gradient gives at an edge's midpoint.
"""

from femgpu.pointwise import Real, minimum, reciprocal, where

_SMOOTH = 0.05**3  # the square of the change that is too small to be limited


def limiter_venkatakrishnan(room: tuple[Real, Real], reach: tuple[Real, Real]) -> Real:
    """Venkatakrishnan (1995), J. Comput. Phys. 118, 120."""
    factors = []
    for space, change in zip(room, reach, strict=True):
        common = space * (space + change) + _SMOOTH
        factors.append((common + space * change) * reciprocal(common + 2 * change * change))
    return minimum(*factors)


def limiter_barth_jespersen(room: tuple[Real, Real], reach: tuple[Real, Real]) -> Real:
    """Barth and Jespersen (1989), AIAA paper 89-0366."""
    pairs = zip(room, reach, strict=True)
    return minimum(*(where(abs(change) > abs(space), space / change, 1.0) for space, change in pairs))


LIMITERS = {
    "venkatakrishnan": limiter_venkatakrishnan,
    "barth-jespersen": limiter_barth_jespersen,
    "none": None,
}
