"""Median-dual geometry.

A dual face is made of segments from edge midpoint to cell centre in 2-D, and of triangles of edge midpoint,
face centre and cell centre in 3-D. Centres are vertex averages.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.cells import CELL_TYPES, CellType
from femgpu.mesh.mesh import Mesh
from femgpu.threads import in_parallel
from femgpu.topology.edges import first_edges, listed_edges, merged_edges, partner_table, sorted_edges
from femgpu.topology.incidence import Incidence, incidence, indices

Vector = tuple[float, float, float]


class Dual(NamedTuple):
    edges: Array  # (edges, 2) int32, first < second, sorted
    normals: Array  # (edges, dimension) area vectors from first to second
    volumes: Array  # (nodes,)


# A facet is one cell's part of the dual face between corners a and b, as an area vector from a to b.
# Each works on differences of coordinates, so that a mesh far from the origin loses no digits.


@compiled
def _polygon_facet(x: Array, cells: Array, cell: int, a: int, b: int, _: Array) -> Vector:
    corners, i, j = cells.shape[1], cells[cell, a], cells[cell, b]
    u = v = 0.0
    for corner in range(corners):
        k = cells[cell, corner]
        u += (x[k, 0] - x[i, 0]) + (x[k, 0] - x[j, 0])
        v += (x[k, 1] - x[i, 1]) + (x[k, 1] - x[j, 1])
    scale = (0.5 if b - a == 1 or a - b == corners - 1 else -0.5) / corners
    return scale * v, -scale * u, 0.0


# For corners a and b, the corner c that makes (a, b, c, the last) a positive tetrahedron.
_THIRD = np.array([[0, 2, 3, 1], [3, 0, 0, 2], [1, 3, 0, 0], [2, 0, 1, 0]], np.uint32)


@compiled
def _tetra_facet(x: Array, cells: Array, cell: int, a: int, b: int, _: Array) -> Vector:
    i, j = np.uint32(cells[cell, a]), np.uint32(cells[cell, b])
    k, m = np.uint32(cells[cell, _THIRD[a, b]]), np.uint32(cells[cell, _THIRD[b, a]])
    u0 = (x[k, 0] - x[i, 0]) + (x[m, 0] - x[j, 0])
    u1 = (x[k, 1] - x[i, 1]) + (x[m, 1] - x[j, 1])
    u2 = (x[k, 2] - x[i, 2]) + (x[m, 2] - x[j, 2])
    v0, v1, v2 = x[m, 0] - x[k, 0], x[m, 1] - x[k, 1], x[m, 2] - x[k, 2]
    return (u1 * v2 - u2 * v1) * (1 / 24), (u2 * v0 - u0 * v2) * (1 / 24), (u0 * v1 - u1 * v0) * (1 / 24)


@compiled
def _polyhedron_facet(x: Array, cells: Array, cell: int, a: int, b: int, diagonals: Array) -> Vector:
    i = cells[cell, a]
    u0 = u1 = u2 = v0 = v1 = v2 = 0.0
    for corner in range(cells.shape[1]):
        k = cells[cell, corner]
        d0, d1, d2 = x[k, 0] - x[i, 0], x[k, 1] - x[i, 1], x[k, 2] - x[i, 2]
        u, v = diagonals[a, b, 0, corner], diagonals[a, b, 1, corner]
        u0, u1, u2 = u0 + u * d0, u1 + u * d1, u2 + u * d2
        v0, v1, v2 = v0 + v * d0, v1 + v * d1, v2 + v * d2
    return 0.5 * (u1 * v2 - u2 * v1), 0.5 * (u2 * v0 - u0 * v2), 0.5 * (u0 * v1 - u1 * v0)


@cache
def _diagonals(kind: CellType) -> Array:
    """[a, b, 0 or 1, corner]: the corners' weights in the two diagonals of the facet from a to b."""
    corner = np.eye(kind.corners)
    table = np.zeros((kind.corners, kind.corners, 2, kind.corners))
    table[:, :, 0] = 1 / kind.corners - (corner[:, None] + corner[None]) / 2
    for face in kind.faces:
        centre = corner[list(face)].mean(axis=0)
        for a, b in zip(face, face[1:] + face[:1], strict=True):
            table[a, b, 1] += centre
            table[b, a, 1] -= centre
    return table


