from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flow_cases import FAR, UNIT_GAS, WALLS, solve, started
from numpy.testing import assert_allclose

from femgpu.errors import InputError, InputWarning
from femgpu.mesh import CELL_TYPES, generate, make_mesh, read_mesh
from femgpu.topology import median_dual

MESHES = Path(__file__).parents[2] / "meshes"
SOD = {"density": "where(x < 0.5, 1.0, 0.125)", "pressure": "where(x < 0.5, 1.0, 0.1)"}


@pytest.mark.parametrize(
    ("cell", "dimension"),
    [*((name, kind.dimension) for name, kind in CELL_TYPES.items()), ("mixed", 2), ("mixed", 3)],
)
def test_uniform_flow_stays_uniform(cell, dimension):
    mesh = generate((4,) * dimension, cell=cell, irregular=True)
    boundary = {"ymin": {"type": "slip-wall"}, "ymax": {"type": "symmetry"}, **FAR}
    fields = solve(mesh, {"mach": 0.6, **UNIT_GAS}, boundary, {"steps": 20}).fields()
    for name, value in (("density", 1), ("pressure", 1), ("mach", 0.6)):
        assert_allclose(fields[name], value, atol=1e-13)


@pytest.mark.parametrize("shape", [(12, 9), (5, 4, 4)])
def test_closed_box_keeps_mass_and_energy(shape):
    mesh = generate(shape, cell="mixed", irregular=True)
    solver = started(
        mesh, {"initial": SOD | {"velocity": ["sin(3 * y)"] * len(shape)}}, WALLS, {"steps": 200}
    )

    def held():
        return median_dual(mesh).volumes @ solver.state()["conserved"][:, [0, -1]]

    before, first = held(), solver.fields()["density"]
    solver.advance(200)
    assert abs(solver.fields()["density"] - first).max() > 0.2
    assert_allclose(held(), before, rtol=1e-13)


def vortex_error(cells, limiter):
    def vortex(x):
        bump = f"exp((1 - ({x})**2 - y**2) / 2)"
        temperature = f"(1 - 0.4 / 2.8 * 0.25 * {bump}**2)"
        velocity = [f"0.5 * 1.4**0.5 - 0.5 * y * {bump}", f"0.5 * ({x}) * {bump}"]
        return {"density": f"{temperature}**2.5", "pressure": f"{temperature}**3.5", "velocity": velocity}

    mesh = generate((cells, cells), (12, 12), irregular=True, origin=(-6, -6))
    flow = {"mach": 0.5, "limiter": limiter, **UNIT_GAS}
    moved = solve(mesh, flow | {"initial": vortex("x")}, FAR, {"end_time": 1.0})
    exact = started(mesh, flow | {"initial": vortex("x - 0.5 * 1.4**0.5")}, FAR, {"steps": 1})
    return np.sqrt(np.mean((moved.fields()["density"] - exact.fields()["density"]) ** 2))


@pytest.mark.parametrize("limiter", ["none", "venkatakrishnan"])
def test_vortex_converges_at_second_order(limiter):
    coarse, fine = (vortex_error(cells, limiter) for cells in (48, 96))
    assert np.log2(coarse / fine) > 1.85


@pytest.mark.parametrize(
    ("flow", "run"),
    [
        ({}, {}),
        ({"flux": "hllc", "limiter": "barth-jespersen"}, {"integrator": "ssp-rk2"}),
        ({"flux": "rusanov"}, {"integrator": "euler"}),
    ],
)
def test_shock_tube_meets_the_exact_solution(flow, run):
    probes = {"a": [0.58, 0.025], "b": [0.77, 0.025]}
    solver = started(
        read_mesh(MESHES / "shock_tube.msh"),
        flow | {"initial": SOD},
        WALLS,
        run | {"end_time": 0.2},
        probes=probes,
    )
    history = dict(zip(solver.columns, solver.advance(10**6).T, strict=True))
    found = solver.report()["probes"]
    assert (solver.status, solver.time) == ("finished", 0.2)
    assert_allclose(
        [found["a"]["density"], found["b"]["density"], found["b"]["pressure"]],
        [0.42632, 0.26557, 0.30313],
        rtol=0.01,
    )
    assert history["b.density"][-1] == pytest.approx(found["b"]["density"])
    assert_allclose(np.cumsum(history["dt"]), history["time"])


def test_coefficients_do_not_depend_on_units():
    mesh = read_mesh(MESHES / "naca0012.msh")
    boundary, found = {"airfoil": {"type": "slip-wall"}, **FAR}, []
    for length, pressure, constant in ((1, 101325, 287.058), (1000, 0.101325, 287.058e6)):
        reference = {"length": length, "area": length, "origin": [0.25 * length, 0]}
        flow = {
            "mach": 0.8,
            "angle_of_attack": 2,
            "pressure": pressure,
            "gas_constant": constant,
            "reference": reference,
        }
        solver = started(replace(mesh, points=mesh.points * length), flow, boundary, {"steps": 100})
        history = dict(zip(solver.columns, solver.advance(100)[-1], strict=True))
        found.append([solver.report()["boundaries"]["airfoil"][name] for name in ("cl", "cd", "cm")])
        assert_allclose([history[name] for name in ("cl", "cd", "cm")], found[-1], rtol=1e-10)
    assert_allclose(*found, rtol=1e-9)


