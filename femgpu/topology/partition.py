"""Sharing a mesh among ranks: who owns each node, and the piece of the mesh that each rank needs."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.topology.edges import unique_edges
from femgpu.topology.incidence import Incidence, incidence, indices

_GRAINS_A_PART = 4096  # at least: enough for an even share and a smooth cut
_LARGEST_GRAIN = 64
_NODE_COST = 4  # beside one for each of its edges


def partition(mesh: Mesh, parts: int, compact: bool = True) -> Array:
    """(nodes,) int32: each node's part, by METIS. Parts have even work and few edges between them.

    compact : consecutive nodes lie close together. METIS then sees them in grains, as a far smaller graph.
    """
    import pymetis
    from scipy.sparse import coo_array

    count = len(mesh.points)
    if count < parts:
        raise InputError(f"The mesh has {count} nodes, too few for {parts} ranks. Start fewer ranks.")
    shift = min(max(count // (parts * _GRAINS_A_PART), 1), _LARGEST_GRAIN if compact else 1).bit_length() - 1
    grain_of, ends = np.arange(count, dtype=np.int32) >> shift, unique_edges(mesh) >> shift
    work = _NODE_COST * np.bincount(grain_of)
    for side in ends.T:
        work += np.bincount(side, minlength=len(work))
    ends = ends[ends[:, 0] != ends[:, 1]]
    upper = coo_array((np.ones(len(ends), np.int32), tuple(ends.T)), shape=(len(work), len(work))).tocsr()
    graph = upper + upper.T
    starts, others, weights = (
        each.astype(pymetis.zero_copy_dtype()) for each in (graph.indptr, graph.indices, graph.data)
    )
    adjacency = pymetis.CSRAdjacency(starts, others)
    _, found = pymetis.part_graph(parts, adjacency, vweights=work, eweights=weights, recursive=True)
    if len(np.unique(found)) < parts:  # as METIS may leave a part of a tiny mesh
        return indices(np.arange(count) * parts // count)
    return indices(found)[grain_of]


class Piece(NamedTuple):
    """A part's `owned` nodes, then a halo sorted by owner, and every cell and face at an owned node."""

    mesh: Mesh
    owned: int
    halo_owners: Array  # (halo,)
    halo_places: Array  # (halo,) the owners' own numbers for those nodes


def _touching(lists: Incidence, part: int, corners: int) -> Array:
    rows = lists.entries[lists.start[part] : lists.start[part + 1]] // corners
    return rows[np.diff(rows, prepend=-1) > 0]


def _within(members: Array, chosen: Array) -> Array:
    """The places in the ascending array `chosen` of those members that it holds."""
    if len(chosen):
        members = members[(chosen[0] <= members) & (members <= chosen[-1])]
    places = np.searchsorted(chosen, members)
    return indices(places[chosen[places] == members] if len(chosen) else ())


def _groups_within(groups: dict[str, ByType], chosen: ByType) -> dict[str, ByType]:
    return {
        name: {kind: _within(rows, chosen[kind]) for kind, rows in group.items()}
        for name, group in groups.items()
    }


class Cutter:
    """Cuts pieces one at a time. Cells and faces keep their order, and so sums over them keep their bits.

    tile : nodes that a block takes. Whole tiles that touch no other part come first in a piece, unbroken,
        so that they stay compact and can be worked on while the halo is on its way.
    """

    def __init__(self, mesh: Mesh, owners: Array, parts: int, tile: int) -> None:
        self._mesh, self._owners = mesh, owners
        self._cells, self._faces, at_cut = {}, {}, np.zeros(len(owners) + -len(owners) % tile, bool)
        for kind, nodes in mesh.cells.items():
            corners = owners[nodes]
            at_cut[nodes[(corners != corners[:, :1]).any(axis=1)]] = True
            self._cells[kind] = self._rows_by_part(corners, parts)
        for kind, nodes in mesh.faces.items():
            self._faces[kind] = self._rows_by_part(owners[nodes], parts)
        tiles = np.pad(owners, (0, -len(owners) % tile), constant_values=-1).reshape(-1, tile)
        broken = at_cut.reshape(-1, tile).any(axis=1) | (tiles != tiles[:, :1]).any(axis=1)
        start, order = incidence((2 * owners + broken.repeat(tile)[: len(owners)])[:, None], 2 * parts)
        self._owned = np.split(order, start[2:-1:2])
        self._places = np.empty_like(owners)
        self._places[order] = np.arange(len(order)) - start[2 * owners[order]]
        self._numbers = np.empty_like(owners)

    @staticmethod
    def _rows_by_part(corners: Array, parts: int) -> list[Array]:
        lists = incidence(corners, parts)
        return [_touching(lists, part, corners.shape[1]) for part in range(parts)]

    def cell_rows(self, part: int) -> ByType:
        return {kind: rows[part] for kind, rows in self._cells.items()}

    def piece(self, part: int) -> Piece:
        mesh, owned, cell_rows = self._mesh, self._owned[part], self.cell_rows(part)
        face_rows = {kind: rows[part] for kind, rows in self._faces.items()}
        cells = {kind: mesh.cells[kind][rows] for kind, rows in cell_rows.items()}
        halo = np.unique(np.concatenate([each[self._owners[each] != part] for each in cells.values()]))
        halo = halo[np.argsort(self._owners[halo], kind="stable")]
        nodes = np.concatenate([owned, halo])
        self._numbers[nodes] = np.arange(len(nodes))
        ascending = np.sort(nodes)
        piece = Mesh(
            points=mesh.points[nodes],
            cells={kind: self._numbers[each] for kind, each in cells.items()},
            faces={kind: self._numbers[mesh.faces[kind][rows]] for kind, rows in face_rows.items()},
            exterior={kind: mesh.exterior[kind][rows] for kind, rows in face_rows.items()},
            boundaries=_groups_within(mesh.boundaries, face_rows),
            regions=_groups_within(mesh.regions, cell_rows),
            node_sets={
                name: np.sort(self._numbers[ascending[_within(members, ascending)]])
                for name, members in mesh.node_sets.items()
            },
            node_ids=mesh.node_ids[nodes],
            cell_ids={kind: mesh.cell_ids[kind][rows] for kind, rows in cell_rows.items()},
            whole_numbers=nodes,
        )
        return Piece(piece, len(owned), self._owners[halo], self._places[halo])
