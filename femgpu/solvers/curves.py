"""Load curves: a factor that follows time, straight between its points and level beyond the ends."""

from collections.abc import Sequence

import numpy as np

from femgpu.assembly.tables import Table
from femgpu.backends import Backend
from femgpu.kernel.values import DOUBLE, INT, Value
from femgpu.pointwise import Real, maximum, where

Points = Sequence[tuple[float, float]]


class LoadCurve:
    """`curve(time)` is the factor, for a number or a symbol. With no points it is one.

    Call it where scalars are worked on (`Domain.control`, a `conclude`), which is in double precision.
    The points stay in a table that the kernel bisects, so a long curve costs little to compile or run.
    """

    def __init__(self, backend: Backend, points: Points | None) -> None:
        self._times, self._factors = np.array(points or [(0.0, 1.0)], float).T
        self._levels = (len(self._times) - 1).bit_length()
        if self._levels:
            slopes = np.append(np.diff(self._factors) / np.diff(self._times), 0.0)
            rows = np.column_stack([self._times, self._factors, slopes])
            padded = np.pad(rows, [(0, 2**self._levels - len(rows)), (0, 0)], "edge")
            self._table = Table.of(backend, padded, DOUBLE)

    @property
    def final(self) -> float:
        """The factor after the last point."""
        return float(self._factors[-1])

    def __call__(self, time: Real) -> Real:
        if not isinstance(time, Value):
            return np.interp(time, self._times, self._factors)
        if not self._levels:
            return self.final
        row = time.kernel.cast(0, INT)
        for level in reversed(range(self._levels)):
            later = row + 2**level
            row = where(self._table.load(time.kernel, later)[0] <= time, later, row)
        start, factor, slope = self._table.load(time.kernel, row)
        return factor + slope * maximum(time - start, 0.0)
