"""The nodes that a field lives on or a kernel walks: all of them, or a subset."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.tables import Table
from femgpu.backends import Backend
from femgpu.kernel.builder import Kernel


class Nodes:
    """All `size` nodes. Kernels write the first `count`; the rest are a halo that another rank owns."""

    def __init__(self, backend: Backend, size: int, count: int) -> None:
        self.backend, self.size, self.count = backend, size, count
        self.first_halo_node = count

    def node_of(self, k: Kernel, row: Any) -> Any:
        return row

    def row_of(self, k: Kernel, node: Any) -> Any:
        return node

    def rows_of(self, nodes: Array) -> Array:
        return nodes


class Subset(Nodes):
    """Some nodes, in ascending order. Every other node shares one more row, which holds a default."""

    def __init__(self, whole: Nodes, members: Array) -> None:
        if np.any(np.diff(members) <= 0):
            raise ValueError("A subset's nodes must ascend.")
        super().__init__(whole.backend, len(members), int(np.searchsorted(members, whole.count)))
        self.members, self._whole, self.first_halo_node = members, whole, whole.count

    @cached_property
    def _nodes(self) -> Table:
        return Table.of(self.backend, self.members)

    @cached_property
    def rows(self) -> Table:
        return Table.of(self.backend, self.rows_of(np.arange(self._whole.size)))

    def node_of(self, k: Kernel, row: Any) -> Any:
        return self._nodes.load(k, row)[0]

    def row_of(self, k: Kernel, node: Any) -> Any:
        return self.rows.load(k, node)[0]

    def rows_of(self, nodes: Array) -> Array:
        rows = np.full(self._whole.size, self.size, np.int32)
        rows[self.members] = np.arange(self.size)
        return rows[nodes]


class Site(NamedTuple):
    """A node inside a kernel, with its row in the space being walked if that is known."""

    node: Any
    space: Nodes | None = None
    row: Any = None
    turn: Any = None  # in the walk, which need not take rows in order

    def row_in(self, k: Kernel, space: Nodes) -> Any:
        return self.row if space is self.space else space.row_of(k, self.node)
