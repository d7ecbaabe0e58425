"""Sizes and shapes of cells."""

import math

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.cells import CELL_TYPES
from femgpu.threads import in_parallel

_EPSILON = float(np.finfo(np.float64).eps)


@compiled
def _measure(start: int, stop: int, points: Array, cells: Array, faces: Array, out: Array) -> None:
    """The divergence theorem over each cell's faces, about its first corner."""
    solid = points.shape[1] == 3
    for cell in range(start, stop):
        first = cells[cell, 0]
        x, y, z = points[first, 0], points[first, 1], points[first, 2] if solid else 0.0
        total = surface = reach = 0.0
        for face in range(len(faces)):
            a, b = cells[cell, faces[face, 0]], cells[cell, faces[face, 1]]
            ax, ay, bx, by = points[a, 0] - x, points[a, 1] - y, points[b, 0] - x, points[b, 1] - y
            if solid:
                c, d = cells[cell, faces[face, 2]], cells[cell, faces[face, 3]]
                cx, cy, dx, dy = points[c, 0] - x, points[c, 1] - y, points[d, 0] - x, points[d, 1] - y
                az, bz, cz, dz = points[a, 2] - z, points[b, 2] - z, points[c, 2] - z, points[d, 2] - z
                nx = (cy - ay) * (dz - bz) - (cz - az) * (dy - by)
                ny = (cz - az) * (dx - bx) - (cx - ax) * (dz - bz)
                nz = (cx - ax) * (dy - by) - (cy - ay) * (dx - bx)
                total += nx * (ax + bx + cx + dx) + ny * (ay + by + cy + dy) + nz * (az + bz + cz + dz)
                surface += abs(nx) + abs(ny) + abs(nz)
                reach += bx * bx + by * by + bz * bz
            else:
                total += ax * by - ay * bx
                surface += abs(bx - ax) + abs(by - ay)
                reach += bx * bx + by * by
        total /= 24 if solid else 2
        # What rounding the coordinates, and then the products above, can make of a flat cell.
        noise = (abs(x) + abs(y) + abs(z)) * surface + reach * (math.sqrt(reach) / 8 if solid else 1.0)
        out[cell] = total if abs(total) > _EPSILON * noise else 0.0


def cell_measures(points: Array, kind: str, cells: Array) -> Array:
    """Signed areas or volumes (cells,); exactly zero where a cell is flat to within rounding.

    A warped quad face counts as the bilinear surface through its corners.
    """
    faces = np.array([(face * 2)[:4] for face in CELL_TYPES[kind].faces], np.int32)
    out = np.empty(len(cells))
    in_parallel(_measure, len(cells), points, cells, faces, out)
    return out
