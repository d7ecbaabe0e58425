"""Uniform refinement: every edge is halved."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CELL_TYPES, CORNERS
from femgpu.mesh.checking import make_mesh
from femgpu.mesh.limits import check_count
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.repairs import distinct

# A child's corner is the centre of these corners of its parent.
Child = tuple[tuple[int, ...], ...]


def _spelled(*children: str) -> list[Child]:
    return [tuple(tuple(map(int, word)) for word in child.split()) for child in children]


def _extruded(children: list[Child], corners: int) -> list[Child]:
    """The children of a prism over a triangle or quad."""
    halves = []
    for child in children:
        top = tuple(tuple(corner + corners for corner in centre) for centre in child)
        middle = tuple(low + high for low, high in zip(child, top, strict=True))
        halves += [child + middle, middle + top]
    return halves


_TRIANGLE = _spelled("0 01 02", "01 1 12", "02 12 2", "01 12 02")
_QUAD = _spelled("0 01 0123 03", "01 1 12 0123", "0123 12 2 23", "03 0123 23 3")
_CHILDREN = {
    "line": {"line": _spelled("0 01", "01 1")},
    "triangle": {"triangle": _TRIANGLE},
    "quad": {"quad": _QUAD},
    "hexahedron": {"hexahedron": _extruded(_QUAD, 4)},
    "wedge": {"wedge": _extruded(_TRIANGLE, 3)},
    # The four inner tets surround the diagonal from edge 01 to edge 23.
    "tetra": {
        "tetra": _spelled("0 01 02 03", "01 1 12 13", "02 12 2 23", "03 13 23 3")
        + _spelled("01 23 02 03", "01 23 03 13", "01 23 13 12", "01 23 12 02")
    },
    "pyramid": {
        "pyramid": [(*child, (corner, 4)) for corner, child in enumerate(_QUAD)]
        + _spelled("04 14 24 34 4", "04 34 24 14 0123"),
        "tetra": _spelled("01 04 14 0123", "12 14 24 0123", "23 24 34 0123", "03 34 04 0123"),
    },
}
# The turns of a tet that bring each of its three inner diagonals between edges 01 and 23.
_TURNS = np.array([[0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2]])


class _Centres:
    """Numbers new nodes after the old ones: the centres of edges, then of quads, then of hexahedra."""

    def __init__(self, mesh: Mesh) -> None:
        self._old = len(mesh.points)
        edges, quads = [], [np.empty((0, 4), np.int32)]
        for kind, nodes in mesh.cells.items():
            edges += [distinct(self._edge_keys(nodes[:, edge])) for edge in CELL_TYPES[kind].edges]
            faces = [(0, 1, 2, 3)] if kind == "quad" else CELL_TYPES[kind].faces
            quads += [nodes[:, face] for face in faces if len(face) == 4]
        self._edges = distinct(np.concatenate(edges))
        corners = np.concatenate(quads)
        self._quads, first = np.unique(self._quad_keys(corners), return_index=True)
        # The old nodes around each new one, in three arrays.
        self.parents = [
            np.column_stack(np.divmod(self._edges, self._old)),
            corners[first],
            mesh.cells.get("hexahedron", np.empty((0, 8), np.int32)),
        ]

    def _edge_keys(self, ends: Array) -> Array:
        return np.minimum(ends[:, 0], ends[:, 1]).astype(np.int64) * self._old + np.maximum(
            ends[:, 0], ends[:, 1]
        )

    def _quad_keys(self, corners: Array) -> Array:
        """The lowest edge and the one opposite, which together hold all four corners."""
        edges = np.array(
            [self._edges.searchsorted(self._edge_keys(corners[:, side])) for side in CELL_TYPES["quad"].faces]
        )
        lowest, quads = edges.argmin(axis=0), np.arange(len(corners))
        return edges[lowest, quads] * len(self._edges) + edges[lowest - 2, quads]

    def of(self, kind: str, nodes: Array, corners: frozenset[int]) -> Array:
        """The node at the centre of these corners of each row of `nodes`."""
        if len(corners) == 1:
            return nodes[:, min(corners)]
        if len(corners) == 2:
            return self._old + self._edges.searchsorted(self._edge_keys(nodes[:, sorted(corners)]))
        first = self._old + len(self._edges)
        if len(corners) == 8:
            return first + len(self._quads) + np.arange(len(nodes))
        face = next((face for face in CELL_TYPES[kind].faces if set(face) == corners), (0, 1, 2, 3))
        return first + self._quads.searchsorted(self._quad_keys(nodes[:, face]))

    def split(self, kind: str, nodes: Array) -> Iterator[tuple[str, Array]]:
        """Each type of child, with its nodes (parents, children, corners)."""
        wanted = {
            frozenset(centre)
            for children in _CHILDREN[kind].values()
            for child in children
            for centre in child
        }
        columns = {centre: column for column, centre in enumerate(wanted)}
        table = np.column_stack([self.of(kind, nodes, centre).astype(np.int32) for centre in columns])
        for name, children in _CHILDREN[kind].items():
            yield name, table[:, [[columns[frozenset(centre)] for centre in child] for child in children]]


def _turned(points: Array, tets: Array) -> Array:
    """Cutting along the shortest inner diagonal keeps tets from degenerating as refinement is repeated."""
    lengths = [
        np.square(points[tets[:, a]] + points[tets[:, b]] - points[tets[:, c]] - points[tets[:, d]]).sum(
            axis=1
        )
        for a, b, c, d in _TURNS
    ]
    return np.take_along_axis(tets, _TURNS[np.argmin(lengths, axis=0)], axis=1)


def _node_sets(mesh: Mesh, centres: _Centres) -> dict[str, Array]:
    """A new node joins a set that holds all the nodes around it. A set on the surface stays on it."""
    outside = np.zeros(len(mesh.points) + sum(map(len, centres.parents)), bool)
    for kind, faces in mesh.faces.items():
        for _, children in centres.split(kind, faces[mesh.exterior[kind]]):
            outside[children] = True
    sets = {}
    for name, nodes in mesh.node_sets.items():
        held = np.zeros(len(mesh.points), bool)
        held[nodes] = True
        held = np.concatenate([held, *(held[around].all(axis=1) for around in centres.parents)])
        on_surface = outside[nodes].all() and len(nodes) < len(mesh.points)
        sets[name] = np.flatnonzero(held & outside if on_surface else held)
    return sets


def _joined(parts: dict[str, list[Array]]) -> ByType:
    return {kind: np.concatenate(arrays) for kind, arrays in parts.items()}


def _halved(mesh: Mesh) -> Mesh:
    centres = _Centres(mesh)
    cells: dict[str, list[Array]] = defaultdict(list)
    regions: dict[str, dict[str, list[Array]]] = {name: defaultdict(list) for name in mesh.regions}
    for kind, nodes in mesh.cells.items():
        for child, children in centres.split(kind, _turned(mesh.points, nodes) if kind == "tetra" else nodes):
            rows = sum(map(len, cells[child])) + np.arange(children[:, :, 0].size).reshape(len(nodes), -1)
            cells[child].append(children.reshape(-1, CORNERS[child]))
            for name, group in mesh.regions.items():
                if kind in group:
                    regions[name][child].append(rows[group[kind]].ravel())
    boundaries = {
        name: {
            child: children.reshape(-1, CORNERS[child])
            for kind, rows in group.items()
            for child, children in centres.split(kind, mesh.faces[kind][rows])
        }
        for name, group in mesh.boundaries.items()
    }
    return make_mesh(
        np.concatenate([mesh.points, *(mesh.points[around].mean(axis=1) for around in centres.parents)]),
        _joined(cells),
        boundaries=boundaries,
        regions={name: _joined(group) for name, group in regions.items()},
        node_sets=_node_sets(mesh, centres),
        source="refined mesh",
    )


def refine(mesh: Mesh, times: int = 1) -> Mesh:
    """Halve every edge, `times` over, keeping the groups. The old nodes come first, in their order.

    A cell becomes 4 in 2-D and 8 in 3-D, but a pyramid becomes 6 pyramids and 4 tets. New nodes lie on the
    old faces, so curved boundaries get no smoother.
    """
    if times < 0:
        raise InputError(f"a mesh cannot be refined {times} times. Give zero or more.")
    count = sum(map(len, mesh.cells.values()))
    for _ in range(times):
        check_count(count := count << mesh.dimension, "cells")
    for _ in range(times):
        mesh = _halved(mesh)
    return mesh
