"""A space-filling curve by recursive bisection, on which every aligned run of 2^k nodes is a compact patch.

Each run is halved by a plane. Of a few candidates, the plane is the one that the run's nodes lie furthest
from, in local mesh spacings, so graded and stretched meshes are cut as evenly spaced ones would be.
"""

import math
from itertools import product

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.mesh import Mesh
from femgpu.threads import in_parallel
from femgpu.topology.incidence import indices

_SHORTEST_RUN = 4
_CELLS_A_SPACING = 4  # cells that a node's spacing is averaged over, at least
_FEWEST_SAMPLES, _MOST_SAMPLES = 256, 2048  # nodes that a long run's planes are judged by
_SHORTEST_SEARCHED = 128  # shorter runs are too many to try the diagonals on
_OFF_AXIS_HANDICAP = 1.2  # on a lattice, an oblique cut leaves ragged halves
_TILT = 1e-7 * np.array([1, 0.37, 0.11])  # parts a layer of nodes along a line, not at random


@compiled
def _add_spacings(x: Array, cells: Array, seen: Array, spacings: Array) -> None:
    """Average each node's cells' second moments S: along a unit u, the spacing is about sqrt(u S u).

    A row of `spacings` holds S as xx, yy, zz, xy, xz, yz.
    """
    corners = cells.shape[1]
    for cell in range(len(cells)):
        wanted = False
        for corner in range(corners):
            wanted |= seen[cells[cell, corner]] < _CELLS_A_SPACING
        if not wanted:
            continue
        xx = yy = zz = xy = xz = yz = 0.0
        for a in range(corners):
            for b in range(a):
                i, j = cells[cell, a], cells[cell, b]
                u, v, w = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], x[i, 2] - x[j, 2]
                xx, yy, zz, xy, xz, yz = (
                    xx + u * u,
                    yy + v * v,
                    zz + w * w,
                    xy + u * v,
                    xz + u * w,
                    yz + v * w,
                )
        moments, pairs = (xx, yy, zz, xy, xz, yz), corners * (corners - 1) // 2
        for corner in range(corners):
            node = cells[cell, corner]
            seen[node] += seen[node] < 255
            share = 1 / seen[node]
            for k in range(6):
                spacings[node, k] += (moments[k] / pairs - spacings[node, k]) * share


@compiled
def _select(keys: Array, ids: Array, low: int, high: int, rank: int) -> None:
    """Permute low..high so that the keys before `rank` are the lowest. Ids break ties."""
    while high - low > 1:
        high -= 1
        pick = low + ((high * 40503 + low * 7919) * 25173 & 0xFFFF) * (high - low) // 0x10000
        pivot, pivot_id = keys[pick], ids[pick]
        keys[pick], ids[pick] = keys[high], ids[high]
        below = low
        for place in range(low, high):
            # Always swapped and only sometimes kept, since a branch here is unpredictable.
            i, j = np.uint64(place), np.uint64(below)
            key, node = keys[i], ids[i]
            keys[i], ids[i] = keys[j], ids[j]
            keys[j], ids[j] = key, node
            below += (key < pivot) | ((key == pivot) & (node < pivot_id))
        keys[high], ids[high] = keys[below], ids[below]
        keys[below], ids[below] = pivot, pivot_id
        if below == rank:
            return
        low, high = (below + 1, high + 1) if below < rank else (low, below)


@compiled
def _longest_direction(sample: Array, count: int, out: Array) -> None:
    """The u that makes the sample's spread largest against u S u, by power iteration on adj(S) spread."""
    a = b = c = d = e = f = cx = cy = cz = 0.0
    for i in range(count):
        weight = 1 / (sample[3, i] + sample[4, i] + sample[5, i])
        a, b, c = a + weight * sample[3, i], b + weight * sample[4, i], c + weight * sample[5, i]
        d, e, f = d + weight * sample[6, i], e + weight * sample[7, i], f + weight * sample[8, i]
        cx, cy, cz = cx + sample[0, i], cy + sample[1, i], cz + sample[2, i]
    c = c if c > 0 else 1.0  # a plane mesh
    a, b, c, d, e, f = (
        b * c - f * f,
        a * c - e * e,
        a * b - d * d,
        e * f - d * c,
        d * f - e * b,
        d * e - a * f,
    )
    xx = yy = zz = xy = xz = yz = 0.0
    for i in range(count):
        x, y, z = sample[0, i] - cx / count, sample[1, i] - cy / count, sample[2, i] - cz / count
        weight = 1 / (x * x + y * y + z * z + sample[3, i] + sample[4, i] + sample[5, i])
        u, v, w = weight * x, weight * y, weight * z
        xx, yy, zz, xy, xz, yz = xx + u * x, yy + v * y, zz + w * z, xy + u * y, xz + u * z, yz + v * z
    u, v, w = 0.8, 0.5, 0.3
    for _ in range(6):
        u, v, w = xx * u + xy * v + xz * w, xy * u + yy * v + yz * w, xz * u + yz * v + zz * w
        u, v, w = a * u + d * v + e * w, d * u + b * v + f * w, e * u + f * v + c * w
        scale = 1 / math.sqrt(u * u + v * v + w * w)
        u, v, w = u * scale, v * scale, w * scale
    out[0], out[1], out[2] = u, v, w


