from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from femgpu import threads
from femgpu.errors import InputError
from femgpu.mesh import generate
from femgpu.topology import ORDERINGS, locate, median_dual, node_order, renumber, unique_edges


def shuffled(shape, **options):
    return renumber(generate(shape, **options), "random").mesh


def cut_fraction(mesh, run):
    """The share of edges that join two aligned runs of nodes."""
    runs = unique_edges(renumber(mesh).mesh) // run
    return np.mean(runs[:, 0] != runs[:, 1])


@pytest.mark.parametrize("ordering", ORDERINGS)
def test_renumbering_keeps_the_mesh_and_its_groups(box, ordering):
    some = {name: np.arange(0, len(cells), 3, dtype=np.int32) for name, cells in box.cells.items()}
    old = replace(box, regions={**box.regions, "some": some}, node_sets={"few": np.array([1, 7], np.int32)})
    new, order, cell_order = renumber(old, ordering)
    assert_array_equal(np.sort(order), np.arange(len(old.points)))
    assert_array_equal(new.points, old.points[order])
    assert_array_equal(new.node_ids, old.node_ids[order])
    assert sorted(order[new.node_sets["few"]]) == [1, 7]
    for name, rows in cell_order.items():
        assert new.cells[name].dtype == np.int32
        assert_array_equal(order[new.cells[name]], old.cells[name][rows])
        assert_array_equal(new.cell_ids[name], old.cell_ids[name][rows])
        assert ordering == "none" or (np.diff(new.cells[name].min(axis=1)) >= 0).all()
        for group, part in old.regions.items():
            assert_array_equal(np.sort(rows[new.regions[group][name]]), part[name])
    for group, part in old.boundaries.items():
        for name, rows in part.items():
            assert_array_equal(order[new.faces[name][new.boundaries[group][name]]], old.faces[name][rows])


def test_an_unknown_ordering_is_refused():
    with pytest.raises(InputError, match=r"'hilbert'.*curve, rcm"):
        renumber(generate((1, 1)), "hilbert")


def test_rcm_gives_a_narrow_band():
    edges = unique_edges(renumber(shuffled((60, 9), cell="quad"), "rcm").mesh)
    assert np.diff(edges).max() <= 20


@pytest.mark.parametrize(
    ("shape", "cell", "run", "side"),
    [((31, 31), "quad", 4, 2), ((31, 31), "quad", 256, 16), ((15, 15, 15), "hexahedron", 64, 4)],
)
def test_runs_on_a_lattice_are_squares_or_cubes(shape, cell, run, side):
    patches = renumber(shuffled(shape, size=shape, cell=cell)).mesh.points.reshape(-1, run, len(shape))
    assert np.ptp(patches, axis=1).max() == pytest.approx(side - 1)


@pytest.mark.parametrize("angle", [0, 0.6])
@pytest.mark.parametrize("run", [32, 128, 256])
def test_a_boundary_layer_is_cut_nearly_as_an_even_mesh_is(angle, run):
    even = shuffled((90, 70), cell="quad")
    x, y = even.points.T
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    layer = replace(even, points=np.column_stack([x, 1e-5 * np.expm1(6 * y)]) @ turn)
    assert cut_fraction(layer, run) < 1.4 * cut_fraction(even, run) < 1.4 * 1.2 / np.sqrt(run)


def test_a_short_last_run_is_compact():
    mesh = renumber(shuffled((31, 32), size=(31, 32), cell="quad")).mesh
    assert np.ptp(mesh.points[1024:], axis=0).max() < 9


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (1, 1, 1), (300, 1)])
def test_tiny_and_thin_meshes_are_ordered(shape):
    mesh = generate(shape)
    assert_array_equal(np.sort(node_order(mesh)), np.arange(len(mesh.points)))


def test_results_do_not_depend_on_the_thread_count():
    mesh = generate((36, 36, 36), cell="mixed", irregular=True)

    def prepare(count):
        with threads.limited(count):
            new, order, cell_order = renumber(mesh)
            weights = [place.weights for place in locate(new, mesh.points[::5000])]
            return [each.tobytes() for each in (order, *cell_order.values(), *median_dual(new), *weights)]

    assert prepare(1) == prepare(3)
