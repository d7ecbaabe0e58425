"""The triangles that a picture shows: a flat mesh, part of a boundary, or a plane through the cells."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.cells import CELL_TYPES
from femgpu.mesh.mesh import Mesh


@dataclass(frozen=True)
class Sheet:
    """Each vertex lies `share` of the way from node `first` to node `second`."""

    triangles: Array  # (n, 3) vertices
    first: Array
    second: Array
    share: Array

    def sample(self, nodal: Array) -> Array:
        """Nodal values, (nodes, ...), at the vertices."""
        near = nodal[self.first]
        if not self.share.any():
            return near
        return near + ((nodal[self.second] - near).T * self.share).T


def _fans(polygons: Array) -> Array:
    return np.concatenate([polygons[:, [0, k, k + 1]] for k in range(1, polygons.shape[1] - 1)])


def polygon_sheet(polygons: Iterable[Array], node_count: int) -> Sheet:
    """From arrays of (polygons, corners) nodes."""
    triangles = np.concatenate([_fans(each) for each in polygons])
    used = np.zeros(node_count, bool)
    used[triangles] = True
    nodes = np.flatnonzero(used)
    return Sheet((np.cumsum(used, dtype=np.int32) - 1)[triangles], nodes, nodes, np.zeros(len(nodes)))


def slice_sheet(mesh: Mesh, axis: int, level: float) -> Sheet:
    """The section of a 3-D mesh where coordinate `axis` equals `level`."""
    height = mesh.points[:, axis] - level
    # A plane along the far side of the mesh must still pass through cells.
    above = (height > 0 if (height > 0).any() else height >= 0).astype(np.uint8)
    flat = np.delete(mesh.points, axis, axis=1)
    parts, done = [], 0
    for kind, cells in mesh.cells.items():
        count = sum(above[corner] for corner in cells.T)
        ends = cells[(count > 0) & (count < cells.shape[1])][:, np.array(CELL_TYPES[kind].edges)]
        crossed = above[ends[..., 0]] != above[ends[..., 1]]
        first, second = ends[crossed].T
        share = height[first] / (height[first] - height[second])
        places = np.zeros((*crossed.shape, 2))
        places[crossed] = flat[first] + share[:, None] * (flat[second] - flat[first])
        arms = places - places.sum(axis=1, keepdims=True) / crossed.sum(axis=1)[:, None, None]
        # A cell's section is convex, so its corners follow one another by angle; uncut edges sort last.
        order = np.argsort(np.where(crossed, np.arctan2(arms[..., 1], arms[..., 0]), np.inf), axis=1)
        numbers = np.where(crossed, done + np.cumsum(crossed).reshape(crossed.shape) - 1, -1)
        fans = _fans(np.take_along_axis(numbers, order, axis=1))
        parts.append((fans[fans[:, 2] >= 0], first, second, share))
        done += len(first)
    return Sheet(*map(np.concatenate, zip(*parts, strict=True)))
