"""Planning how a GPU block works through its tile: in chunks of rows that fit its shared memory.

A chunk's nodes are copied to shared memory, so its rows name them by small local numbers. Each corner whose
node is in the tile has a slot there for its contribution, and the slots of one node form a run.
"""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.strategies.banks import BANKS, order_rows
from femgpu.assembly.strategies.lists import sort_few
from femgpu.assembly.strategies.tiling import Tiling
from femgpu.jit import compiled
from femgpu.kernel.layout import padded_starts
from femgpu.threads import in_parallel

NO_SLOT = 0xFFFF
_TILES_A_TASK = 16


class Room(NamedTuple):
    """The most that a chunk may hold."""

    rows: int
    nodes: int
    slots: int


class Chunks(NamedTuple):
    rows: Array  # as in `Plan.rows`; each chunk starts at a whole warp
    first: Array  # (tiles + 1,) each tile's first chunk
    bounds: Array  # (chunks, 6) first and stop: of its rows, its nodes and its runs
    corners: Array  # (rows, arity + receivers) local nodes, then slots
    nodes: Array  # each chunk's, ascending
    runs: Array  # (runs, 4) the node within the tile, and its first and stop slot; longest first


@compiled
def _cut(
    begin: int, end: int, nodes: Array, owners: Array, first: Array, sizes: Array, room: Array, counts: Array
) -> None:
    """Put each chunk's numbers of rows, nodes and runs at its first row of `counts`."""
    node_seen, run_seen = np.zeros(room[3] if end > begin else 0, np.int32), np.zeros(room[4], np.int32)
    chunk = 0
    for tile in range(begin, end):
        row, stop = first[tile], first[tile] + sizes[tile]
        while row < stop:
            start, held, runs, slots = row, 0, 0, 0
            chunk += 1
            while row < min(stop, start + room[0]):
                if held + nodes.shape[1] > room[1] or slots + runs + 2 * owners.shape[1] > room[2]:
                    break
                for corner in range(nodes.shape[1]):
                    held += node_seen[nodes[row, corner]] != chunk
                    node_seen[nodes[row, corner]] = chunk
                for corner in range(owners.shape[1]):
                    if owners[row, corner] >= 0:
                        slots += 1
                        runs += run_seen[owners[row, corner]] != chunk
                        run_seen[owners[row, corner]] = chunk
                row += 1
            counts[start, 0], counts[start, 1], counts[start, 2] = row - start, held, runs


@compiled
def _number_nodes(
    begin: int,
    end: int,
    nodes: Array,
    owners: Array,
    sources: Array,
    bounds: Array,
    size: int,
    held: Array,
    corners: Array,
) -> None:
    """List each chunk's nodes, and fill `corners` with their local numbers and, for now, the owners."""
    local, arity = np.zeros(size if end > begin else 0, np.int32), nodes.shape[1]
    for chunk in range(begin, end):
        mine, count = held[bounds[chunk, 2] : bounds[chunk, 3]], 0
        shift = sources[chunk] - bounds[chunk, 0]
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            for corner in range(arity):
                node = nodes[row + shift, corner]
                if local[node] >= count or mine[local[node]] != node:
                    local[node], mine[count] = count, node
                    count += 1
        sort_few(mine, count)
        for number in range(count):
            local[mine[number]] = number
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            for corner in range(arity):
                corners[row, corner] = local[nodes[row + shift, corner]]
            for corner in range(owners.shape[1]):
                corners[row, arity + corner] = owners[row + shift, corner] & NO_SLOT


@compiled
def _deal_slots(
    begin: int, end: int, bounds: Array, arity: int, room: Array, corners: Array, runs: Array
) -> None:
    """Replace the owners in `corners` by slots, such that neighbouring threads use different banks."""
    size, width = room[4], corners.shape[1]
    length, ranking, upcoming = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    free, taken = np.zeros(room[2], np.int32), np.zeros(width, np.int32)
    for chunk in range(begin, end):
        count, offset = 0, 0
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            for corner in range(arity, width):
                if corners[row, corner] != NO_SLOT:
                    length[corners[row, corner]] += 1
        for node in range(size):
            if length[node]:
                ranking[count] = (room[2] - length[node]) * size + node
                count += 1
        sort_few(ranking, count)
        for rank in range(count):
            node, run = ranking[rank] % size, bounds[chunk, 4] + rank
            runs[run, 0], runs[run, 1], runs[run, 2] = node, offset, offset + length[node]
            upcoming[node] = offset
            offset += length[node] | 1  # runs that start an odd distance apart are read without conflicts
        for slot in range(offset):
            free[slot] = slot
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            for corner in range(arity, width):
                taken[corner] *= row % BANKS != 0
                node = corners[row, corner]
                if node != NO_SLOT:
                    here = best = upcoming[node]
                    for place in range(here, here + min(length[node], BANKS)):
                        if not taken[corner] >> (free[place] % BANKS) & 1:
                            best = place
                            break
                    corners[row, corner], free[best] = free[best], free[here]
                    taken[corner] |= 1 << (corners[row, corner] % BANKS)
                    upcoming[node] += 1
                    length[node] -= 1


def _ranges(sizes: Array, multiple: int) -> Array:
    firsts = padded_starts(sizes, multiple)[:-1]
    return np.column_stack([firsts, firsts + sizes])


def chunks(tiles: Tiling, nodes: Array, room: Room, tile_nodes: int, warp: int) -> Chunks:
    """`nodes` are those of the tiles' rows."""
    size, arity, owners = int(nodes.max(initial=0)) + 1, nodes.shape[1], tiles.owners
    limits, counts = np.array([*room, size, tile_nodes]), np.zeros((len(nodes), 3), np.int32)
    in_parallel(
        _cut, len(tiles.sizes), nodes, owners, tiles.first, tiles.sizes, limits, counts, grain=_TILES_A_TASK
    )
    sources = np.flatnonzero(counts[:, 0])
    bounds = np.hstack(
        [_ranges(each, multiple) for each, multiple in zip(counts[sources].T, (warp, 1, 1), strict=True)]
    )
    _, row_count, _, node_count, _, run_count = bounds.max(axis=0, initial=0)
    corners = np.zeros((row_count, arity + owners.shape[1]), np.uint16)
    held, runs, rows = (
        np.zeros(node_count, np.int32),
        np.zeros((run_count, 4), np.uint16),
        np.zeros(row_count, np.int32),
    )
    for source, (start, stop) in zip(sources.tolist(), bounds[:, :2].tolist(), strict=True):
        rows[start:stop] = tiles.rows[source : source + stop - start]
    for step, *arguments in (
        (_number_nodes, nodes, owners, sources, bounds, size, held, corners),
        (order_rows, bounds, arity, corners, rows),
        (_deal_slots, bounds, arity, limits, corners, runs),
    ):
        in_parallel(step, len(bounds), *arguments, grain=4 * _TILES_A_TASK)
    first = np.append(np.searchsorted(sources, tiles.first), len(sources))
    return Chunks(rows, first, bounds, corners, held, runs)