def bow_shock_asymmetry(flow):
    """Mach 6 onto a cylinder, on a shock-aligned grid that invites a carbuncle, with a slight disturbance."""
    shape = 24, 120
    grid = generate(shape, cell="quad")
    out, angle = grid.points[:, 0], np.radians(150) * (grid.points[:, 1] - 0.5)
    radius = 1 + out * (0.8 + 1.1 * angle**2)
    groups = {name: {"line": grid.faces["line"][rows["line"]]} for name, rows in grid.boundaries.items()}
    mesh = make_mesh(
        np.column_stack([-radius * np.cos(angle), radius * np.sin(angle)]), grid.cells, boundaries=groups
    )
    flow = {"mach": 6, "initial": {"density": "1 + 1e-3 * sin(977 * y + 31 * x + 1)"}, **UNIT_GAS, **flow}
    solver = solve(mesh, flow, {"xmin": {"type": "slip-wall"}, **FAR}, {"end_time": 4.0})
    pressure = solver.fields()["pressure"].reshape(shape[0] + 1, -1)
    return solver.status, abs(pressure - pressure[:, ::-1]).max() / pressure.max(), pressure[0].max()


@pytest.mark.parametrize("flow", [{}, {"order": 1}, {"flux": "hllc"}])
def test_mach_6_bow_shock_stays_symmetric(flow):
    status, asymmetry, stagnation = bow_shock_asymmetry(flow)
    assert status == "finished"
    assert asymmetry < 1e-4
    assert stagnation == pytest.approx(46.815, rel=0.03)  # Rayleigh's pitot formula


def test_a_small_entropy_fix_would_not_keep_it_so():
    status, asymmetry, _ = bow_shock_asymmetry({"entropy_fix": 0.001, "order": 1})
    assert status == "diverged" or asymmetry > 1e-3


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    ("initial", "end_time"),
    [
        ({"density": 1, "pressure": "where((x - 0.4)**2 + (y - 0.5)**2 < 0.01, 1e5, 0.01)"}, 0.01),
        ({"density": "where(x < 0.3, 1, 1e-3)", "pressure": "where(x < 0.3, 0.1, 1e-10)"}, 1.5),
        ({"density": 1, "pressure": 0.4, "velocity": ["where(x < 0.5, -3, 3)", 0]}, 0.15),
    ],
)
@pytest.mark.parametrize("cell", ["triangle", "quad"])
def test_violent_flows_stay_positive(initial, end_time, order, cell):
    mesh = generate((40, 40), cell=cell, irregular=cell == "triangle")
    solver = solve(mesh, {"initial": initial, "order": order}, WALLS, {"end_time": end_time})
    assert solver.status == "finished"
    assert min(solver.fields()[name].min() for name in ("density", "pressure")) > 0


def test_inlet_and_outlet_give_the_isentropic_flow():
    boundary = {
        "xmin": {"type": "inlet", "total_pressure": 1.2, "total_temperature": 1.1},
        "xmax": {"type": "outlet", "pressure": 1.0},
        **WALLS,
    }
    run = {"steady": True, "integrator": "ssp-rk3", "tolerance": 1e-9}
    solver = solve(generate((8, 3), (2, 0.5), irregular=True), {"mach": 0.2, **UNIT_GAS}, boundary, run)
    heating = 1.2 ** (1 / 3.5)
    mach, temperature = np.sqrt(5 * (heating - 1)), 1.1 / heating
    assert solver.status == "converged"
    assert_allclose(solver.fields()["mach"], mach, rtol=1e-6)
    flows = [solver.report()["boundaries"][name]["mass_flow"] for name in ("xmin", "xmax")]
    assert_allclose(flows, np.array([-0.5, 0.5]) * mach * np.sqrt(1.4 / temperature), rtol=1e-6)


@pytest.mark.parametrize(("shape", "cell"), [((20, 2), "quad"), ((20, 2, 2), "hexahedron")])
def test_a_shock_reflects_squarely_from_walls_that_are_all_the_rest(shape, cell):
    mesh = generate(shape, cell=cell)
    flow = {"initial": {"pressure": "where(x < 0.5, 1, 0.1)"}, **UNIT_GAS}
    velocity = solve(mesh, flow, WALLS, {"end_time": 0.8}).fields()["velocity"]
    assert abs(velocity[:, 0]).max() > 0.1
    assert_allclose(velocity[:, 1:], 0, atol=1e-12)
    assert_allclose(velocity[mesh.points[:, 0] == 1], 0, atol=1e-12)


def test_an_inlet_that_cannot_feed_the_flow_is_named():
    def start(**inlet):
        inlet = {"type": "inlet", "total_pressure": 2, "total_temperature": 1} | inlet
        boundary = {"xmin": inlet, "xmax": {"type": "outlet", "pressure": 1}, **WALLS}
        started(generate((3, 3)), UNIT_GAS, boundary, {"steps": 1})

    with pytest.raises(InputError, match=r"'xmin' has the direction .* does not point into the mesh"):
        start(direction=[-1, 1])
    with pytest.warns(InputWarning, match="above every inlet's total_pressure"):
        start(total_pressure=0.5)


def test_a_steady_stream_in_a_closed_box_is_noted():
    with pytest.warns(InputWarning, match="every boundary is closed"):
        started(generate((3, 3)), {"mach": 0.5}, WALLS, {"steady": True})
