from collections import Counter

import numpy as np
import pytest
from mesh.samples import KIND_IDS, KINDS, face_nodes, grouped, measure, outline, sizes
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from femgpu import threads
from femgpu.errors import InputError, InputWarning
from femgpu.mesh import CELL_TYPES, cell_measures, generate, make_mesh
from femgpu.mesh.cells import MIRRORED

pytestmark = pytest.mark.filterwarnings("error")
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
HALVES = {"triangle": [[0, 1, 2], [0, 2, 3]]}
CUBE = [[x, y, z] for z in (0, 1) for x, y in SQUARE]
TURN = Rotation.from_rotvec([0.3, 0.5, 0.7]).as_matrix()


def turning(face):
    start = face.index(min(face))
    return tuple(face if len(face) == 2 else face[start:] + face[:start])


@pytest.mark.parametrize(("shape", "cell"), KINDS, ids=KIND_IDS)
def test_cells_are_turned_one_by_one_and_faces_match_a_plain_count(shape, cell):
    good, random = grouped(shape, cell), np.random.default_rng(1)
    cells = {
        kind: np.where(random.random((len(nodes), 1)) < 0.5, nodes, nodes[:, MIRRORED[kind]])
        for kind, nodes in good.cells.items()
    }
    given = {kind: nodes.copy() for kind, nodes in cells.items()}
    mesh = make_mesh(good.points, cells)
    assert all(
        (mesh.cells[kind] == good.cells[kind]).all() and (cells[kind] == given[kind]).all() for kind in cells
    )
    faces = [
        face
        for kind, nodes in mesh.cells.items()
        for side in CELL_TYPES[kind].faces
        for face in nodes[:, side].tolist()
    ]
    uses = Counter(map(frozenset, faces))
    found = [turning(face) for nodes in mesh.faces.values() for face in nodes.tolist()]
    assert sorted(found) == sorted(turning(face) for face in faces if uses[frozenset(face)] == 1)


def test_result_does_not_depend_on_the_thread_count():
    box = generate((32, 32, 24), cell="mixed", irregular=True)
    inner = {"inner": {"quad": box.cells["hexahedron"][:, :4]}}
    meshes = []
    for count in (1, 5):
        with threads.limited(count):
            meshes.append(make_mesh(box.points, box.cells, boundaries=inner))
    one, five = meshes
    assert all(np.array_equal(one.faces[kind], five.faces[kind]) for kind in one.faces)
    assert np.array_equal(one.boundaries["inner"]["quad"], five.boundaries["inner"]["quad"])


def test_boundary_may_hold_interior_faces_and_repeat_a_face():
    mesh = make_mesh(SQUARE, HALVES, boundaries={"cut": {"line": [[0, 2], [2, 0], [1, 0]]}})
    rows = mesh.boundaries["cut"]["line"]
    assert dict(
        zip(map(tuple, mesh.faces["line"][rows].tolist()), mesh.exterior["line"][rows], strict=True)
    ) == {
        (0, 1): True,
        (2, 0): False,
    }


def test_face_of_no_cell_is_dropped_with_a_warning():
    with pytest.warns(InputWarning, match="'wall' loses 1 line"):
        mesh = make_mesh(SQUARE, HALVES, boundaries={"wall": {"line": [[1, 3], [0, 1]]}})
    assert sizes(mesh.boundaries) == {"wall": 1}


def test_repeated_cells_count_once_and_keep_every_region():
    good = grouped((3, 2, 2), "mixed")
    cells = {kind: np.vstack([nodes, nodes[::-1, MIRRORED[kind]]]) for kind, nodes in good.cells.items()}
    copies = {
        name: {kind: len(cells[kind]) - 1 - rows for kind, rows in group.items()}
        for name, group in good.regions.items()
    }
    with pytest.warns(InputWarning, match="repeated cells"):
        mesh = make_mesh(
            good.points, cells, boundaries=face_nodes(good), regions=copies, node_sets=good.node_sets
        )
    assert outline(mesh) == outline(good)
    assert measure(mesh) == measure(good)


def test_unused_nodes_leave_the_mesh_and_its_sets():
    mesh = make_mesh([[np.nan, 9], *SQUARE], {"quad": [[1, 2, 3, 4]]}, node_sets={"pins": [0, 2]})
    assert (mesh.points.tolist(), mesh.node_ids.tolist()) == (SQUARE, [1, 2, 3, 4])
    assert mesh.node_sets["pins"].tolist() == [1]


