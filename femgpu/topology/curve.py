"""A space-filling curve through the nodes."""

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.mesh import Mesh


def curve_order(mesh: Mesh) -> Array:
    x = mesh.points - mesh.points.min(axis=0)
    grid = (x * ((2**20 - 1) / x.max())).astype(np.int64)
    axes = range(mesh.dimension)
    key = sum(((grid[:, axis] >> bit) & 1) << (3 * bit + axis) for bit in range(20) for axis in axes)
    return np.argsort(key, kind="stable")
