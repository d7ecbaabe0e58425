"""Unique edges, found node by node with no global sort."""

from collections.abc import Iterable, Sequence

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.cells import CELL_TYPES
from femgpu.mesh.mesh import Mesh
from femgpu.threads import in_parallel
from femgpu.topology.incidence import Incidence, incidence, indices

Pairs = Sequence[Sequence[int]] | Array


def partner_table(pairs: Pairs, corners: int) -> Array:
    """(corners, most partners): the corners paired with each corner, padded with the corner itself."""
    partners = [sorted({a + b - corner for a, b in pairs if corner in (a, b)}) for corner in range(corners)]
    width = max(map(len, partners))
    return indices([row + [corner] * (width - len(row)) for corner, row in enumerate(partners)])


@compiled
def _find_edges(
    low: int, high: int, cells: Array, start: Array, entries: Array, partners: Array, seen: Array, out: Array
) -> int:
    """Write the edges from nodes low..high to higher nodes into `out`, and count them."""
    corners = np.uint32(len(partners))
    found = 0
    for node in range(low, high):
        first = found
        for slot in range(start[node], start[node + 1]):
            cell, corner = divmod(np.uint32(entries[slot]), corners)
            for partner in range(partners.shape[1]):
                # Always stored and only sometimes kept, since a branch here is unpredictable.
                other = np.uint32(cells[cell, np.uint32(partners[corner, partner])])
                out[found, 1] = other
                found += (other > node) & (seen[other] <= node)
                seen[other] = node + 1
        # Shell's sort: insertion on the usual short list, and not quadratic at a hub.
        gap = found - first
        while gap > 1:
            gap = gap // 3 | 1 if gap > 24 else 1
            for edge in range(first + gap, found):
                second, place = out[edge, 1], edge
                while place - gap >= first and out[place - gap, 1] > second:
                    out[place, 1] = out[place - gap, 1]
                    place -= gap
                out[place, 1] = second
        for edge in range(first, found):
            out[edge, 0] = node
    return found


def listed_edges(cells: Array, lists: Incidence, pairs: Pairs) -> Array:
    """The sorted edges of one array of cells, given its node-to-cell lists."""
    count = len(lists.start) - 1
    cells, partners = indices(cells), partner_table(pairs, cells.shape[1])
    pieces = {}

    def find(low: int, high: int) -> None:
        # An upper bound; the pages that stay unwritten take no memory.
        out = np.empty(((lists.start[high] - lists.start[low]) * partners.shape[1] + 1, 2), np.int32)
        found = _find_edges(low, high, cells, *lists, partners, np.zeros(count, np.int32), out)
        pieces[low, high] = out[:found]

    in_parallel(find, count)
    return np.concatenate([pieces[key] for key in sorted(pieces)])


def merged_edges(parts: Sequence[Array], node_count: int) -> Array:
    """The sorted union of sorted edge arrays."""
    if len(parts) == 1:
        return parts[0]
    together = np.concatenate([np.empty((0, 2), np.int32), *parts])
    return listed_edges(together, incidence(together, node_count), [(0, 1)])


def edges_of(cell_arrays: Iterable[Array], local_pairs: Iterable[Pairs], node_count: int) -> Array:
    """(edges, 2) int32, first < second, sorted. `local_pairs` has one list of corner pairs an array."""
    parts = [
        listed_edges(cells, incidence(cells, node_count), pairs)
        for cells, pairs in zip(cell_arrays, local_pairs, strict=True)
    ]
    return merged_edges(parts, node_count)


def unique_edges(mesh: Mesh) -> Array:
    """(edges, 2) int32, first < second, sorted."""
    return edges_of(mesh.cells.values(), [CELL_TYPES[name].edges for name in mesh.cells], len(mesh.points))


def sorted_edges(edges: Array) -> tuple[Array, Array]:
    """The rows that sort edges given either way round, and which of those rows must then be turned."""
    first, second = edges.T.astype(np.int64)
    rows = np.argsort(np.minimum(first, second) << 32 | np.maximum(first, second), kind="stable")
    return rows, (first > second)[rows]


def whole_order(mesh: Mesh, edges: Array) -> Array | slice:
    """The rows that put a piece's edges in the whole mesh's order, so that sums over them keep their bits."""
    return slice(None) if mesh.whole_numbers is None else sorted_edges(mesh.whole_numbers[edges])[0]


def first_edges(edges: Array, node_count: int) -> Array:
    """(node_count + 1,): where the sorted edges that start at each node begin."""
    return np.searchsorted(edges[:, 0], np.arange(node_count + 1, dtype=edges.dtype))


@compiled
def _search_edges(
    low: int, high: int, edges: Array, first: Array, nodes: Array, pairs: Array, out: Array
) -> None:
    for entity in range(low, high):
        for pair in range(len(pairs)):
            a, b = nodes[entity, pairs[pair, 0]], nodes[entity, pairs[pair, 1]]
            if a > b:
                a, b = b, a
            edge, left = first[a], first[a + 1] - first[a]
            while left > 1:
                half = left >> 1
                edge += half * (edges[edge + half, 1] <= b)
                left -= half
            out[entity, pair] = edge if left == 1 and edges[edge, 1] == b else -1


def edge_numbers(
    edges: Array, node_count: int, nodes: Array, local_pairs: Pairs, first: Array | None = None
) -> Array:
    """(entities, pairs) int32: the row of the sorted `edges` that joins each pair of corners, or -1.

    first : what `first_edges` gives, for a caller that asks many times
    """
    out = np.empty((len(nodes), len(local_pairs)), np.int32)
    first = first_edges(edges, node_count) if first is None else first
    in_parallel(_search_edges, len(nodes), indices(edges), first, indices(nodes), indices(local_pairs), out)
    return out


def neighbours(edges: Array, node_count: int) -> Incidence:
    """Each node's neighbours; they ascend if the edges are sorted."""
    start, entries = incidence(edges, node_count)
    ends = indices(edges).ravel()

    def cross(low: int, high: int) -> None:
        entries[low:high] = ends.take(entries[low:high] ^ 1)

    in_parallel(cross, len(entries))
    return Incidence(start, entries)