@pytest.mark.parametrize(
    ("corners", "kind", "volume"),
    [
        ([0, 1, 2, 2, 4, 5, 6, 6], "wedge", 1 / 2),
        ([0, 1, 2, 3, 6, 6, 6, 6], "pyramid", 1 / 3),
        ([0, 1, 2, 2, 6, 6, 6, 6], "tetra", 1 / 6),
    ],
)
def test_collapsed_hexahedron_becomes_a_simpler_cell(corners, kind, volume):
    groups = {"regions": {"part": {"hexahedron": [0]}}, "boundaries": {"base": {"quad": [corners[:4]]}}}
    with pytest.warns(InputWarning, match="repeated nodes"):
        mesh = make_mesh(CUBE, {"hexahedron": [corners]}, **groups)
    assert list(mesh.cells) == list(mesh.regions["part"]) == [kind]
    assert (measure(mesh), sizes(mesh.boundaries)) == (pytest.approx(volume), {"base": 1})


def test_tilted_plane_keeps_its_area():
    flat = generate((4, 3), (2, 3), irregular=True)
    with pytest.warns(InputWarning, match="tilted"):
        mesh = make_mesh(np.pad(flat.points, ((0, 0), (0, 1))) @ TURN + 5, flat.cells)
    assert (mesh.dimension, measure(mesh)) == (2, pytest.approx(6))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("size", [(1, 1, 1e-6), (1, 1e-6, 1e-6)])
@pytest.mark.parametrize("cell", ["tetra", "mixed"])
def test_boundary_layer_cells_are_valid_in_any_units(scale, size, cell):
    layer = generate((3, 3, 3), size, cell, irregular=True)
    mesh = make_mesh((layer.points @ TURN + 10) * scale, layer.cells)
    assert measure(mesh) / scale**3 / np.prod(size) == pytest.approx(1, rel=1e-3)


def test_delaunay_slivers_are_valid():
    points = np.random.default_rng(0).random((3000, 3))
    mesh = make_mesh(points, {"tetra": Delaunay(points).simplices})
    volumes = cell_measures(mesh.points, "tetra", mesh.cells["tetra"])
    assert 0 < volumes.min() < 1e-2 * volumes.mean()


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_flat_cell_is_refused_wherever_it_lies(scale):
    with pytest.raises(InputError, match=r"cell 0, a tetra .* zero volume"):
        make_mesh((np.array(CUBE) @ TURN + 1000) * scale, {"tetra": [[0, 1, 2, 3]]})


def test_nodes_that_differ_by_rounding_are_coincident():
    half = generate((3, 4), irregular=True)
    mirrored = half.points * [-1, 1] + 1e-12
    cells = np.vstack([half.cells["triangle"], half.cells["triangle"] + len(mirrored)])
    with pytest.warns(InputWarning, match="2 disconnected"), pytest.warns(InputWarning, match="5 pairs"):
        make_mesh(np.vstack([half.points, mirrored]), {"triangle": cells})


@pytest.mark.parametrize(
    ("points", "cells", "groups", "cause"),
    [
        (SQUARE, {"triangle": [[0, 1, 2], [0, 1, 3]]}, {}, "overlaps"),
        (SQUARE, {"triangle": [[0, 1, 4]]}, {}, "cell 0 refers to node 4"),
        (SQUARE, {"triangle": [[0, 1, -1]]}, {}, "node -1"),
        (SQUARE, {"triangle": [[0, 1, 2**32 + 2]]}, {}, "out of range"),
        (SQUARE, {"triangle": [[0, 1, 2.5]]}, {}, "integers"),
        (SQUARE, {"triangle": [[0, 1, 2, 3]]}, {}, "3 nodes a row"),
        (SQUARE, {"tri": [[0, 1, 2]]}, {}, "Use one of: triangle"),
        (SQUARE, {"quad": [[0, 1, 0, 2]]}, {}, "node twice"),
        (SQUARE, {"tetra": [[0, 1, 2, 3]]}, {}, "two coordinates"),
        (SQUARE, {}, {}, "no 2-D or 3-D cells"),
        ([[0, 0], [1, 0], [0, np.inf]], {"triangle": [[0, 1, 2]]}, {}, "node 2 .* finite"),
        (CUBE, {"triangle": [[0, 1, 2], [0, 1, 5]]}, {}, "no volume cells"),
        (SQUARE, HALVES, {"regions": {"a": {"triangle": [2]}}}, "region 'a'"),
        (SQUARE, HALVES, {"node_sets": {"a": [4]}}, "node set 'a'"),
        (SQUARE, HALVES, {"boundaries": {"a": {"line": [[0, 4]]}}}, "boundary 'a'"),
    ],
)
def test_bad_arrays_are_refused(points, cells, groups, cause):
    with pytest.raises(InputError, match=cause):
        make_mesh(points, cells, **groups)
