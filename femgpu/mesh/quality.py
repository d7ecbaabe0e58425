"""How well shaped cells are."""

import math
from collections.abc import Iterator

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.cells import CELL_TYPES, CellType
from femgpu.threads import in_parallel

# The scaled Jacobian at the corners of a cell whose edges are all equal, before it is normalised.
_IDEAL = {"triangle": 0.75**0.5, "wedge": 0.75**0.5, "tetra": 0.5**0.5, "pyramid": 0.5**0.5}


def _frames(kind: CellType) -> Iterator[tuple[int, ...]]:
    """Each corner and its neighbours in right-handed order, padded to three; not a pyramid's apex."""
    for corner in range(kind.corners):
        if kind.dimension == 2:
            yield (
                corner,
                (corner + 1) % kind.corners,
                (corner - 1) % kind.corners,
                (corner + 1) % kind.corners,
            )
            continue
        around = {other for edge in kind.edges if corner in edge for other in edge} - {corner}
        face = next(face for face in kind.faces if corner in face)
        before, after = face[face.index(corner) - 1], face[(face.index(corner) + 1) % len(face)]
        if len(around) == 3:
            yield corner, before, after, *(around - {before, after})


@compiled
def _shapes(start: int, stop: int, points: Array, cells: Array, frames: Array, out: Array) -> None:
    solid = points.shape[1] == 3
    for cell in range(start, stop):
        worst, shortest, longest = math.inf, math.inf, 0.0
        for frame in range(len(frames)):
            o, a = cells[cell, frames[frame, 0]], cells[cell, frames[frame, 1]]
            b, c = cells[cell, frames[frame, 2]], cells[cell, frames[frame, 3]]
            ax, bx, cx = points[a, 0] - points[o, 0], points[b, 0] - points[o, 0], points[c, 0] - points[o, 0]
            ay, by, cy = points[a, 1] - points[o, 1], points[b, 1] - points[o, 1], points[c, 1] - points[o, 1]
            az = bz = cz = 0.0
            if solid:
                z = points[o, 2]
                az, bz, cz = points[a, 2] - z, points[b, 2] - z, points[c, 2] - z
            la, lb = math.sqrt(ax * ax + ay * ay + az * az), math.sqrt(bx * bx + by * by + bz * bz)
            lc = math.sqrt(cx * cx + cy * cy + cz * cz)
            product = ax * by - ay * bx
            if solid:
                product = (product * cz + (ay * bz - az * by) * cx + (az * bx - ax * bz) * cy) / lc
            worst = min(worst, product / (la * lb) if la * lb * lc > 0 else 0.0)
            shortest, longest = min(shortest, min(la, min(lb, lc))), max(longest, max(la, max(lb, lc)))
        out[0, cell], out[1, cell] = worst, longest / shortest


def cell_quality(points: Array, kind: str, cells: Array) -> tuple[Array, Array]:
    """Each cell's scaled Jacobian and its longest edge over its shortest.

    The scaled Jacobian is the worst corner's: 1 in a regular cell, 0 if it is flat, negative if concave.
    """
    out = np.empty((2, len(cells)))
    in_parallel(_shapes, len(cells), points, cells, np.array(list(_frames(CELL_TYPES[kind])), np.int32), out)
    return np.minimum(out[0] / _IDEAL.get(kind, 1.0), 1.0), out[1]
