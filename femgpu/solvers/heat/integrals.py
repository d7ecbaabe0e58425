"""Integrals of linear shape functions over cells and faces, by Gauss rules."""

from itertools import product

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.physics.heat.conduction import corner_pairs
from femgpu.threads import in_parallel
from femgpu.topology.incidence import indices
from femgpu.topology.shapes import shape_gradients, shape_values

_TWO = -(3**-0.5), 3**-0.5
_THREE = (1 / 6, 1 / 6), (2 / 3, 1 / 6), (1 / 6, 2 / 3)
_DEPTHS = [(1 + each) / 2 for each in _TWO]  # below a pyramid's apex

# Each point's reference coordinates, then its weight.
_RULES: dict[str, list[tuple[float, ...]]] = {
    "triangle": [(1 / 3, 1 / 3, 1 / 2)],
    "quad": [(*at, 1.0) for at in product(_TWO, repeat=2)],
    "tetra": [(1 / 4, 1 / 4, 1 / 4, 1 / 6)],
    "hexahedron": [(*at, 1.0) for at in product(_TWO, repeat=3)],
    "wedge": [(*at, z, 1 / 6) for at, z in product(_THREE, _TWO)],
    "pyramid": [(x * d, y * d, 1 - d, d * d / 2) for x, y, d in product(_TWO, _TWO, _DEPTHS)],
}


def _tabulated(kind: str) -> tuple[Array, Array]:
    """At each point, the values times its weight (points, corners), and gradients (points, corners, 3)."""
    rule = np.array(_RULES[kind])
    gradients = shape_gradients(kind, rule[:, :-1])
    padded = np.pad(gradients, [(0, 0), (0, 0), (0, 3 - gradients.shape[2])])
    return np.ascontiguousarray(shape_values(kind, rule[:, :-1]) * rule[:, -1:]), np.ascontiguousarray(padded)


@compiled
def _integrate(
    low: int, high: int, x: Array, cells: Array, values: Array, slopes: Array, pairs: Array, volumes: Array
) -> None:
    corners, solid = cells.shape[1], x.shape[1] == 3
    gradient = np.empty((corners, 3))
    for cell in range(low, high):
        origin = cells[cell, 0]
        for point in range(len(values)):
            # u, v and w are the tangents along the reference axes. A plane cell has unit thickness.
            ux = uy = uz = vx = vy = vz = wx = wy = weight = 0.0
            wz = 0.0 if solid else 1.0
            for a in range(corners):
                node = cells[cell, a]
                dx, dy = x[node, 0] - x[origin, 0], x[node, 1] - x[origin, 1]
                dz = x[node, 2] - x[origin, 2] if solid else 0.0
                p, q, r = slopes[point, a, 0], slopes[point, a, 1], slopes[point, a, 2]
                ux, uy, uz = ux + p * dx, uy + p * dy, uz + p * dz
                vx, vy, vz = vx + q * dx, vy + q * dy, vz + q * dz
                wx, wy, wz = wx + r * dx, wy + r * dy, wz + r * dz
                weight += values[point, a]
            px, py, pz = vy * wz - vz * wy, vz * wx - vx * wz, vx * wy - vy * wx
            qx, qy, qz = wy * uz - wz * uy, wz * ux - wx * uz, wx * uy - wy * ux
            rx, ry, rz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
            jacobian = ux * px + uy * py + uz * pz
            for a in range(corners):
                p, q, r = slopes[point, a, 0], slopes[point, a, 1], slopes[point, a, 2]
                gradient[a, 0] = p * px + q * qx + r * rx
                gradient[a, 1] = p * py + q * qy + r * ry
                gradient[a, 2] = p * pz + q * qz + r * rz
                volumes[cell, a] += values[point, a] * jacobian if jacobian > 0 else np.nan
            pair, factor = 0, weight / jacobian
            for a in range(corners):
                p, q, r = gradient[a, 0], gradient[a, 1], gradient[a, 2]
                for b in range(a + 1, corners):
                    pairs[cell, pair] -= factor * (
                        p * gradient[b, 0] + q * gradient[b, 1] + r * gradient[b, 2]
                    )
                    pair += 1


def cell_integrals(points: Array, kind: str, cells: Array) -> tuple[Array, Array]:
    """Minus grad N_a . grad N_b for each pair of corners, and N_a for each corner, over each cell.

    The second is NaN for a cell that folds over itself.
    """
    pairs, volumes = np.zeros((len(cells), len(corner_pairs(cells.shape[1])))), np.zeros(cells.shape)
    x = np.require(points, np.float64, ["C", "W"])
    in_parallel(_integrate, len(cells), x, indices(cells), *_tabulated(kind), pairs, volumes)
    return pairs, volumes


def face_integrals(points: Array, kind: str, faces: Array) -> Array:
    """(faces, corners): N_a over each face, which is each corner's share of its area."""
    x = points[faces] - points[faces[:, :1]]
    if kind == "line":
        return np.linalg.norm(x[:, 1:], axis=2).repeat(2, axis=1) / 2
    values, slopes = _tabulated(kind)
    areas = [np.linalg.norm(np.cross(each[:, 0] @ x, each[:, 1] @ x), axis=1) for each in slopes]
    return np.einsum("pf,pc->fc", np.array(areas), values)
