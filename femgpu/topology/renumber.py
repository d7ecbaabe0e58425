"""Renumbering, so that neighbours in the mesh lie near each other in memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.threads import in_parallel
from femgpu.topology.curve import curve_order
from femgpu.topology.edges import neighbours, unique_edges
from femgpu.topology.incidence import incidence, indices


class Renumbered(NamedTuple):
    """New node i is old node `node_order[i]`, and likewise for cells. Faces keep their rows."""

    mesh: Mesh
    node_order: Array
    cell_order: ByType


def _reverse_cuthill_mckee(mesh: Mesh) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    count = len(mesh.points)
    start, others = neighbours(unique_edges(mesh), count)
    graph = csr_array((np.ones(len(others), np.int8), others, start), shape=(count, count))
    return reverse_cuthill_mckee(graph, symmetric_mode=True)


_ORDERS: dict[str, Callable[[Mesh], Array]] = {
    "curve": curve_order,
    "rcm": _reverse_cuthill_mckee,
    "none": lambda mesh: np.arange(len(mesh.points)),
    "random": lambda mesh: np.random.default_rng(0).permutation(len(mesh.points)),
}
ORDERINGS = tuple(_ORDERS)


def node_order(mesh: Mesh, ordering: str = "curve") -> Array:
    """(nodes,) int32: the old number of each new node."""
    if ordering not in _ORDERS:
        raise InputError(f"There is no ordering {ordering!r}. Use one of: {', '.join(ORDERINGS)}.")
    return indices(_ORDERS[ordering](mesh))


def _take(values: Array, rows: Array) -> Array:
    """`values[rows]`, on all threads."""
    out = np.empty((len(rows), *values.shape[1:]), values.dtype)
    in_parallel(lambda low, high: values.take(rows[low:high], 0, out[low:high], "clip"), len(rows))
    return out


def _inverse(order: Array) -> Array:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order), dtype=order.dtype)
    return inverse


@compiled
def _relabel(low: int, high: int, cells: Array, number: Array, relabelled: Array, lowest: Array) -> None:
    for cell in range(low, high):
        least = len(number)
        for corner in range(cells.shape[1]):
            node = number[cells[cell, corner]]
            relabelled[cell, corner] = node
            least = node if node < least else least
        lowest[cell] = least


def _sorted_cells(cells: Array, number: Array) -> tuple[Array, Array]:
    """The cells with new node numbers, sorted by their lowest node, and their old rows."""
    relabelled, lowest = np.empty(cells.shape, np.int32), np.empty(len(cells), np.int32)
    in_parallel(_relabel, len(cells), indices(cells), number, relabelled, lowest)
    order = incidence(lowest[:, None], len(number)).entries
    return _take(relabelled, order), order


def _moved_regions(regions: dict[str, ByType], cell_order: ByType) -> dict[str, ByType]:
    inverses: ByType = {}

    def move(name: str, rows: Array) -> Array:
        if len(rows) == len(cell_order[name]):
            return np.arange(len(rows), dtype=np.int32)
        if name not in inverses:
            inverses[name] = _inverse(cell_order[name])
        return np.sort(_take(inverses[name], rows))

    return {group: {name: move(name, rows) for name, rows in part.items()} for group, part in regions.items()}


def renumber(mesh: Mesh, ordering: str = "curve") -> Renumbered:
    """Reorder the nodes, and sort the cells by their lowest new node. "none" leaves both as they are."""
    order = node_order(mesh, ordering)
    if ordering == "none":
        rows = {name: np.arange(len(cells), dtype=np.int32) for name, cells in mesh.cells.items()}
        return Renumbered(mesh, order, rows)
    number = _inverse(order)
    cells, cell_order = {}, {}
    for name, old in mesh.cells.items():
        cells[name], cell_order[name] = _sorted_cells(old, number)
    moved = replace(
        mesh,
        points=_take(mesh.points, order),
        cells=cells,
        faces={name: number[nodes] for name, nodes in mesh.faces.items()},
        regions=_moved_regions(mesh.regions, cell_order),
        node_sets={name: np.sort(number[nodes]) for name, nodes in mesh.node_sets.items()},
        node_ids=_take(mesh.node_ids, order),
        cell_ids={name: _take(ids, cell_order[name]) for name, ids in mesh.cell_ids.items()},
    )
    return Renumbered(moved, order, cell_order)
