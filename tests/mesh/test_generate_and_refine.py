import numpy as np
import pytest
from mesh.samples import KIND_IDS, KINDS, centres, grouped, measure, sizes

from femgpu.errors import InputError
from femgpu.mesh import cell_measures, cell_quality, generate, make_mesh, refine

pytestmark = pytest.mark.filterwarnings("error")
every_kind = pytest.mark.parametrize(("shape", "cell"), KINDS, ids=KIND_IDS)


def worst_jacobian(mesh):
    return min(cell_quality(mesh.points, *item)[0].min() for item in mesh.cells.items())


def assert_sides_cover_the_box(mesh, low, high):
    sides = [
        (axis, "xyz"[axis] + end, at[axis])
        for axis in range(len(low))
        for end, at in (("min", low), ("max", high))
    ]
    for axis, name, level in sides:
        np.testing.assert_allclose(centres(mesh, name)[:, axis], level, rtol=1e-14)
    assert sum(sizes(mesh.boundaries)[name] for _, name, _ in sides) == sum(map(len, mesh.faces.values()))


@every_kind
@pytest.mark.parametrize("irregular", [False, True])
def test_generated_cells_fill_the_box(shape, cell, irregular):
    size, origin = np.array([2, 3, 5][: len(shape)]), np.array([-1, 4, 1][: len(shape)])
    mesh = generate(shape, size, cell, irregular, origin=origin)
    assert len(mesh.cells) == (2 * len(shape) - 2 if cell == "mixed" else 1)
    assert measure(mesh) == pytest.approx(size.prod())
    assert worst_jacobian(mesh) > 0
    assert_sides_cover_the_box(mesh, origin, origin + size)


def test_seed_fixes_an_irregular_mesh():
    first, again, other = (generate((3, 3), irregular=True, seed=seed).points for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": (4,)}, "two or three"),
        ({"shape": (4, 0)}, "positive counts"),
        ({"shape": (4, 4), "size": (1, np.nan)}, "positive lengths"),
        ({"shape": (4, 4), "cell": "tetra"}, "triangle, quad, mixed"),
        ({"shape": (10**6,) * 3}, "limit of 250,000,000"),
    ],
)
def test_bad_request_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        generate(**options)


@every_kind
def test_refinement_keeps_the_shape_and_the_groups(shape, cell):
    coarse = grouped(shape, cell)
    fine = refine(coarse, 2)

    def region_measures(mesh):
        return {
            name: sum(
                cell_measures(mesh.points, kind, mesh.cells[kind][rows]).sum() for kind, rows in group.items()
            )
            for name, group in mesh.regions.items()
        }

    assert np.array_equal(fine.points[: len(coarse.points)], coarse.points)
    assert measure(fine) / measure(coarse) == pytest.approx(1)
    assert region_measures(fine) == pytest.approx(region_measures(coarse), rel=1e-10, abs=0)
    assert sizes(fine.boundaries) == {
        name: size * 4 ** (len(shape) - 1) for name, size in sizes(coarse.boundaries).items()
    }
    assert worst_jacobian(fine) > 0
    assert_sides_cover_the_box(fine, coarse.points.min(axis=0), coarse.points.max(axis=0))


def test_refined_tets_do_not_degenerate():
    once = refine(generate((2, 2, 2), irregular=True))
    assert worst_jacobian(refine(once, 2)) > 0.8 * worst_jacobian(once)


def test_node_set_on_the_surface_stays_there():
    box = generate((2, 2))
    rim = np.flatnonzero((box.points % 1 == 0).any(axis=1))
    fine = refine(make_mesh(box.points, box.cells, node_sets={"rim": rim, "all": np.arange(9)}))
    assert fine.node_sets["rim"].tolist() == np.flatnonzero((fine.points % 1 == 0).any(axis=1)).tolist()
    assert len(fine.node_sets["all"]) == 25


def test_refinement_past_the_limit_is_refused_at_once():
    with pytest.raises(InputError, match="Use a coarser mesh"):
        refine(generate((2, 2)), 10**9)


def test_quality_of_known_shapes():
    regular = make_mesh([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], {"tetra": [[0, 1, 2, 3]]})
    assert worst_jacobian(regular) == pytest.approx(1)
    brick = generate((1, 1, 1), (1, 2, 5), "hexahedron")
    assert np.ravel(cell_quality(brick.points, "hexahedron", brick.cells["hexahedron"])).tolist() == [1, 5]
    dart = make_mesh([[0, 0], [2, 1], [0, 2], [1, 1]], {"quad": [[0, 1, 2, 3]]})
    assert worst_jacobian(dart) == pytest.approx(-1)
