import numpy as np
import pytest
from heat_cases import KINDS, STEADY, UNIT, box, flows, solved, temperature

from femgpu import make_mesh
from femgpu.mesh import generate


def at_probe(solver):
    return solver.report()["probes"]["p"]["temperature"]


@pytest.mark.parametrize(("cell", "dimension"), KINDS)
def test_a_linear_field_is_exact_on_distorted_cells(cell, dimension):
    mesh = box(cell, dimension)
    boundary = {
        "xmin": {"temperature": 1},
        "xmax": {"heat_flux": 1, "convection": {"coefficient": 2, "ambient": 5}},
    }
    solver = solved(mesh, boundary, STEADY)
    np.testing.assert_allclose(temperature(solver), 1 + 3 * mesh.points[:, 0], atol=1e-9)
    assert flows(solver) == pytest.approx(dict.fromkeys(mesh.boundaries, 0) | {"xmin": -3, "xmax": 3})


def test_nafems_t3():
    sine = [[time, np.sin(np.pi * time / 40)] for time in np.linspace(0, 32, 321).tolist()]
    solver = solved(
        generate((100, 1), (0.1, 0.001), "quad"),
        {"xmin": {"temperature": 0}, "xmax": {"temperature": 100, "curve": sine}},
        {"end_time": 32},
        material=[{"density": 7200, "conductivity": 35, "specific_heat": 440.5}],
        probes={"p": [0.08, 0]},
    )
    assert at_probe(solver) == pytest.approx(36.6031, abs=0.02)


@pytest.mark.parametrize("cell", ["triangle", "quad"])
def test_nafems_t4(cell):
    cooled = {"convection": {"coefficient": 750, "ambient": 0}}
    solver = solved(
        generate((96, 160), (0.6, 1), cell),
        {"ymin": {"temperature": 100}, "xmax": cooled, "ymax": cooled},
        {"steady": True},
        material=[UNIT | {"conductivity": 52}],
        probes={"p": [0.6, 0.2]},
    )
    assert at_probe(solver) == pytest.approx(18.2538, abs=0.01)


def sine_error(cell, dimension, count, steady):
    """Of a product of sines that decays, or that a source holds up."""
    mesh, sines = box(cell, dimension, count), "*".join(f"sin(pi*{axis})" for axis in "xyz"[:dimension])
    rate, cold = dimension * np.pi**2, {"*": {"temperature": 0}}
    exact = np.sin(np.pi * mesh.points).prod(axis=1)
    if steady:
        got = temperature(solved(mesh, cold, STEADY, {"source": f"{rate}*{sines}"}))
    else:
        got = temperature(solved(mesh, cold, {"end_time": 1 / rate}, {"initial": sines})) * np.e
    return np.sqrt(np.mean((got - exact) ** 2))


def order(cell, dimension, steady):
    coarse, fine = (sine_error(cell, dimension, n, steady) for n in {2: (32, 64), 3: (16, 32)}[dimension])
    return np.log2(coarse / fine)


@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize(("cell", "dimension"), KINDS[:6])
def test_second_order(cell, dimension, steady):
    assert order(cell, dimension, steady) == pytest.approx(2, abs=0.2)


def layered(count):
    """A square whose middle third is the region "core"."""
    plain = generate((count, count))
    across = plain.points[plain.cells["triangle"], 0].mean(axis=1)
    return make_mesh(
        plain.points,
        plain.cells,
        boundaries={name: {"line": plain.faces["line"][x["line"]]} for name, x in plain.boundaries.items()},
        regions={"core": {"triangle": np.flatnonzero(abs(across - 0.5) < 1 / 6)}},
    )


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("core", [1e-4, 5, 1e4])
def test_layers_conduct_in_series(core, precision):
    solver = solved(
        layered(60),
        {"xmin": {"temperature": 300}, "xmax": {"temperature": 400}},
        {"steady": True},
        material=[UNIT | {"region": "core", "conductivity": core}, UNIT],
        precision=precision,
    )
    through = 300 / (2 + 1 / core)
    assert flows(solver)["xmax"] == pytest.approx(through, rel=2e-3)
    assert flows(solver)["xmin"] == pytest.approx(-through, rel=2e-3)


def test_regions_store_heat_by_their_own_capacity():
    material = [UNIT | {"region": "core", "density": 2, "specific_heat": 2}, UNIT]
    solver = solved(layered(6), {}, {"end_time": 10}, {"initial": "1 + x", "source": 0}, material)
    np.testing.assert_allclose(temperature(solver), 1.5, atol=1e-9)
    solver = solved(layered(6), {}, {"end_time": 100}, {"source": 1}, material)
    assert temperature(solver).mean() == pytest.approx(50, abs=0.02)


def test_single_precision_adds_up_changes_below_its_rounding():
    solver = solved(
        box("triangle", 2), {}, {"end_time": 50}, {"initial": 300, "source": 1e-4}, precision="single"
    )
    np.testing.assert_allclose(temperature(solver), 300.005, atol=5e-5)
