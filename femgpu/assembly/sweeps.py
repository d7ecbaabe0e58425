"""Gauss-Seidel sweeps: loops that write the very field that they gather, one color of nodes at a time."""

from typing import Any

import numpy as np

from femgpu.arrays import Array, repeated
from femgpu.assembly.domain import Domain
from femgpu.assembly.entities import Entities, EntityField
from femgpu.assembly.fields import Field
from femgpu.assembly.finishing import at_node, write
from femgpu.assembly.loop import Data, Function, Loop
from femgpu.assembly.spaces import Nodes, Site
from femgpu.assembly.strategies.gather import Gather
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import ROW_PADDING, padded_starts
from femgpu.pointwise import minimum
from femgpu.topology import color_nodes

_SORTED_TOGETHER = 2048  # nodes; sorting more by their number of edges would scatter a warp over the mesh
_BLOCKS_A_SPAN = 2  # a color is a small launch, which smaller blocks spread over more cores


class _ByColor(Nodes):
    """The owned nodes, color after color. Each color starts at a whole warp."""

    def __init__(self, whole: Nodes, edges: Array) -> None:
        colors = color_nodes(edges, whole.count).astype(np.int64)
        degrees = np.bincount(edges.ravel(), minlength=whole.size)[: whole.count]
        order = np.lexsort((degrees, np.arange(whole.count) // _SORTED_TOGETHER, colors))
        sizes = np.bincount(colors, minlength=1)
        starts = padded_starts(sizes, ROW_PADDING)
        firsts, size = starts[:-1], int(starts[-1])
        self.ranges = list(zip(firsts.tolist(), (firsts + sizes).tolist(), strict=True))
        super().__init__(whole.backend, size, size)
        color, within = repeated(sizes)
        rows = firsts[color] + within
        self._rows, nodes = np.full(whole.size, self.size, np.int32), np.zeros(self.size, np.int32)
        self._rows[order], nodes[rows] = rows, order
        self._nodes = Table.of(self.backend, nodes)

    def node_of(self, k: Kernel, row: Any) -> Any:
        return self._nodes.load(k, row)[0]

    def row_of(self, k: Kernel, node: Any) -> Any:
        raise TypeError("A field of a sweep is seen by the finish of its sweeps alone.")

    def rows_of(self, nodes: Array) -> Array:
        return self._rows[nodes]


class Sweeps(Gather):
    """Loops over `links`: the edges, then the edges reversed. Only a link's first node gets a contribution.

    No edge joins two nodes of one color. So, unlike that of any other loop, a sweep's finish may write a
    field that its function reads: a node sees new values at earlier colors and old ones at later colors,
    whichever thread gets there first. A halo is refreshed once a sweep.
    """

    def __init__(self, domain: Domain, edges: Array) -> None:
        self._domain, self._space = domain, _ByColor(domain.nodes, edges)
        self.links = Entities(np.concatenate([edges, edges[:, ::-1]]), self._space, False, 1)
        super().__init__(self.links)
        self.colors = len(self._space.ranges)

    def link_zeros(self, shape: tuple[int, ...], dtype: Any) -> EntityField:
        """Data for each link, with no copy on the host."""
        field = self.links.field(np.broadcast_to(0.0, (self.links.count, *shape)), dtype=dtype)
        field.tables[self] = Table(self.backend, len(self.rows), shape, dtype)
        return field

    def node_zeros(self, shape: tuple[int, ...], dtype: Any) -> Field:
        """Data for each node, in the order of the sweep, that only a sweep's finish uses."""
        return Field(self._space, shape, dtype)

    def sweep(self, function: Function, finish: Function, data: Data, real: Any = None) -> list[Launch]:
        """A launch for each color, in the precision `real`."""
        work = Work(Loop(self.links, function, data))
        span = max(self.target.span // _BLOCKS_A_SPAN, self.target.threads)
        with self._domain.kernel(work.name, real=real) as k:
            bounds = k.number(0), k.number(0)
            first = bounds[0] + k.block * span
            with k.spread(first, minimum(first + span, bounds[1])) as row:
                site = Site(self._space.node_of(k, row), self._space, row, row)
                results = at_node(finish, k, site, self._totals(work, k, site), data)
                write(k, site, results, data)
        launches = [
            k.launch(-((a - b) // span), dict(zip(bounds, (a, b), strict=True)))
            for a, b in self._space.ranges
        ]
        # Ranks may differ in their number of colors, and must not in their number of exchanges.
        launches[0].gathers = [item for item in work.reads.values() if isinstance(item, Field)]
        launches[-1].writes = [data[name] for name in results if data[name].space is self._domain.nodes]
        return launches