@cache
def _facet_summer(facet: Callable[..., Vector]) -> Callable[..., None]:
    @compiled
    def sum_facets(
        low: int,
        high: int,
        x: Array,
        cells: Array,
        start: Array,
        entries: Array,
        partners: Array,
        diagonals: Array,
        edges: Array,
        first: Array,
        edge_to: Array,
        normals: Array,
    ) -> None:
        """Each node sums the edges to its higher neighbours, in the order of its cells."""
        corners = np.uint32(len(partners))
        for node in range(low, high):
            for edge in range(first[node], first[node + 1]):
                edge_to[edges[edge, 1]] = edge
            for slot in range(start[node], start[node + 1]):
                cell, a = divmod(np.uint32(entries[slot]), corners)
                for partner in range(partners.shape[1]):
                    b = np.uint32(partners[a, partner])
                    other = np.uint32(cells[cell, b])
                    if other > node:
                        area = facet(x, cells, cell, a, b, diagonals)
                        row = edge_to[other]
                        normals[row, 0] += area[0]
                        normals[row, 1] += area[1]
                        if normals.shape[1] == 3:
                            normals[row, 2] += area[2]

    return sum_facets


def _add_facets(x: Array, kind: CellType, cells: Array, lists: Incidence, first: Array, dual: Dual) -> None:
    solid = _tetra_facet if kind.name == "tetra" else _polyhedron_facet
    sum_facets = _facet_summer(_polygon_facet if kind.dimension == 2 else solid)
    tables = partner_table(kind.edges, kind.corners), _diagonals(kind)

    def add(low: int, high: int) -> None:
        edge_to = np.empty(len(x), np.uint32)
        sum_facets(low, high, x, cells, *lists, *tables, dual.edges, first, edge_to, dual.normals)

    in_parallel(add, len(x))


@compiled
def _add_volumes(x: Array, edges: Array, normals: Array, volumes: Array) -> None:
    """Cones from each node to its dual faces. Boundary facets pass through the node, and add nothing."""
    dimension = x.shape[1]
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        prism = 0.0
        for axis in range(dimension):
            prism += (x[j, axis] - x[i, axis]) * normals[edge, axis]
        volumes[i] += prism * (0.5 / dimension)
        volumes[j] += prism * (0.5 / dimension)


def _dual_of_piece(piece: Mesh, whole_numbers: Array) -> Dual:
    """Worked out with the nodes in the whole mesh's order, so that every sum has the same bits as there."""
    order = indices(np.argsort(whole_numbers))
    number = indices(np.argsort(order))
    cells = {name: number[nodes] for name, nodes in piece.cells.items()}
    dual = median_dual(replace(piece, points=piece.points[order], cells=cells, whole_numbers=None))
    edges = order[dual.edges]
    rows, turned = sorted_edges(edges)
    edges, normals = edges[rows], dual.normals[rows]
    edges[turned], normals[turned] = edges[turned, ::-1], -normals[turned]
    return Dual(edges, normals, dual.volumes[number])


def median_dual(mesh: Mesh) -> Dual:
    """The edges, their dual faces and the nodes' dual volumes. Much faster on a renumbered mesh."""
    if mesh.whole_numbers is not None:
        return _dual_of_piece(mesh, mesh.whole_numbers)
    x, count = np.ascontiguousarray(mesh.points, np.float64), len(mesh.points)
    blocks = [
        (CELL_TYPES[name], indices(cells), incidence(cells, count)) for name, cells in mesh.cells.items()
    ]
    edges = merged_edges([listed_edges(cells, lists, kind.edges) for kind, cells, lists in blocks], count)
    dual = Dual(edges, np.zeros((len(edges), mesh.dimension)), np.zeros(count))
    first = first_edges(edges, count)
    for kind, cells, lists in blocks:
        _add_facets(x, kind, cells, lists, first, dual)
    _add_volumes(x, *dual)
    return dual
