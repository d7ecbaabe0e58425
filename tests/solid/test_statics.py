from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from solid_cases import ELASTIC, KINDS, METAL, RUBBER, STEADY, boundary, box, clamp, rollers, solved

from femgpu.mesh import generate


def pulled(dimension, stress=0.01):
    return rollers(dimension) | {"xmax": {"traction": [stress, 0, 0][:dimension]}}


@pytest.mark.parametrize(("cell", "dimension"), KINDS.items())
def test_patch_of_distorted_cells(cell, dimension):
    mesh = box(cell)
    solver, _ = solved(mesh, ELASTIC, pulled(dimension), STEADY)
    strains, across = ([0.01, -0.003, -0.003], 0) if dimension == 3 else ([0.0091, -0.0039], 0.003)
    fields = solver.fields()
    assert_allclose(fields["displacement"], mesh.points * strains, atol=1e-11)
    assert_allclose(fields["stress"] - [0.01, 0, across, 0, 0, 0], 0, atol=1e-11)
    assert boundary(solver, "xmin", "reaction")[0] == pytest.approx(-0.01)


@pytest.mark.parametrize(("cell", "dimension"), KINDS.items())
def test_pressure_pushes_on_every_type_of_face(cell, dimension):
    solver, _ = solved(box(cell), ELASTIC, rollers(dimension) | {"xmax": {"pressure": 0.01}}, STEADY)
    assert_allclose(solver.fields()["stress"][:, 0], -0.01, atol=1e-11)


def test_each_region_has_its_own_material_and_pressure():
    mesh = generate((4, 2), cell="mixed")
    left = {
        kind: np.flatnonzero(mesh.points[cells, 0].mean(axis=1) < 0.5) for kind, cells in mesh.cells.items()
    }
    soft = ELASTIC | {"poisson": 0}
    materials = [soft | {"region": "left", "young": 10}, soft]
    solver, _ = solved(replace(mesh, regions={"left": left}), materials, pulled(2), STEADY)
    assert boundary(solver, "xmax", "displacement")[0] == pytest.approx(0.0055, rel=1e-9)


def test_pressure_follows_the_surface():
    tables = rollers(3) | {"*": {"pressure": 3}}
    solver, _ = solved(box("tetra", 2), RUBBER, tables, STEADY)
    assert_allclose(solver.fields()["pressure"], 3, rtol=1e-8)
    assert boundary(solver, "xmax", "displacement")[0] == pytest.approx(0.7 ** (1 / 3) - 1)


def test_two_layers_of_hexahedra_bend_as_a_beam():
    mesh = generate((20, 2, 2), (20, 1, 1), cell="hexahedron")
    tables = {"xmin": clamp(3), "xmax": {"traction": [0, 0, 1e-6]}}
    solver, _ = solved(mesh, ELASTIC, tables, {"steady": True})
    assert boundary(solver, "xmax", "displacement")[2] == pytest.approx(1e-6 * 20**3 * 4, rel=0.03)


def test_nodal_pressure_does_not_lock():
    mesh, tables = (
        generate((40, 8), (5, 1), irregular=True),
        {"xmin": clamp(2), "xmax": {"traction": [0, 1e-4]}},
    )
    material = ELASTIC | {"poisson": 0.499}

    def deflection(mesh, **solid):
        return boundary(solved(mesh, material, tables, {"steady": True}, solid)[0], "xmax", "displacement")[1]

    reference = deflection(generate((40, 8), (5, 1), cell="quad"))
    assert deflection(mesh) == pytest.approx(reference, rel=0.06)
    assert deflection(mesh, tetra="standard") < 0.7 * reference


@pytest.mark.parametrize("driver", ["traction", "displacement"])
def test_a_bar_pulled_past_yield_follows_the_hardening_curve(driver):
    material, stretch = METAL | {"hardening": 0.05}, 1.1
    # The logarithmic strain is the elastic one plus the plastic one, to within the elastic strain, 0.7%.
    stress = brentq(lambda s: s + (s - 0.003) / 0.05 - np.log(stretch), 0, 1)
    load = {"traction": [stress / stretch, 0, 0]} if driver == "traction" else {"displacement": {"x": 0.1}}
    solver, _ = solved(box("tetra", 2), material, rollers(3) | {"xmax": load}, {"steady": True})
    assert boundary(solver, "xmin", "reaction")[0] == pytest.approx(-stress / stretch, rel=5e-3)
    assert boundary(solver, "xmax", "displacement")[0] == pytest.approx(0.1, rel=5e-3)
    assert_allclose(solver.fields()["plastic_strain"], (stress - 0.003) / 0.05, rtol=0.02)


def test_a_load_just_under_yield_leaves_no_plastic_strain():
    mesh = generate((12, 2, 2), (6, 1, 1), irregular=True)
    solver, _ = solved(mesh, METAL, pulled(3, 0.0029), {"steady": True})
    assert not solver.fields()["plastic_strain"].any()


def test_a_body_falls_onto_a_plane_and_rests_there():
    solid = {"gravity": [0, -0.01], "rigid_plane": {"point": [0, -0.05], "normal": [0, 2]}}
    solver, history = solved(box("quad"), ELASTIC, {"xmin": {"displacement": {"x": 0}}}, STEADY, solid)
    assert boundary(solver, "ymin", "displacement")[1] == pytest.approx(-0.05)
    assert solver.report()["rigid_plane"]["reaction"] == pytest.approx([0, 0.01])
    assert history["rigid_plane.reaction.y"][-1] == pytest.approx(0.01)


def test_single_precision_settles_a_slender_steel_beam_in_any_units():
    def sag(length, precision):
        mesh = generate((60, 2), (30 * length, length), cell="quad")
        steel = ELASTIC | {"young": 2e11, "density": 7850}
        solid = {"gravity": [0, -0.1 / length]}
        solver, _ = solved(mesh, steel, {"xmin": clamp(2)}, {"steady": True}, solid, precision=precision)
        return boundary(solver, "xmax", "displacement")[1] / length

    assert sag(1e-9, "single") == pytest.approx(sag(1, "double"), rel=1e-4)


def test_supports_on_node_sets_and_shared_nodes_balance_the_load():
    mesh = box("quad")
    mesh = replace(mesh, node_sets={"corner": np.flatnonzero((mesh.points == (1, 1)).all(axis=1))})
    names = "xmin", "ymin", "corner"
    solver, _ = solved(mesh, ELASTIC, dict.fromkeys(names, clamp(2)), STEADY, {"gravity": [0.01, -0.02]})
    assert_allclose(sum(boundary(solver, name, "reaction") for name in names), [-0.01, 0.02])
    assert boundary(solver, "corner", "reaction").all()


def test_the_history_follows_boundaries_and_probes_even_of_one_name():
    solver, history = solved(box("quad"), ELASTIC, pulled(2), STEADY, probes={"xmax": [0.5, 0.5]})
    assert len(history) == len(solver.columns)
    assert history["xmax.displacement.x"][-1] == pytest.approx(0.0091 / 2)
    assert history["xmin.reaction.x"][-1] == pytest.approx(-0.01)
