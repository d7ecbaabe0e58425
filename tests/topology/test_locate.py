from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from femgpu.mesh import CELL_TYPES, make_mesh
from femgpu.topology import locate
from femgpu.topology.shapes import REFERENCE_CORNERS, shape_gradients, shape_values


def inner_points(cell_type, count):
    corners = REFERENCE_CORNERS[cell_type]
    return np.random.default_rng(0).dirichlet(np.ones(len(corners)), count) @ corners


@pytest.mark.parametrize("cell_type", CELL_TYPES)
def test_shape_functions_interpolate_and_have_these_gradients(cell_type):
    corners, at = REFERENCE_CORNERS[cell_type], inner_points(cell_type, 20)
    assert_allclose(shape_values(cell_type, corners), np.eye(len(corners)), atol=1e-15)
    assert_allclose(shape_values(cell_type, at).sum(axis=1), 1)
    assert_allclose(shape_values(cell_type, at) @ corners, at, atol=1e-15)
    for axis, step in enumerate(1e-6 * np.eye(corners.shape[1])):
        slope = (shape_values(cell_type, at + step) - shape_values(cell_type, at - step)) / 2e-6
        assert_allclose(shape_gradients(cell_type, at)[..., axis], slope, atol=1e-8)


def test_points_are_found_in_their_own_cells(bent):
    for name, cells in bent.cells.items():
        weights = shape_values(name, inner_points(name, len(cells)))
        found = locate(bent, np.einsum("ck,ckd->cd", weights, bent.points[cells]))
        assert [(place.cell_type, place.cell) for place in found] == [(name, n) for n in range(len(cells))]
        assert_array_equal([place.nodes for place in found], cells)
        assert_allclose([place.weights for place in found], weights, atol=1e-10)


@pytest.mark.parametrize("scale", [1, 1e-9, (1e3, 1e-3, 1)])
def test_nodes_and_random_points_are_interpolated_at_any_scale(box, scale):
    scale = np.broadcast_to(scale, 3)[: box.dimension]
    points = np.concatenate([box.points, np.random.default_rng(0).random((100, box.dimension))])
    found = locate(replace(box, points=box.points * scale), points * scale)
    assert_allclose([place.weights @ box.points[place.nodes] for place in found], points, atol=1e-8)


def test_a_point_just_outside_is_found_and_others_are_not(box):
    points = np.full((5, box.dimension), 0.43)
    points[:, 0] = 1 + 1e-6, 1.01, -1e300, np.nan, np.inf
    near, *far = locate(box, points)
    assert_allclose(near.weights @ box.points[near.nodes], points[0], atol=1e-5)
    assert far == [None] * 4


def test_a_point_in_a_cells_box_may_be_outside():
    mesh = make_mesh([[0, 0], [1, 0], [0, 1]], {"triangle": [[0, 1, 2]]})
    assert locate(mesh, [[0.6, 0.6]]) == [None]
    assert locate(mesh, [[2, 2]]) == [None]
    assert locate(mesh, []) == []
