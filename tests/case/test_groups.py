import tomllib
from dataclasses import replace

import numpy as np
import pytest

from femgpu import InputError, load_case, starter_case
from femgpu.case import boundary_faces, boundary_nodes, check_case, material_cells
from femgpu.mesh import generate, make_mesh

WALL, MIRROR = {"type": "slip-wall"}, {"type": "symmetry"}
RUBBER = {"model": "neo-hookean", "density": 1, "shear": 1, "bulk": 1}


@pytest.fixture(scope="module")
def mesh():
    """Two squares side by side."""
    return make_mesh(
        [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]],
        {"quad": [[0, 1, 4, 3], [1, 2, 5, 4]]},
        boundaries={
            "floor": {"line": [[0, 1], [1, 2]]},
            'the "step"\n': {"line": [[1, 2], [2, 5]]},
            "baffle": {"line": [[1, 4]]},
        },
        regions={"left": {"quad": [0]}, "all": {"quad": [0, 1]}},
        node_sets={"corner": [5]},
    )


def flow(boundary, **more):
    return load_case({"flow": {}, "boundary": boundary, "run": {"steps": 1}, **more})


def solid(boundary=(), regions=(None,)):
    materials = [RUBBER | {"region": region} for region in regions]
    return load_case({"solid": {}, "material": materials, "boundary": dict(boundary), "run": {"steps": 1}})


def test_flow_gives_each_exterior_face_one_condition(mesh):
    groups = boundary_faces(flow({"*": MIRROR, "floor": WALL, 'the "step"\n': WALL}), mesh)
    assert [len(group["line"]) for group in groups.values()] == [3, 2, 1]
    rows = np.concatenate([group["line"] for group in groups.values()])
    assert sorted(rows) == list(np.flatnonzero(mesh.exterior["line"]))


@pytest.mark.parametrize(
    ("boundary", "message"),
    [
        ({"flor": WALL}, "'flor' is not in the mesh. Did you mean 'floor'"),
        ({"floor": WALL}, "step.* have no condition"),
        ({"floor": WALL, 'the "step"\n': WALL}, r"3 boundary faces in no group, one at \("),
        ({"floor": WALL, 'the "step"\n': MIRROR, "*": WALL}, "different conditions"),
        ({"baffle": WALL, "*": WALL}, "inside the mesh"),
        ({"corner": WALL, "*": WALL}, "set of nodes"),
    ],
)
def test_flow_refuses_unclear_boundaries(mesh, boundary, message):
    with pytest.raises(InputError, match=message):
        check_case(flow(boundary), mesh)


def test_a_node_set_can_be_held_but_not_loaded(mesh):
    held = {"displacement": {"x": 0}}
    nodes = boundary_nodes(solid({"corner": held, "floor": held}), mesh)
    assert {name: list(each) for name, each in nodes.items()} == {"corner": [5], "floor": [0, 1, 2]}
    with pytest.raises(InputError, match="set of nodes"):
        check_case(solid({"corner": {"pressure": 1}}), mesh)


def test_the_material_without_a_region_takes_the_rest(mesh):
    assert [list(rows["quad"]) for _, rows in material_cells(solid(regions=[None, "left"]), mesh)] == [
        [1],
        [0],
    ]


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        (["left"], "1 cells in region 'all' have no material"),
        (["left", "all"], "'all' shares cells with 'left'"),
        (["lift"], "Did you mean 'left'"),
        ([None, None], "more than one"),
    ],
)
def test_every_cell_needs_one_material(mesh, regions, message):
    with pytest.raises(InputError, match=message):
        check_case(solid(regions=regions), mesh)


def test_vectors_must_fit_the_mesh(mesh):
    assert check_case(flow({"*": WALL}, probes={"a": [1, 0.5, 0]}), mesh).probes == {"a": (1, 0.5)}
    with pytest.raises(InputError, match=r"probes\.a: has 3 components, but the mesh is 2-D"):
        check_case(flow({"*": WALL}, probes={"a": [1, 0.5, 0.1]}), mesh)
    with pytest.raises(InputError, match="but the mesh is 3-D"):
        check_case(flow({"*": WALL}, probes={"a": [1, 0.5]}), generate((1, 1, 1)))
    with pytest.raises(InputError, match="only x and y"):
        check_case(solid({"floor": {"displacement": {"z": 1}}}), mesh)


@pytest.mark.parametrize("physics", ["flow", "solid", "heat"])
def test_a_starter_case_suits_its_mesh(mesh, physics, tmp_path):
    path = tmp_path / "case.toml"
    for each in (replace(mesh, boundaries={}), generate((1, 1, 1)), mesh):
        text = starter_case(each, 'é "1".msh', physics)
        path.write_text(text, encoding="utf-8")
        case = check_case(load_case(path), each)
        assert (case.physics, case.mesh.name) == (physics, 'é "1".msh')
    assert all(name in text for name in ("floor", "step", "baffle"))


def test_a_name_in_another_letter_case_is_the_meshs_own(mesh):
    held = {"displacement": {"x": 0}}
    typed = check_case(solid({"FLOOR": held, "Corner": held}, ["Left", None]), mesh)
    assert typed == check_case(solid({"floor": held, "corner": held}, ["left", None]), mesh)
    with pytest.raises(InputError, match="'floor' has two tables"):
        check_case(solid({"FLOOR": held, "floor": held}), mesh)


def test_groups_that_differ_in_letter_case_alone_stay_apart(mesh):
    twins = replace(mesh, boundaries={"wall": mesh.boundaries["floor"], "Wall": mesh.boundaries["floor"]})
    assert list(check_case(flow({"Wall": WALL, "*": WALL}), twins).boundary) == ["Wall", "*"]
    with pytest.raises(InputError, match="'WALL' could be any of 'wall', 'Wall'"):
        check_case(flow({"WALL": WALL, "*": WALL}), twins)


def test_a_starter_case_holds_a_node_set_that_is_named_as_a_support(mesh):
    text = starter_case(replace(mesh, node_sets={"Fixed": np.array([0, 3])}), "part.inp", "solid")
    assert list(tomllib.loads(text)["boundary"]) == ["Fixed"]
