import numpy as np
import pytest

from femgpu.mesh import generate
from femgpu.topology import (
    color_entities,
    color_nodes,
    entity_conflicts,
    node_conflicts,
    renumber,
    unique_edges,
)


def assert_conflict_free(nodes, count, colors):
    uses = [
        (color, node)
        for color, row in zip(colors.tolist(), nodes.tolist(), strict=True)
        for node in set(row)
        if 0 <= node < count
    ]
    assert len(uses) == len(set(uses))
    assert entity_conflicts(nodes, count, colors) == 0
    assert colors.dtype == np.int32
    assert np.bincount(colors).all()


@pytest.mark.parametrize("seed", range(20))
def test_random_entities_get_conflict_free_colors(seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 60)
    nodes = random.integers(-2, count + 2, (seed * 150, random.integers(1, 9)), dtype=np.int32)
    assert_conflict_free(nodes, count, color_entities(nodes, count))


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_get_conflict_free_colors(seed):
    random = np.random.default_rng(seed)
    count = random.integers(2, 200)
    edges = random.integers(count, size=(seed**2 * 200, 2), dtype=np.int32)
    edges = edges[edges[:, 0] != edges[:, 1]]
    colors = color_nodes(edges, count)
    assert (colors[edges[:, 0]] != colors[edges[:, 1]]).all()
    assert node_conflicts(edges, colors) == 0
    assert np.bincount(colors).all()


@pytest.mark.parametrize("shape", [(40, 40), (12, 12, 12)])
def test_colors_are_few_and_balanced(shape):
    mesh = renumber(generate(shape, irregular=True)).mesh
    count, edges = len(mesh.points), unique_edges(mesh)
    for nodes in (edges, *mesh.cells.values()):
        sizes = np.bincount(color_entities(nodes, count))
        assert len(sizes) <= 1.2 * np.bincount(nodes.ravel()).max() + 1
        assert sizes.max() <= 1.1 * sizes.mean()
    sizes = np.bincount(color_nodes(edges, count))
    assert len(sizes) <= 3 * len(shape) + 1
    assert sizes.max() <= 1.1 * sizes.mean()


def test_hubs_need_about_a_color_an_entity():
    rim = np.arange(2, 12002, dtype=np.int32)
    fans = np.concatenate([np.column_stack([0 * rim + hub, rim, np.roll(rim, 1)]) for hub in (0, 1)])
    colors = color_entities(fans, 12002)
    assert_conflict_free(fans, 12002, colors)
    assert colors.max() < 1.05 * len(rim)


def test_nodes_out_of_range_conflict_with_nothing():
    assert color_entities(np.array([[0, -1, 3], [1, -1, 3], [2, -1, 3]]), 3).tolist() == [0, 0, 0]
    assert color_nodes(np.array([[0, 2], [1, -1]]), 2).tolist() == [0, 0]


def test_checkers_find_conflicts():
    edges = np.array([[0, 1], [1, 2], [2, 3]])
    assert entity_conflicts(edges, 4, np.array([0, 0, 1])) == 1
    assert node_conflicts(edges, np.array([0, 1, 1, 1])) == 2
