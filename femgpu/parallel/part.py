"""A rank's part of the mesh. The reading rank alone holds the whole, and knows where each row belongs."""

from collections.abc import Callable, Mapping
from math import lcm
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.backends import Backend
from femgpu.mesh import Mesh
from femgpu.parallel.domain import SharedDomain
from femgpu.parallel.messages import Halo
from femgpu.parallel.ranks import Ranks
from femgpu.solvers.part import Item, Part
from femgpu.topology import renumber
from femgpu.topology.partition import Cutter, Piece, partition


class SharedPart(Part):
    """`mesh` is None on the ranks that do not read."""

    def __init__(
        self, ranks: Ranks, mesh: Mesh | None, backend: Backend, strategy: str, ordering: str
    ) -> None:
        self._ranks = ranks
        self._rows_by_rank: dict[int, dict[str | None, Array]] = {}
        make: Any = None
        if mesh is not None:
            self._whole = mesh
            make = self._cutting(ordering, lcm(backend.target.tile_nodes, backend.target.span))
        piece, file_nodes = ranks.deal(make)
        self._rows = {None: file_nodes}
        self.mesh, self.owned = piece.mesh, piece.owned
        self.node_count = int(self.sum(self.owned))
        self.halo = Halo(ranks, piece, backend)
        self.domain = SharedDomain(self.halo, piece.mesh.whole_numbers, strategy)

    def _cutting(self, ordering: str, tile: int) -> Callable[[int], tuple[Piece, Array]]:
        mesh, nodes, cells = renumber(self._whole, ordering)
        parts = self._ranks.size
        cutter = Cutter(mesh, partition(mesh, parts, compact=ordering == "curve"), parts, tile)

        def cut(rank: int) -> tuple[Piece, Array]:
            piece = cutter.piece(rank)
            rows = self._rows_by_rank[rank] = {None: nodes[piece.mesh.whole_numbers]}
            rows |= {kind: cells[kind][each] for kind, each in cutter.cell_rows(rank).items()}
            return piece, rows[None]

        return cut

    def of_each(self, item: Item) -> list[Item]:
        return self._ranks.of_each(item)

    def of_whole(self, function: Callable[[Mesh], Item]) -> Item:
        return self._ranks.of_reader(function(self._whole) if self._ranks.reads else None)

    def with_halo(self, values: Array) -> Array:
        return self.halo.completed(values)

    def from_file_order(self, values: Array, cell_type: str | None = None) -> Array:
        return self._ranks.deal(lambda rank: values[self._rows_by_rank[rank][cell_type]])

    def in_file_order(self, values: Array, cell_type: str | None = None) -> Array:
        mine = slice(self.owned) if cell_type is None else self.owns(self.mesh.cells[cell_type][:, 0])
        shares = self._ranks.collect((mine, values[mine]))
        ordered = np.empty((sum(len(share) for _, share in shares), *values.shape[1:]), values.dtype)
        for rank, (theirs, share) in enumerate(shares):
            ordered[self._rows_by_rank[rank][cell_type][theirs]] = share
        return ordered

    def joined(self, table: Mapping[str, Array]) -> dict[str, Array]:
        shares = self._ranks.collect(dict(table))
        return {
            name: np.concatenate([column[:0], *(share[name] for share in shares)])
            for name, column in table.items()
        }
