"""Planning tiles: runs of consecutive nodes, each with every entity that touches it."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.kernel.layout import padded_starts
from femgpu.threads import in_parallel
from femgpu.topology import incidence


class Tiling(NamedTuple):
    rows: Array  # as in `Plan.rows`, tile after tile
    first: Array  # (tiles,) each tile's first row, a multiple of the warp
    sizes: Array  # (tiles,)
    owners: Array  # (rows, receivers) each corner's node within the tile, or -1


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
    owners: Array,
) -> None:
    """List an entity at its lowest node in the tile. With no room in `rows`, only count."""
    nodes, reversible, receivers = shape[0], shape[1], targets.shape[1]
    for tile in range(begin, end):
        low, high, size = tile * nodes, min((tile + 1) * nodes, len(start) - 1), 0
        for node in range(low, high):
            for place in range(start[node], start[node + 1]):
                entity = np.int64(np.uint32(entries[place]) // np.uint32(receivers))
                corner = entries[place] - entity * receivers
                lowest = True
                for other in range(receivers):
                    lowest &= not low <= targets[entity, other] < node + (other < corner)
                if lowest and len(rows):
                    turned = reversible * corner
                    rows[first[tile] + size] = -1 - entity if turned else 1 + entity
                    for other in range(receivers):
                        if low <= targets[entity, other] < high:
                            owners[first[tile] + size, other ^ turned] = targets[entity, other] - low
                size += lowest
        sizes[tile] = size


def tiling(targets: Array, count: int, nodes: int, warp: int, reversible: bool) -> Tiling:
    """A reversible edge starts at a node of the tile, so neighbouring threads load the same node."""
    tiles = -(-count // nodes)
    sizes = np.zeros(tiles, np.int64)
    given = targets, *incidence(targets, count), np.array([nodes, reversible])
    in_parallel(
        _collect, tiles, *given, sizes, sizes, np.zeros(0, np.int32), np.zeros((0, 0), np.int16), grain=64
    )
    starts = padded_starts(sizes, warp)
    first, rows = starts[:-1], np.zeros(starts[-1], np.int32)
    owners = np.full((len(rows), targets.shape[1]), -1, np.int16)
    in_parallel(_collect, tiles, *given, first, sizes, rows, owners, grain=64)
    return Tiling(rows, first, sizes, owners)
