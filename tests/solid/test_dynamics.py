import numpy as np
import pytest
from numpy.testing import assert_allclose
from solid_cases import ELASTIC, METAL, RUBBER, boundary, box, clamp, ended, impact, solved, started

from femgpu.assembly import STRATEGIES
from femgpu.mesh import generate, make_mesh

SHAKEN = {
    "initial_velocity": ["0.1 + 0.2 * sin(4 * y)", "0.3 * x * z", "0.1 * cos(3 * x)"],
    "tetra": "standard",
}


def imbalance(history):
    stored = history["kinetic_energy"] + history["internal_energy"] + history["hourglass_energy"]
    return np.ptp(stored - history["external_work"]) / stored.max()


def test_momentum_angular_momentum_and_energy_are_conserved():
    mesh = box("tetra")
    cells = mesh.cells["tetra"]
    volumes = np.linalg.det(mesh.points[cells[:, 1:]] - mesh.points[cells[:, :1]]) / 6
    mass = np.bincount(cells.ravel(), np.repeat(volumes / 4, 4))

    def momenta(fields):
        turning = np.cross(mesh.points + fields["displacement"], fields["velocity"])
        return mass @ np.hstack([fields["velocity"], turning])

    before = momenta(started(mesh, RUBBER, {}, {"steps": 1}, SHAKEN).fields())
    solver, history = solved(mesh, RUBBER, {}, {"steps": 2000}, SHAKEN)
    assert_allclose(momenta(solver.fields()), before, atol=1e-13)
    assert imbalance(history) < 0.02 and not history["external_work"].any()


def test_a_wave_runs_down_a_bar_at_the_speed_of_sound():
    mesh, material = (
        generate((200, 1), (1, 0.005), cell="quad"),
        ELASTIC | {"young": 18, "density": 2, "poisson": 0},
    )
    tables = {"xmin": {"traction": [1e-3, 0], "curve": [[0, 0], [0.04, 1], [0.08, 0]]}}
    probes = {"near": [0.2, 0.002], "far": [0.8, 0.002]}
    _, history = solved(mesh, material, tables, {"end_time": 0.36}, probes=probes)
    shift = 1e-3 * 0.04 / (2 * 3)  # the impulse over the impedance
    near, far = (
        history["time"][0]
        + np.trapezoid(1.0 * (history[f"{name}.displacement.x"] < shift / 2), history["time"])
        for name in probes
    )
    assert 0.6 / (far - near) == pytest.approx(3, rel=0.01)
    assert history["far.displacement.x"][-1] == pytest.approx(shift, rel=0.01)
    assert history["time"][-1] == 0.36 and imbalance(history) < 0.01


@pytest.mark.parametrize("cell", ["triangle", "quad"])
def test_a_standing_wave_converges_at_second_order(cell):
    tables = {f"{axis}{end}": {"displacement": {axis: 0}} for axis in "xy" for end in ("min", "max")}
    solid = {"initial_velocity": ["0.01 * sin(pi * x) * cos(pi * y)", "-0.01 * cos(pi * x) * sin(pi * y)"]}
    frequency = np.pi * np.sqrt(2 / 2.6)

    def error(count):
        mesh = generate((count, count), cell=cell)
        (sx, sy), (cx, cy) = np.sin(np.pi * mesh.points.T), np.cos(np.pi * mesh.points.T)
        exact = 0.01 * np.column_stack([sx * cy, -cx * sy]) * np.sin(frequency) / frequency
        found = solved(mesh, ELASTIC, tables, {"end_time": 1}, solid)[0].fields()["displacement"]
        return np.sqrt(np.mean((found - exact) ** 2))

    assert np.log2(error(16) / error(32)) == pytest.approx(2, abs=0.15)


