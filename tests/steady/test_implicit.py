import numpy as np
import pytest
from flow_cases import FAR, UNIT_GAS, WALLS, assert_same_flow, started
from steady_cases import AIRFOIL, airfoil, converged, shipped

from femgpu import threads
from femgpu.mesh import generate
from femgpu.solvers.flow.ramp import Ramp
from femgpu.topology import median_dual


@pytest.mark.parametrize("mach", [0.3, 0.5, 0.7, 0.8, 0.95, 1.2, 2])
def test_the_airfoil_converges_with_default_settings(mach):
    for angle in (0, 2, 4):
        solver = converged(airfoil(mach, angle))
        assert solver.steps < 250
        assert solver.report()["boundaries"]["airfoil"]["cl"] == pytest.approx(
            0.15 * angle, abs=0.13 * angle + 0.01
        )


def test_explicit_steps_leave_the_answer_where_it_is():
    implicit = converged(airfoil(run={"tolerance": 1e-10}))
    explicit = airfoil(run={"integrator": "ssp-rk3", "tolerance": 1e-14})
    explicit.resume(implicit.state())
    explicit.advance(200)
    assert explicit.steps == implicit.steps + 200
    for name, values in implicit.fields().items():
        np.testing.assert_allclose(explicit.fields()[name], values, rtol=0, atol=1e-7 * abs(values).max())


def test_bits_depend_on_neither_threads_nor_restarts():
    with threads.limited(1):
        whole = converged(airfoil())
    with threads.limited(3):
        state = None
        for steps in (1, 12, 7, 1000):
            solver = airfoil()
            solver.resume(state)
            solver.advance(steps)
            state = solver.state()
    assert (solver.steps, solver.state_sha256()) == (whole.steps, whole.state_sha256())


def test_a_stalled_residual_ends_on_settled_forces():
    solver = converged(airfoil(angle=2, limiter="barth-jespersen"))
    assert "forces settled" in solver.reason
    state, steps = solver.state(), solver.steps
    solver.resume(state)
    assert (solver.status, solver.steps) == ("converged", steps)


def test_a_run_that_is_cut_short_has_not_converged():
    solver = airfoil(run={"max_steps": 5})
    assert len(solver.advance(100)) == 5
    assert solver.status == "not-converged"


def test_steps_that_are_too_long_are_taken_back():
    """A hypersonic start at the highest CFL number, as a checkpoint of a mild flow gives."""
    solver, hard = converged(airfoil(0.3, 0)), airfoil(5, 10)
    fresh = {name: hard.state()[name] for name in ("conserved", "primitive", "worst")}
    hard.resume(solver.state() | fresh)
    assert converged(hard).fields()["pressure"].max() == pytest.approx(32.65 * 101325, rel=0.1)


def test_a_run_with_no_good_step_diverges_and_keeps_its_last_state(monkeypatch):
    solver = airfoil()
    solver.advance(3)
    before = solver.fields()["pressure"]
    monkeypatch.setattr(Ramp, "allows", lambda *_: False)
    solver.advance(3)
    assert (solver.status, solver.steps) == ("diverged", 3)
    assert "mesh" in solver.failure().mend
    np.testing.assert_array_equal(solver.fields()["pressure"], before)


def test_a_uniform_flow_is_steady_from_the_start():
    boundary = {"ymin": {"type": "slip-wall"}, **FAR}
    solver = started(generate((6, 6), irregular=True), {"mach": 0.5, **UNIT_GAS}, boundary, {"steady": True})
    assert (solver.status, solver.steps) == ("converged", 0)


def test_a_closed_vessel_keeps_its_mass():
    mesh, flow = generate((8, 8), cell="quad"), {"initial": {"density": "1 + x", "pressure": "1 + y"}}
    solver = converged(started(mesh, flow, WALLS, {"steady": True}))
    assert solver.fields()["density"] @ median_dual(mesh).volumes == pytest.approx(1.5, rel=1e-5)


def test_single_precision_gives_the_same_forces():
    double, single = (
        converged(airfoil(precision=x)).report()["boundaries"]["airfoil"] for x in ("double", "single")
    )
    assert (single["cl"], single["cd"]) == pytest.approx((double["cl"], double["cd"]), rel=1e-4)


@pytest.mark.gpu
def test_a_gpu_agrees_with_the_cpu_and_with_itself():
    case = shipped("naca0012"), {"mach": 0.8, "angle_of_attack": 1.25, **UNIT_GAS}, AIRFOIL
    run = {"steady": True, "tolerance": 1e-10}
    cpu, gpu, again = (converged(started(*case, run, backend=name)) for name in ("cpu", "cuda", "cuda"))
    assert_same_flow(gpu, cpu, 1e-6)
    assert gpu.state_sha256() == again.state_sha256()
