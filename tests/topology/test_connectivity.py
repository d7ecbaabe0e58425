from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from femgpu.mesh import CELL_TYPES
from femgpu.topology import edge_numbers, edges_of, incidence, neighbours, unique_edges


def plain_edges(cell_arrays, local_pairs):
    ends = [cells[:, pairs].reshape(-1, 2) for cells, pairs in zip(cell_arrays, local_pairs, strict=True)]
    ends = np.unique(np.sort(np.concatenate(ends), axis=1), axis=0)
    return ends[ends[:, 0] < ends[:, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_incidence_lists_every_place_of_a_node_and_skips_strangers(seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 40)
    nodes = random.integers(-2, count + 3, (seed * 20, random.integers(1, 9)), dtype=np.int32)
    start, entries = incidence(nodes, count)
    assert (start.dtype, entries.dtype, len(start), start[-1]) == (
        np.int64,
        np.int32,
        count + 1,
        len(entries),
    )
    for node in range(count):
        assert_array_equal(entries[start[node] : start[node + 1]], np.flatnonzero(nodes == node))


def test_unique_edges_are_the_sides_of_the_cells(box):
    edges = unique_edges(box)
    assert edges.dtype == np.int32
    assert_array_equal(edges, plain_edges(box.cells.values(), [CELL_TYPES[name].edges for name in box.cells]))


@pytest.mark.parametrize("seed", range(10))
def test_edges_of_any_corner_pairs_and_their_numbers(seed):
    random = np.random.default_rng(seed)
    count = random.integers(2, 300)
    arrays = [random.integers(count, size=(random.integers(200), k), dtype=np.int32) for k in (3, 8)]
    pairs = [[(2, 0)], list(combinations(range(8), 2))]
    edges = edges_of(arrays, pairs, count)
    assert_array_equal(edges, plain_edges(arrays, pairs))

    rows = {tuple(edge): row for row, edge in enumerate(edges.tolist())}
    asked = random.integers(count, size=(100, 3), dtype=np.int32)
    expected = [
        [rows.get(tuple(sorted(pair)), -1) for pair in ((a, b), (c, a))] for a, b, c in asked.tolist()
    ]
    assert_array_equal(edge_numbers(edges, count, asked, [(0, 1), (2, 0)]), expected)


def test_edges_at_a_hub_are_sorted():
    rim = np.random.default_rng(0).permutation(np.arange(1, 20001, dtype=np.int32))
    fan, pairs = np.column_stack([0 * rim, rim, np.roll(rim, 1)]), CELL_TYPES["triangle"].edges
    assert_array_equal(edges_of([fan], [pairs], 20001), plain_edges([fan], [pairs]))


def test_no_cells_have_no_edges():
    assert edges_of([], [], 3).shape == (0, 2)
    assert edges_of([np.empty((0, 2), np.int32)], [[(0, 1)]], 0).shape == (0, 2)


def test_neighbours_ascend(box):
    edges = unique_edges(box)
    start, others = neighbours(edges, len(box.points))
    listed = np.column_stack([np.repeat(np.arange(len(box.points)), np.diff(start)), others])
    assert_array_equal(listed, np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0))
