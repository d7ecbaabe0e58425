"""Planning tiles of edges for a GPU: each node's neighbours, by their places in shared memory.

A tile's own nodes take the first places, and its halo the rest. A tile whose halo or lists do not fit has
several chunks. Chunk t is tile t's first, and the further chunks of all tiles follow. A warp's part of a
chunk is a slice, whose threads' rows lie side by side in runs, a run a step. Each thread has a
column of the runs. The longest lists come first, so that a late step loads only the start of its run.
"""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array, repeated
from femgpu.assembly.strategies.lists import check_rows, sort_few
from femgpu.assembly.strategies.steps import PLACES, deal_steps, share_edges
from femgpu.jit import compiled
from femgpu.kernel.layout import padded_starts
from femgpu.threads import in_parallel
from femgpu.topology import Incidence

_TILES_A_TASK = 64


class Room(NamedTuple):
    """The most that a chunk may hold."""

    nodes: int
    halo: int
    steps: int
    warp: int


class Neighbours(NamedTuple):
    rows: Array  # as in `Plan.rows`
    words: Array  # (rows,) by thread rather than by column; see `steps`
    halos: Array  # (chunks * halo,) nodes, padded with -1
    lists: Array  # (chunks * nodes,) each thread's column + warp * its steps
    # (chunks * warps, 4) the first run; steps + PLACES * the steps that the warp takes together; the tile's
    # first further chunk; and the number of those
    slices: Array


@compiled
def _put_rarest_last(halo: Array, size: int, others: Array, local: Array) -> None:
    """The nodes that do not fit should have few edges, to different threads, since the whole tile waits."""
    keys, nodes = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for number in range(size):
        keys[number], nodes[number] = (halo[number] * 40503 & 0x3FF) * PLACES + number, halo[number]
    for node in others:
        if local[node] < size and halo[local[node]] == node:
            keys[local[node]] -= PLACES * 0x400
    sort_few(keys, size)
    for number in range(size):
        halo[number] = nodes[keys[number] % PLACES]


@compiled
def _number_places(
    begin: int, end: int, others: Array, start: Array, shape: Array, places: Array, halos: Array, sizes: Array
) -> None:
    """Give each entry its other node's place, as if all fitted. List a halo at its tile's first entry."""
    nodes, count, room = shape[0], shape[1], shape[3]
    local = np.zeros(shape[2] if end > begin else 0, np.int32)
    for tile in range(begin, end):
        low, high, size = tile * nodes, min((tile + 1) * nodes, count), 0
        halo = halos[start[low] : start[high]]
        for entry in range(start[low], start[high]):
            node = others[entry]
            if not low <= node < high and (local[node] >= size or halo[local[node]] != node):
                local[node], halo[size] = size, node
                size += 1
        if room < size <= 2 * room:
            _put_rarest_last(halo, size, others[start[low] : start[high]], local)
            sort_few(halo, room)
        else:
            sort_few(halo, size)
        for number in range(size):
            local[halo[number]] = number
        for entry in range(start[low], start[high]):
            node = others[entry]
            places[entry] = node - low if low <= node < high else nodes + local[node]
        sizes[tile] = size


@compiled
def _sort_columns(begin: int, end: int, slices: Array, rows: Array, lengths: Array, columns: Array) -> None:
    """Give each slice's lanes their columns, and move their rows there."""
    warp = lengths.shape[1]
    moved = np.zeros(warp, np.int32)
    for part in range(begin, end):
        for lane in range(warp):
            key, column = lengths[part, lane] * warp - lane, 0
            for other in range(warp):
                column += lengths[part, other] * warp - other > key
            columns[part, lane] = column
        for run in range(slices[part, 0], slices[part, 0] + slices[part, 1]):
            for lane in range(warp):
                moved[columns[part, lane]] = rows[run * warp + lane]
            for column in range(warp):
                rows[run * warp + column] = moved[column]


def neighbours(edges: Array, lists: Incidence, room: Room) -> Neighbours:
    count, warps, entries = len(lists.start) - 1, room.nodes // room.warp, lists.entries
    start, tiles = np.pad(lists.start, (0, -count % room.nodes), "edge"), -(-count // room.nodes)
    places, found = np.empty_like(entries), np.empty(len(entries) + 1, np.int32)
    shape, sizes = (
        np.array([room.nodes, count, edges.max(initial=0) + 1, room.halo]),
        np.zeros(tiles, np.int64),
    )
    others = edges.ravel()[entries ^ 1]
    in_parallel(_number_places, tiles, others, start, shape, places, found, sizes, grain=_TILES_A_TASK)

    # A turn is as much of a halo as fits. The first also has the edges within the tile.
    turns = np.maximum(-(-sizes // room.halo), 1)
    tile, turn = repeated(turns)
    steps, slices = np.empty(len(entries), np.int8), np.zeros((len(tile) * warps, 3), np.int64)
    given = start, entries, places, steps, np.column_stack([tile, turn]), np.array(room), slices
    in_parallel(share_edges, len(slices), *given, grain=warps * _TILES_A_TASK)
    runs = padded_starts(slices[:, 1], 1)
    slices[:, 0] = runs[:-1]
    check_rows(runs[-1] * room.warp)
    rows, words = np.zeros(runs[-1] * room.warp, np.int32), np.zeros(runs[-1] * room.warp, np.uint16)
    lengths, columns = np.zeros((2, len(tile), room.nodes), np.int32)
    in_parallel(deal_steps, len(slices), *given, rows, words, lengths.ravel(), grain=warps * _TILES_A_TASK)
    by_lane = lengths.reshape(-1, room.warp), columns.reshape(-1, room.warp)
    in_parallel(_sort_columns, len(slices), slices, rows, *by_lane, grain=warps * _TILES_A_TASK)

    # A chunk is as many of a turn's steps as fit.
    by_turn = slices.reshape(-1, warps, 3)
    source, piece = repeated(np.maximum(-(-by_turn[..., 1].max(axis=1) // room.steps), 1))
    order = np.argsort((turn[source] > 0) | (piece > 0), kind="stable")
    source, done = source[order], piece[order, None] * room.steps
    tile, turn, (run, longest, shared) = tile[source], turn[source], by_turn[source].transpose(2, 0, 1)
    more = np.bincount(tile[tiles:], minlength=tiles)
    counts = (longest - done).clip(0, room.steps) + PLACES * shared * (done == 0)
    further = tiles + padded_starts(more, 1)
    header = run + np.minimum(done, longest), counts, further[tile, None], more[tile, None]
    within = turn[:, None] * room.halo + np.arange(room.halo)
    halos = found.take(start[tile * room.nodes, None] + within, mode="clip")
    return Neighbours(
        rows,
        words,
        np.where(within < sizes[tile, None], halos, -1).ravel(),
        (columns[source] + room.warp * (lengths[source] - done).clip(0, room.steps)).ravel(),
        np.stack(np.broadcast_arrays(*header), axis=2).reshape(-1, 4),
    )