def test_the_default_step_is_close_to_the_critical_one():
    def status(cfl):
        gentle = SHAKEN | {"initial_velocity": ["1e-4 * sin(40 * y)", "1e-4 * x * z", 0]}
        return ended(box("tetra"), RUBBER, {}, {"steps": 1000, "cfl": cfl}, gentle)[0].status

    assert (status(0.99), status(1.03)) == ("finished", "diverged")


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_strongly_graded_mesh_gets_a_step_close_to_the_critical_one(precision):
    plain = box("tetra", 6)
    x = 10.0 ** (6 * plain.points / plain.points.max(axis=0) - 6)
    mesh, gentle = make_mesh(x, plain.cells), {"initial_velocity": ["1e-6 * sin(4e5 * y)", 0, 0]}

    def status(cfl):
        return ended(mesh, RUBBER, {}, {"steps": 1000, "cfl": cfl}, gentle, precision=precision)[0].status

    assert (status(0.99), status(1.05)) == ("finished", "diverged")


def test_the_step_follows_a_crushed_body():
    tables = {"ymin": clamp(2), "ymax": {"displacement": {"y": -0.7}, "curve": [[0, 0], [20, 1]]}}
    solver, history = solved(box("quad", 4), METAL | {"hardening": 0.05}, tables, {"end_time": 20})
    assert history["dt"][-3] < 0.3 * history["dt"][0]
    assert boundary(solver, "ymax", "displacement")[1] == pytest.approx(-0.7)
    assert imbalance(history) < 0.005
    assert 0 < history["hourglass_energy"][-1] < 0.1 * history["internal_energy"][-1]


def test_a_bar_bounces_off_a_rigid_plane():
    mesh = generate((1, 100), (0.01, 1), cell="quad")
    solid = {"initial_velocity": [0, -0.01], "rigid_plane": {"point": [0, -0.002], "normal": [0, 1]}}
    _, history = solved(mesh, ELASTIC | {"poisson": 0}, {"ymin": {}}, {"end_time": 3}, solid)
    force, time = history["rigid_plane.reaction.y"], history["time"]
    assert history["ymin.displacement.y"].min() == pytest.approx(-0.002, rel=1e-12)
    assert np.ptp(time[force > 0]) == pytest.approx(2, rel=0.03)
    assert np.trapezoid(force, time) == pytest.approx(2 * 0.01 * 0.01, rel=0.02)


def test_single_precision_keeps_tiny_strains():
    solid = {"initial_velocity": ["1e-9 * sin(4 * y)", "1e-9 * x * z", 0], "tetra": "standard"}
    double, single = (
        solved(box("tetra"), RUBBER, {}, {"steps": 50}, solid, precision=precision)[0].fields()["stress"]
        for precision in ("double", "single")
    )
    assert_allclose(single, double, atol=1e-4 * abs(double).max())


def assert_same(solver, reference):
    expected = reference.fields()
    assert expected["plastic_strain"].max() > 0.01
    for name, values in solver.fields().items():
        assert_allclose(values, expected[name], atol=1e-11 * abs(expected[name]).max(), err_msg=name)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_updates_plastic_history_once_a_step(strategy):
    solver, _ = impact(count=30, strategy=strategy)  # several tiles
    assert solver.strategy == strategy
    assert_same(solver, impact(count=30)[0])


@pytest.mark.parametrize("stop", [1, 22])
def test_a_restart_gives_the_same_bits(stop):
    (whole, history), (first, _) = impact(), impact(steps=stop)
    resumed, rest = impact(state=first.state())
    assert resumed.state_sha256() == whole.state_sha256()
    assert all((rest[name] == history[name][stop:]).all() for name in history)


def test_a_steady_restart_gives_the_same_bits():
    case = box("quad"), ELASTIC, {"xmin": clamp(2), "ymin": clamp(2)}
    first, _ = ended(*case, {"steady": True, "max_steps": 33}, {"gravity": [0, -0.01]})
    whole, resumed = (
        solved(*case, {"steady": True}, {"gravity": [0, -0.01]}, state=state)[0]
        for state in (None, first.state())
    )
    assert first.status == "not-converged" and "still moving" in first.reason
    assert (resumed.steps, resumed.state_sha256()) == (whole.steps, whole.state_sha256())


@pytest.mark.gpu
@pytest.mark.parametrize(("strategy", "cell"), [*((name, "quad") for name in STRATEGIES), ("auto", "tetra")])
def test_a_gpu_agrees_with_the_cpu(strategy, cell):
    assert_same(impact(cell, 8, backend="cuda", strategy=strategy)[0], impact(cell, 8, backend="cpu")[0])
