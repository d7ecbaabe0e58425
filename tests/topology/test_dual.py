from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from femgpu.mesh import CELL_TYPES
from femgpu.topology import boundary_normals, corner_normals, median_dual, unique_edges


def plain_dual(mesh):
    """Normals and volumes from the definition, one segment or triangle at a time."""
    x, normals, volumes = mesh.points, defaultdict(float), np.zeros(len(mesh.points))
    for name, cells in mesh.cells.items():
        for cell in cells:
            for face in (cell[list(face)] for face in CELL_TYPES[name].faces):
                sides = [face] if mesh.dimension == 2 else zip(face, np.roll(face, -1), strict=True)
                for i, j in sides:
                    middle = (x[i] + x[j]) / 2
                    up, across = x[cell].mean(axis=0) - middle, x[face].mean(axis=0) - middle
                    area = np.array([up[1], -up[0]]) if mesh.dimension == 2 else np.cross(up, across) / 2
                    normals[min(i, j), max(i, j)] += area if i < j else -area
                    spans = [up] if mesh.dimension == 2 else [up, across]
                    for node in (i, j):
                        simplex = abs(np.linalg.det([middle - x[node], *spans]))
                        volumes[node] += simplex / (2 if mesh.dimension == 2 else 6)
    return np.array([normals[edge] for edge in sorted(normals)]), volumes


def test_dual_follows_its_definition(bent):
    dual, (normals, volumes) = median_dual(bent), plain_dual(bent)
    assert_array_equal(dual.edges, unique_edges(bent))
    assert_allclose(dual.normals, normals, rtol=0, atol=1e-15)
    assert_allclose(dual.volumes, volumes, rtol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_every_dual_cell_closes(bent, offset):
    mesh = replace(bent, points=bent.points + offset)
    edges, normals, _ = median_dual(mesh)
    nodes, outward = boundary_normals(
        mesh, {name: np.flatnonzero(out) for name, out in mesh.exterior.items()}
    )
    total = np.zeros_like(mesh.points)
    total[nodes] = outward
    np.add.at(total, edges[:, 0], normals)
    np.add.at(total, edges[:, 1], -normals)
    assert_allclose(total, 0, atol=1e-15)


def test_volumes_fill_the_box(box):
    assert median_dual(box).volumes.sum() == pytest.approx(1, rel=1e-13)


def test_a_side_faces_outward(box):
    nodes, normals = boundary_normals(box, box.boundaries["xmin"])
    assert nodes.dtype == np.int32
    assert_array_equal(nodes, np.flatnonzero(box.points[:, 0] == 0))
    assert (normals[:, 0] < 0).all()
    assert_allclose(normals.sum(axis=0), -np.eye(box.dimension)[0], atol=1e-14)


def test_no_faces_have_no_normals(box):
    for faces in ({}, {name: np.empty(0, np.int32) for name in box.faces}):
        nodes, normals = boundary_normals(box, faces)
        assert (nodes.shape, normals.shape) == ((0,), (0, box.dimension))


def test_corners_share_a_triangle_equally():
    normals = corner_normals(np.array([[0.0, 0, 1], [3, 0, 1], [1, 2, 1]]), np.array([[0, 1, 2]]))
    assert_allclose(normals, [[[0, 0, 1]] * 3], atol=1e-15)
