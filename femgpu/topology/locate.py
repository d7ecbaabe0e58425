"""The cell that holds a point, and the weights that interpolate there."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.mesh import Mesh
from femgpu.threads import in_parallel
from femgpu.topology.incidence import indices
from femgpu.topology.shapes import REFERENCE_CORNERS, shape_gradients, shape_values

# How far outside a cell a point may lie, over the cell's size: room for coordinates typed to a few digits.
TOLERANCE = 1e-3
_NEWTON_STEPS = 20


class Location(NamedTuple):
    """A nodal field's value at the point is `weights @ field[nodes]`."""

    cell_type: str
    cell: int
    nodes: Array  # (corners,)
    weights: Array  # (corners,) not negative, with a sum of one


def _tree(points: Array) -> tuple[Array, Array]:
    """A k-d tree of the finite points: their order, in which each range's middle splits it, and the axes."""
    order = np.flatnonzero(np.isfinite(points).all(axis=1))
    axes, ranges = np.zeros(len(order), np.int64), [(0, len(order))]
    while ranges:
        low, high = ranges.pop()
        if high - low > 1:
            middle, part = (low + high) // 2, points[order[low:high]]
            axes[middle] = np.ptp(part, axis=0).argmax()
            order[low:high] = order[low:high][part[:, axes[middle]].argsort()]
            ranges += [(low, middle), (middle + 1, high)]
    return order, axes


@compiled
def _search_boxes(
    low: int,
    high: int,
    x: Array,
    cells: Array,
    tree: Array,
    axes: Array,
    box: Array,
    stack: Array,
    out: Array,
) -> int:
    """Count the (cell, point) pairs with the point in the cell's box, and write as many as fit `out`."""
    found = 0
    for cell in range(low, high):
        margin = 0.0
        for axis in range(x.shape[1]):
            least, most = np.inf, -np.inf
            for corner in range(cells.shape[1]):
                value = x[np.uint32(cells[cell, corner]), axis]
                least, most = min(least, value), max(most, value)
            box[axis, 0], box[axis, 1] = least, most
            margin = max(margin, TOLERANCE * (most - least))
        stack[0, 0], stack[0, 1], depth = 0, len(tree), 1
        while depth:
            depth -= 1
            first, last = stack[depth, 0], stack[depth, 1]
            middle = (first + last) // 2
            axis = axes[middle]
            left, right = (
                box[axis, 0] - margin <= tree[middle, axis],
                tree[middle, axis] <= box[axis, 1] + margin,
            )
            if left and first < middle:
                stack[depth, 0], stack[depth, 1], depth = first, middle, depth + 1
            if right and middle + 1 < last:
                stack[depth, 0], stack[depth, 1], depth = middle + 1, last, depth + 1
            if left and right:
                inside = True
                for axis in range(x.shape[1]):
                    inside &= box[axis, 0] - margin <= tree[middle, axis] <= box[axis, 1] + margin
                if inside and found < len(out):
                    out[found, 0], out[found, 1] = cell, middle
                found += inside
    return found


def _candidates(x: Array, cells: Array, tree: Array, axes: Array) -> Array:
    """(pairs, 2): a cell, and a point of the tree in its bounding box; sorted by cell."""
    pieces = {}

    def search(low: int, high: int, room: int) -> None:
        box, stack, out = np.empty((3, 2)), np.empty((64, 2), np.int64), np.empty((room, 2), np.int64)
        found = _search_boxes(low, high, x, cells, tree, axes, box, stack, out)
        pieces[low, high] = out[:found]
        if found > room:
            search(low, high, found)

    in_parallel(search, len(cells), 64 * len(tree))
    return np.concatenate([pieces[key] for key in sorted(pieces)])


def _weights(cell_type: str, corners: Array) -> Array:
    """Invert each cell's map at the origin by Newton's method. `corners` is (cells, corners, dimension)."""
    at = np.tile(REFERENCE_CORNERS[cell_type].mean(axis=0), (len(corners), 1))
    moving = np.arange(len(corners))
    for _ in range(_NEWTON_STEPS):
        x, here = corners[moving].transpose(0, 2, 1), at[moving]
        miss = x @ shape_values(cell_type, here)[..., None]
        # Outside its cell a map may be singular, hence the pseudo-inverse and the bounds.
        step = (np.linalg.pinv(x @ shape_gradients(cell_type, here)) @ miss)[..., 0]
        at[moving] = np.clip(here - step, -1.5, 1.5)
        moving = moving[abs(at[moving] - here).max(axis=1) > 1e-10]
        if not len(moving):
            break
    weights = shape_values(cell_type, at).clip(min=0)
    return weights / weights.sum(axis=1, keepdims=True)


def locate(mesh: Mesh, points: Array) -> list[Location | None]:
    """Where each of `points` (p, dimension) lies, or None if it is outside the mesh."""
    points = np.asarray(points, np.float64).reshape(len(points), mesh.dimension)
    found: list[Location | None] = [None] * len(points)
    order, axes = _tree(points)
    if not len(order):
        return found
    x, best = np.ascontiguousarray(mesh.points, np.float64), np.full(len(points), np.inf)
    for name, cells in mesh.cells.items():
        rows, places = _candidates(x, indices(cells), points[order], axes).T
        which = order[places]
        corners = x[cells[rows]] - points[which, None]
        weights = _weights(name, corners)
        gaps = np.linalg.norm((weights[..., None] * corners).sum(axis=1), axis=1)
        for pair in np.flatnonzero(gaps <= TOLERANCE * np.ptp(corners, axis=1).max(axis=1)):
            if gaps[pair] < best[which[pair]]:
                best[which[pair]] = gaps[pair]
                found[which[pair]] = Location(name, int(rows[pair]), cells[rows[pair]], weights[pair])
    return found