@compiled
def _best_direction(
    sample: Array, count: int, share: float, directions: Array, keys: Array, ids: Array
) -> int:
    """The direction whose cut, with `share` of the sample before it, has the fewest nodes near it."""
    best, furthest, rank = 0, 0.0, int(share * count)
    for choice in range(len(directions)):
        u, v, w = directions[choice, 0], directions[choice, 1], directions[choice, 2]
        for i in range(count):
            keys[i], ids[i] = u * sample[0, i] + v * sample[1, i] + w * sample[2, i], i
        _select(keys, ids, 0 * count, count, rank)  # a literal 0 would compile a second copy
        cut, nearness = keys[rank], 0.0
        for i in range(count):
            square = u * u * sample[3, i] + v * v * sample[4, i] + w * w * sample[5, i]
            square += 2 * (u * v * sample[6, i] + u * w * sample[7, i] + v * w * sample[8, i])
            gap = u * sample[0, i] + v * sample[1, i] + w * sample[2, i] - cut
            nearness += square / (square + gap * gap)
        distance = (count / nearness - 1) / directions[choice, 3]
        if distance > furthest:
            best, furthest = choice, distance
    return best


@compiled
def _choose_planes(
    first: int,
    last: int,
    size: int,
    x: Array,
    spacings: Array,
    order: Array,
    directions: Array,
    scratch: tuple[Array, ...],
    normals: Array,
) -> None:
    """Set each run's normal, from a sample whose rows are x, y, z and the six entries of S."""
    sample, keys, ids = scratch
    for run in range(first, last):
        low = run * size
        length = min(size, len(order) - low)
        count = min(length, sample.shape[1])
        stride = length / count
        # A sparse sample has its own, wider spacing; with the mesh's, too few would lie near any cut.
        widening = math.sqrt(stride)
        for i in range(count):
            # An even stride could land on one line of a structured mesh.
            node = order[low + int((i + (i * 40503 & 0xFFFF) / 0x10000) * stride)]
            for k in range(3):
                sample[k, i] = x[node, k]
            for k in range(6):
                sample[3 + k, i] = widening * spacings[node, k]
        _longest_direction(sample, count, directions[-1])
        best = _best_direction(sample, count, size / 2 / length, directions, keys, ids)
        for k in range(3):
            normals[run, k] = directions[best, k] + _TILT[k]


@compiled
def _halve(first: int, last: int, size: int, x: Array, normals: Array, keys: Array, order: Array) -> None:
    """Put first in each run the size / 2 nodes that lie furthest back along its normal."""
    for run in range(first, last):
        low, high = run * size, min((run + 1) * size, len(order))
        u, v, w = normals[run, 0], normals[run, 1], normals[run, 2]
        end = low
        for place in range(low, high):
            node = order[place]
            keys[place] = u * x[node, 0] + v * x[node, 1] + w * x[node, 2]
        if 8 * (high - low) < 5 * size:
            # The last run may leave so few nodes that a slab of them would be one thin layer: take a ball.
            for place in range(low, high):
                end = place if keys[place] > keys[end] else end
            for place in range(low, high):
                i, j = order[place], order[end]
                u, v, w = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], x[i, 2] - x[j, 2]
                keys[place] = -(u * u + v * v + w * w)
        _select(keys, order, low, high, low + size // 2)


def _directions(dimension: int, size: int) -> Array:
    """Rows of a normal and its handicap. The last row is left for each run's own direction."""
    steps = [step for step in product((1, 0, -1), repeat=3) if step > (0, 0, 0) and not any(step[dimension:])]
    axes = [(*step, 1) for step in steps if step.count(0) == 2]
    diagonals = [step for step in steps if step.count(0) < 2 and size >= _SHORTEST_SEARCHED]
    return np.array(axes + [(*step, _OFF_AXIS_HANDICAP) for step in [*diagonals, (0, 0, 0)]])


def curve_order(mesh: Mesh) -> Array:
    """(nodes,) int32: the nodes in the order of the curve."""
    count = len(mesh.points)
    x = np.zeros((count, 3))
    x[:, : mesh.dimension] = mesh.points - mesh.points[:1]
    spacings, seen = np.zeros((count, 6)), np.zeros(count, np.uint8)
    for cells in mesh.cells.values():
        _add_spacings(x, indices(cells), seen, spacings)
    order, keys = np.arange(count, dtype=np.int32), np.empty(count)
    normals = np.empty((count // _SHORTEST_RUN + 1, 3))

    def bisect(first: int, last: int, size: int) -> None:
        samples = min(_MOST_SAMPLES, max(_FEWEST_SAMPLES, size // 8))
        scratch = np.empty((9, samples)), np.empty(samples), np.empty(samples, np.int32)
        _choose_planes(
            first, last, size, x, spacings, order, _directions(mesh.dimension, size), scratch, normals
        )
        _halve(first, last, size, x, normals, keys, order)

    size = 1 << (count - 1).bit_length()
    while size > _SHORTEST_RUN:
        in_parallel(bisect, (count + size // 2 - 1) // size, size, grain=max(1, 8192 // size))
        size //= 2
    return order
