"""Planning tiles: runs of consecutive nodes, each with every entity that touches it."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.strategies.lists import Lists, corner_bits, sliced_lists
from femgpu.jit import compiled
from femgpu.kernel.layout import round_up
from femgpu.threads import in_parallel
from femgpu.topology import incidence

SLOTS_A_LOAD = 4


class Tiling(NamedTuple):
    rows: Array  # as in `Plan.rows`, tile after tile
    first: Array  # (tiles,) each tile's first row, a multiple of the warp
    sizes: Array  # (tiles,)


class Chunks(NamedTuple):
    """A tile's rows in pieces that fit its memory, and for each piece, a list for each node of the tile."""

    first: Array  # (tiles + 1,) each tile's first chunk
    bounds: Array  # (chunks, 2) first and stop row
    lists: Lists


@compiled
def _collect(
    begin: int,
    end: int,
    targets: Array,
    start: Array,
    entries: Array,
    shape: Array,
    first: Array,
    sizes: Array,
    rows: Array,
) -> None:
    """List an entity at its lowest node in the tile. With no room in `rows`, only count."""
    nodes, reversible, receivers = shape[0], shape[1], targets.shape[1]
    for tile in range(begin, end):
        low, size = tile * nodes, 0
        for node in range(low, min(low + nodes, len(start) - 1)):
            for place in range(start[node], start[node + 1]):
                entity = np.int64(np.uint32(entries[place]) // np.uint32(receivers))
                corner = entries[place] - entity * receivers
                lowest = True
                for other in range(receivers):
                    lowest &= not low <= targets[entity, other] < node + (other < corner)
                if lowest and len(rows):
                    rows[first[tile] + size] = -1 - entity if reversible and corner else 1 + entity
                size += lowest
        sizes[tile] = size


def tiling(targets: Array, count: int, nodes: int, warp: int, reversible: bool) -> Tiling:
    """A reversible edge starts at a node of the tile, so neighbouring threads load the same node."""
    tiles = -(-count // nodes)
    sizes = np.zeros(tiles, np.int64)
    given = targets, *incidence(targets, count), np.array([nodes, reversible])
    in_parallel(_collect, tiles, *given, sizes, sizes, np.zeros(0, np.int32), grain=64)
    padded = round_up(sizes, warp)
    first, rows = np.cumsum(padded) - padded, np.zeros(padded.sum(), np.int32)
    in_parallel(_collect, tiles, *given, first, sizes, rows, grain=64)
    return Tiling(rows, first, sizes)


@compiled
def _name_lists(
    begin: int,
    end: int,
    targets: Array,
    rows: Array,
    bounds: Array,
    tiles: Array,
    shape: Array,
    owners: Array,
) -> None:
    nodes, count, receivers = shape[0], shape[1], targets.shape[1]
    for chunk in range(begin, end):
        low = tiles[chunk] * nodes
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            for corner in range(receivers):
                node = targets[abs(rows[row]) - 1, corner if rows[row] > 0 else receivers - 1 - corner]
                if low <= node < min(low + nodes, count):
                    owners[row, corner] = chunk * nodes + node - low


def chunks(plan: Tiling, targets: Array, count: int, nodes: int, warp: int, capacity: int) -> Chunks:
    """Slots count from their chunk's first row; lists are padded with the row `capacity`."""
    pieces = -(-plan.sizes // capacity)
    first = np.concatenate([[0], np.cumsum(pieces)])
    tiles = np.repeat(np.arange(len(pieces)), pieces)
    starts = plan.first[tiles] + (np.arange(len(tiles)) - first[tiles]) * capacity
    bounds = np.column_stack([starts, np.minimum(starts + capacity, (plan.first + plan.sizes)[tiles])])
    owners = np.full((len(plan.rows), targets.shape[1]), -1, np.int32)
    in_parallel(
        _name_lists, len(tiles), targets, plan.rows, bounds, tiles, np.array([nodes, count]), owners, grain=64
    )
    empty, origins = capacity << corner_bits(targets.shape[1]), np.repeat(starts, nodes // warp)
    return Chunks(first, bounds, sliced_lists(owners, len(tiles) * nodes, warp, empty, SLOTS_A_LOAD, origins))
