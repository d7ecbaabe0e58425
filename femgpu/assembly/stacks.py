"""Several vectors on the nodes, of which kernels pick by scalars, so that one launch serves for all."""

from collections.abc import Callable
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.fields import Field, Scalar
from femgpu.assembly.spaces import Nodes, Site
from femgpu.assembly.tables import Table
from femgpu.kernel.builder import Kernel
from femgpu.kernel.layout import ROW_PADDING, round_up
from femgpu.kernel.values import INT, SINGLE
from femgpu.pointwise import maximum, minimum


def _whole(k: Kernel, scalar: Scalar) -> Any:
    return k.cast(scalar.exact(k)[0], INT)


class _View(Field):
    """Stands in a map's data where a node field would."""

    def __init__(self, stack: "Stack", shape: tuple[int, ...], load: Callable[[Kernel, Site], list[Any]]):
        self.space, self.table, self.shape, self.dtype = stack.space, stack.table, shape, SINGLE
        self._stack, self._load = stack, load

    def load(self, k: Kernel, site: Site) -> list[Any]:
        return self._load(k, site)

    def store(self, k: Kernel, site: Site, values: list[Any]) -> None:
        self.table.store(k, self._stack.row(k, site, _whole(k, self._stack.slot)), values)


class Stack:
    """`depth` vectors in single precision. A view reads the first `used`, and writes the one at `slot`."""

    def __init__(self, space: Nodes, depth: int, width: int, slot: Scalar, used: Scalar) -> None:
        self.space, self.slot, self._used, self._shape = space, slot, used, (depth, width)
        self._stride = round_up(space.size, ROW_PADDING)
        self.table = Table(space.backend, depth * self._stride, (width,), SINGLE)

    def row(self, k: Kernel, site: Site, slot: Any) -> Any:
        return site.row + slot * k.number(self._stride)

    def vectors(self) -> Field:
        """Reads (depth, width). The last vector in use is repeated, since it is in the cache already."""

        def load(k: Kernel, site: Site) -> list[Any]:
            last = maximum(_whole(k, self._used) - 1, 0)
            rows = (self.row(k, site, minimum(last, slot)) for slot in range(self._shape[0]))
            return [value for row in rows for value in self.table.load(k, row, fresh=True)]

        return _View(self, self._shape, load)

    def combination(self, weights: Scalar) -> Field:
        """Reads (width,): the sum of the vectors times these weights."""

        def load(k: Kernel, site: Site) -> list[Any]:
            total = k.variables([0] * self._shape[1], k.real)
            with k.loop(0, _whole(k, self._used)) as slot:
                weight = k.cast(k.load(k.pointer(weights.owner.buffer), slot + weights.offset)[0], k.real)
                vector = self.table.load(k, self.row(k, site, slot), fresh=True)
                total.set([a + weight * b for a, b in zip(total.get(), vector, strict=True)])
            return total.get()

        return _View(self, self._shape[1:], load)

    def read(self, count: int) -> Array:
        """The first vectors, (nodes, count, width)."""
        every = self.table.read().reshape(-1, self._stride, self._shape[1])
        return every[:count, : self.space.size].swapaxes(0, 1)

    def write(self, vectors: Array) -> None:
        """The reverse of `read`."""
        every = np.zeros((self._shape[0], self._stride, self._shape[1]), SINGLE)
        every[: vectors.shape[1], : self.space.size] = vectors.swapaxes(0, 1)
        self.table.write(every.reshape(-1, self._shape[1]))
