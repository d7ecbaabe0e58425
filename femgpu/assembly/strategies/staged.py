"""A GPU block's copy, in shared memory, of what a loop reads at some nodes."""

from collections.abc import Callable, Sequence
from typing import Any

from femgpu.assembly.fields import Field
from femgpu.assembly.spaces import Site
from femgpu.kernel.builder import Kernel
from femgpu.kernel.layout import SharedTable

Reader = Callable[[Field], list[Any]]


class Staged:
    """Holds as many of `columns` as `most` allows. The rest, and other types of number, are read in place."""

    def __init__(self, k: Kernel, places: int, columns: Sequence[tuple[Field, int]], most: int) -> None:
        groups, wanted = [], set(columns)
        for field in dict(columns):
            for first, size in field.table.layout.groups if field.dtype == k.real else ():
                if size <= most and any((field, first + n) in wanted for n in range(size)):
                    groups.append((field, first, size))
                    most -= size
        # Wide groups come first, so that each is aligned.
        self._k, self._groups = k, sorted(groups, key=lambda group: -group[2])
        self._columns = [(field, first + n) for field, first, size in self._groups for n in range(size)]
        self.width = len(self._columns)
        self._table = SharedTable(k, places, self.width, k.real)

    def fetch(self, place: Any, node: Any) -> None:
        """Start to copy a node's numbers."""
        k, column = self._k, 0
        for field, first, size in self._groups:
            source = field.table.address(k, Site(node).row_in(k, field.space), first)
            k.copy(*self._table.address(k, place, column), *source, size)
            column += size

    def reader(self, place: Any, node: Any) -> Reader:
        """Load a place's numbers now. `node` is its node, for what is read in place."""
        k = self._k
        found = dict(zip(self._columns, self._table.load(k, place), strict=True))
        return lambda field: [found.get((field, n), x) for n, x in enumerate(field.load(k, Site(node)))]
