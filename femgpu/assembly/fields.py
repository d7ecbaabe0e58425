"""Data on nodes, and single numbers, that stay on the device."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.spaces import Nodes, Site, Subset
from femgpu.assembly.tables import Table
from femgpu.backends import Backend
from femgpu.kernel.builder import Kernel
from femgpu.kernel.target import Buffer
from femgpu.kernel.values import DOUBLE, INT


class Field:
    """An array of one shape at each node of a space. On a subset, other nodes read `default`."""

    halo_is_current = False  # whether the rows that other ranks own are as they have them

    def __init__(
        self,
        space: Nodes,
        shape: tuple[int, ...],
        dtype: Any,
        default: Any = 0,
        borrowed: Buffer | None = None,
    ) -> None:
        self.space, self.shape, self.dtype, self._default = space, shape, np.dtype(dtype), default
        self.table = Table(space.backend, space.size + isinstance(space, Subset), shape, dtype, borrowed)
        if np.any(default):
            self.write(default)

    def write(self, values: Any) -> None:
        self.halo_is_current = False
        values = np.broadcast_to(values, (self.space.size, *self.shape))
        if isinstance(self.space, Subset):
            values = np.concatenate([values, np.broadcast_to(self._default, (1, *self.shape))])
        self.table.write(values)

    def read(self) -> Array:
        return self.table.read()[: self.space.size]

    def table_at(self, space: Nodes) -> Table | None:
        """What a load at a row of this space reads at that row, if anything."""
        if space is self.space:
            return self.table
        return self.space.rows if isinstance(self.space, Subset) and not isinstance(space, Subset) else None

    def load(self, k: Kernel, site: Site) -> list[Any]:
        return self.table.load(k, site.row_in(k, self.space))

    def store(self, k: Kernel, site: Site, values: list[Any]) -> None:
        row = site.row_in(k, self.space)
        everywhere = self.space is site.space or not isinstance(self.space, Subset)
        with k.when(everywhere or row < k.number(self.space.size)):
            self.table.store(k, row, values)


class Scalar:
    """A number or small array in double precision. Loops and maps see it in their own precision."""

    dtype = DOUBLE

    def __init__(self, owner: "Scalars", offset: int, shape: tuple[int, ...]) -> None:
        self.owner, self.offset, self.shape = owner, offset, shape

    def exact(self, k: Kernel) -> list[Any]:
        return [k.load(k.pointer(self.owner.buffer), self.offset + n)[0] for n in range(prod(self.shape))]

    def load(self, k: Kernel, site: Site | None) -> list[Any]:
        return [k.cast(value, k.real) for value in self.exact(k)]

    def store(self, k: Kernel, site: None, values: list[Any]) -> None:
        for n, value in enumerate(values):
            k.store(k.pointer(self.owner.buffer), self.offset + n, [value])


class Scalars(Mapping[str, Scalar]):
    """Named scalars in one buffer, so that one copy brings them all back."""

    def __init__(self, backend: Backend, initial: Mapping[str, Any]) -> None:
        self._backend, self._members, size = backend, {}, 0
        for name, value in initial.items():
            self._members[name] = Scalar(self, size, np.shape(value))
            size += np.size(value)
        self.buffer = backend.allocate(size, DOUBLE)
        self.write(**initial)

    def __getitem__(self, name: str) -> Scalar:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def unpacked(self, flat: Array) -> dict[str, Array]:
        return {name: flat[s.offset : s.offset + prod(s.shape)].reshape(s.shape) for name, s in self.items()}

    def read(self) -> dict[str, Array]:
        return self.unpacked(self._backend.fetch([(self.buffer, self.buffer.size)])[0])

    def write(self, **values: Any) -> None:
        (flat,) = self._backend.fetch([(self.buffer, self.buffer.size)])
        for name, value in values.items():
            self.unpacked(flat)[name][...] = value
        self._backend.fill(self.buffer, lambda out: np.copyto(out, flat))


class Log:
    """A ring of the last `capacity` steps' records: one a step, or one for each node of a subset."""

    dtype = DOUBLE

    def __init__(
        self,
        backend: Backend,
        step: Scalar,
        capacity: int,
        shape: tuple[int, ...],
        subset: Subset | None = None,
    ) -> None:
        self.shape, self._step, self._capacity, self._subset = shape, step, capacity, subset
        self._records = subset.size if subset else 1
        self._table = Table(backend, capacity * self._records, shape, DOUBLE)
        self.buffer = self._table.buffer

    def store(self, k: Kernel, site: Site | None, values: list[Any]) -> None:
        row = k.cast(self._step.exact(k)[0], INT) % self._capacity
        if self._subset and site:
            row = row * k.number(self._records) + site.row_in(k, self._subset)
        self._table.store(k, row, values)

    def unpacked(self, flat: Array) -> Array:
        """(capacity, records, *shape); what was stored while the step was s is at s % capacity."""
        return self._table.unpacked(flat).reshape(self._capacity, self._records, *self.shape)
