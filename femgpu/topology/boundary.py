"""The boundary's part of the median dual."""

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.mesh import ByType, Mesh


def corner_normals(points: Array, face_nodes: Array) -> Array:
    """(faces, corners, dimension): the outward area vector of each corner's part of each face.

    In 3-D that part joins the corner, the midpoints of its two sides and the face's centre.
    """
    x = points[face_nodes]
    x = x - x[:, :1]
    if points.shape[1] == 2:
        return np.repeat(x[:, 1:, ::-1] * (0.5, -0.5), 2, axis=1)
    return np.cross(x.mean(axis=1, keepdims=True) - x, np.roll(x, 1, axis=1) - np.roll(x, -1, axis=1)) / 4


def boundary_normals(mesh: Mesh, faces: ByType) -> tuple[Array, Array]:
    """The sorted nodes (n,) of these rows of `mesh.faces`, and their outward area vectors (n, dimension)."""
    chosen = [mesh.faces[name][rows] for name, rows in faces.items()]
    if not chosen:
        return np.empty(0, np.int32), np.empty((0, mesh.dimension))
    nodes, place = np.unique(np.concatenate([each.ravel() for each in chosen]), return_inverse=True)
    parts = np.concatenate([corner_normals(mesh.points, each).reshape(-1, mesh.dimension) for each in chosen])
    return nodes, np.stack([np.bincount(place, part, len(nodes)) for part in parts.T], axis=1)
