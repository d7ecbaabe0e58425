"""Checks on nodes: which are in use, which hang together, which coincide, and their plane."""

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.messages import counted, note

# Thickness over width below which points lie in a plane; wide enough for single-precision files.
_PLANAR = 2e-6
# No lattice of nodes lines up across this direction.
_SKEW = np.array([0.6180339887, 0.4142135624, 0.6683305386])
_NEIGHBOURS_TRIED = 16


@compiled
def _join(cells: Array, parents: Array) -> None:
    """Union-find over each cell's corners; a node that no cell has reached holds -1."""
    for cell in range(len(cells)):
        root = -1
        for corner in range(cells.shape[1]):
            node = cells[cell, corner]
            if parents[node] < 0:
                parents[node] = node
            while parents[node] != root and parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            if root < 0:
                root = node
            elif parents[node] != root:
                parents[max(node, root)] = min(node, root)
                root = min(node, root)


def _parents(node_count: int, cells: ByType) -> Array:
    parents = np.full(node_count, -1, np.int32)
    for nodes in cells.values():
        _join(nodes, parents)
    return parents


def used_and_pieces(node_count: int, cells: ByType) -> tuple[Array, Array]:
    """Whether each node is in a cell, and the first node of each connected piece."""
    parents = _parents(node_count, cells)
    return parents >= 0, np.flatnonzero(parents == np.arange(node_count))


def piece_of_each_node(mesh: Mesh) -> Array:
    """(nodes,): the first node of the connected piece that each node is in."""
    parents = _parents(len(mesh.points), mesh.cells)
    while not np.array_equal(above := parents[parents], parents):
        parents = above
    return parents


def in_plane(points: Array, source: object) -> Array:
    """Two coordinates for the points (nodes, 3) of a 2-D mesh."""
    extent = np.ptp(points, axis=0)
    thin = 2 - int(extent[::-1].argmin())
    kept = [axis for axis in range(3) if axis != thin]
    if extent[thin] <= _PLANAR * extent[kept].min():
        if thin != 2:
            first, second = ("xyz"[axis] for axis in kept)
            note(source, f"the mesh lies in the {first}-{second} plane; these become x and y.")
        return np.ascontiguousarray(points[:, kept])
    centred = points - points.mean(axis=0)
    normal = np.linalg.svd(centred, full_matrices=False)[2][-1]
    if np.ptp(centred @ normal) > _PLANAR * extent.max():
        raise InputError(
            "there are no volume cells, only a surface that is not flat. Mesh the volume and save it too "
            "(in Gmsh, add a Physical Volume)."
        )
    normal *= np.sign(normal[np.abs(normal).argmax()])
    axis = np.eye(3)[0 if abs(normal[0]) < 0.9 else 1]
    along = axis - (axis @ normal) * normal
    along /= np.linalg.norm(along)
    axes = np.array([along, np.cross(normal, along)])
    note(
        source,
        f"the mesh lies in a tilted plane; x now runs along {place(axes[0])}, y along {place(axes[1])}.",
    )
    return points @ axes.T


def place(point: Array) -> str:
    return f"({', '.join(f'{value + 0.0:.6g}' for value in point)})"


def coincident_pairs(mesh: Mesh) -> Array:
    """Pairs (pairs, 2) of exterior nodes far closer together than any exterior edge is long."""
    faces = [nodes[mesh.exterior[kind]] for kind, nodes in mesh.faces.items()]
    outside = np.zeros(len(mesh.points), bool)
    shortest = np.inf
    for corners in faces:
        outside[corners] = True
        for corner in range(corners.shape[1]):
            edges = mesh.points.take(corners[:, corner], 0) - mesh.points.take(corners[:, corner - 1], 0)
            shortest = np.sqrt(np.einsum("ij,ij->i", edges, edges).min(initial=shortest**2))
    nodes = np.flatnonzero(outside)
    points = mesh.points[nodes]
    tolerance = min(1e-3 * shortest, 1e-6 * np.ptp(points))
    heights = np.einsum("ij,j->i", points, _SKEW[: mesh.dimension])
    order = np.argsort(heights)
    nodes, points, heights = nodes[order], points[order], heights[order]
    pairs = []
    for gap in range(1, _NEIGHBOURS_TRIED):
        near = np.flatnonzero(heights[gap:] - heights[:-gap] <= tolerance)
        near = near[np.linalg.norm(points[near + gap] - points[near], axis=1) <= tolerance]
        pairs.append(np.column_stack([nodes[near], nodes[near + gap]]))
    return np.concatenate(pairs)


def note_gaps(mesh: Mesh, pieces: Array, source: object) -> None:
    """Warn of the signs of parts that were meant to be glued."""
    if len(pieces) > 1:
        note(
            source,
            f"the mesh has {len(pieces):,} disconnected pieces (the second has a node at "
            f"{place(mesh.points[pieces[1]])}); nothing passes between them.",
        )
    if len(pairs := coincident_pairs(mesh)):
        first, second = sorted(mesh.node_ids[pairs[0]])
        note(
            source,
            f"{counted(len(pairs), 'pair')} of coincident nodes, such as {first} and {second} at "
            f"{place(mesh.points[pairs[0, 0]])}. Cells are not joined there; if they should be, merge the "
            "nodes in the mesher (in Gmsh, Coherence or BooleanFragments).",
        )
