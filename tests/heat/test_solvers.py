import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from heat_cases import EVERY_CONDITION, KINDS, STEADY, UNIT, box, flows, solved, started, temperature

import femgpu
from femgpu import InputError, InputWarning
from femgpu.assembly import STRATEGIES

pytestmark = pytest.mark.filterwarnings("ignore:.*disconnected pieces")

HEAT = {"initial": "1 + x * y", "source": "3 * x"}
RUNS = {"transient": {"end_time": 0.01}, "steady": STEADY}


def check_agreement(mesh, run, formulation, **options):
    wanted = solved(mesh, EVERY_CONDITION, run, HEAT)
    got = solved(mesh, EVERY_CONDITION, run, HEAT | {"formulation": formulation}, **options)
    tolerance = 1e-5 if options.get("precision") == "single" else 1e-12
    np.testing.assert_allclose(temperature(got), temperature(wanted), rtol=tolerance)
    return got


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(("cell", "dimension"), KINDS)
def test_edges_and_elements_agree_to_rounding(cell, dimension, run):
    check_agreement(box(cell, dimension), RUNS[run], "element")


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("formulation", "run"), [("edge", "steady"), ("element", "transient")])
def test_strategies_agree_to_rounding(strategy, formulation, run):
    assert check_agreement(box("mixed", 2, 8), RUNS[run], formulation, strategy=strategy).strategy == strategy


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("formulation", ["edge", "element"])
@pytest.mark.parametrize("run", RUNS)
def test_the_gpu_agrees_with_the_cpu(run, formulation, precision):
    check_agreement(box("mixed", 3, 6), RUNS[run], formulation, backend="cuda", precision=precision)


def test_the_simulated_gpu_agrees_with_the_cpu():
    script = """
from heat_cases import *
for run in {"steps": 2}, {"steady": True, "max_steps": 2}:
    cpu, gpu = (started(box("mixed", 2, 2), EVERY_CONDITION, run, backend=x) for x in ("cpu", "cuda"))
    assert abs(cpu.advance(2) - gpu.advance(2)).max() < 1e-12
    assert abs(temperature(cpu) - temperature(gpu)).max() < 1e-12
"""
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], env=environment, check=True)


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("run", RUNS)
def test_a_restart_gives_the_same_bits(run, precision):
    case = box("triangle", 2, 12), EVERY_CONDITION, RUNS[run], HEAT
    options = {"precision": precision, "probes": {"p": [0.3, 0.4]}}
    whole, first = started(*case, **options), started(*case, **options)
    rows = whole.advance(10**6)
    first.advance(5)
    second = started(*case, state=first.state(), **options)
    np.testing.assert_array_equal(second.advance(10**6), rows[5:])
    assert second.state_sha256() == whole.state_sha256()
    assert rows[-1, -1] == pytest.approx(whole.report()["probes"]["p"]["temperature"], rel=1e-6)


@pytest.mark.parametrize("earlier", RUNS)
def test_a_steady_restart_solves_the_case_as_it_now_is(earlier):
    mesh = box("triangle", 2, 8)
    state = solved(mesh, EVERY_CONDITION, RUNS[earlier], HEAT, precision="single").state()
    solver = solved(mesh, {"xmin": {"temperature": 0}, "xmax": {"temperature": 1}}, STEADY, state=state)
    np.testing.assert_allclose(temperature(solver), mesh.points[:, 0], atol=1e-9)


def test_steady_flows_balance_the_source():
    mesh = box("mixed", 3)
    mesh = replace(mesh, node_sets={"pin": np.array([np.argmin(abs(mesh.points - 0.5).sum(axis=1))])})
    rest = {"pin": {"temperature": -1}, "zmin": EVERY_CONDITION["xmin"], "*": {"heat_flux": 2}}
    found = flows(solved(mesh, EVERY_CONDITION | rest, STEADY, {"source": 7}))
    assert sum(found[name] for name in (*EVERY_CONDITION, *rest)) == pytest.approx(-7)
    assert [found[name] for name in ("xmax", "ymax", "zmax", "*")] == pytest.approx([5, 2, 2, 4])


def test_transient_flows_add_up_to_the_heat_stored():
    ramp = {"xmin": {"temperature": 3, "curve": [[0, 0], [1, 1]]}}
    solver = started(box("quad", 2), EVERY_CONDITION | ramp, {"steps": 20}, HEAT | {"source": 2})
    before, entering = solver.advance(10)[-1], sum(flows(solver).values())
    after = solver.advance(1)[-1]
    mean, dt = solver.columns.index("mean_temperature"), solver.columns.index("dt")
    assert (after[mean] - before[mean]) / after[dt] == pytest.approx(entering + 2)


def critical_step(solver):
    network, free = solver.network, solver.free
    stiffness = np.diag(solver.film) - np.array([network.conducted(row) for row in np.eye(len(free))])
    root = np.sqrt(network.capacity)
    return 2 / np.linalg.eigvalsh((stiffness / root / root[:, None])[free][:, free])[-1]


@pytest.mark.parametrize("shear", [0, 3])
@pytest.mark.parametrize(("cell", "dimension"), KINDS)
def test_the_time_step_is_safe_and_near_the_critical_one(cell, dimension, shear):
    mesh = box(cell, dimension)
    mesh.points[:, 0] += shear * mesh.points[:, 1]
    solver = started(mesh, EVERY_CONDITION, {"steps": 1})
    assert 0.45 < solver.dt / critical_step(solver) <= 0.9


def test_strong_convection_does_not_overshoot():
    quench = {"*": {"convection": {"coefficient": 1e5, "ambient": 0}}}
    solver = started(box("triangle", 2), quench, {"steps": 9}, {"initial": 1})
    while solver.status == "running":
        solver.advance(1)
        assert 0 <= temperature(solver).min() < 0.2


def test_an_unstable_step_diverges_at_once():
    with pytest.warns(InputWarning, match="run.cfl is 2"):
        solver = started(box("triangle", 2), {"xmin": {"temperature": 1}}, {"steps": 30, "cfl": 2})
    solver.advance(30)
    assert solver.status == "diverged"
    assert abs(temperature(solver)).max() < 100
    assert "Lower run.cfl" in solver.failure().mend


@pytest.mark.parametrize("run", RUNS)
def test_a_mesh_with_no_free_node(run):
    assert (temperature(solved(box("quad", 2, 1), {"*": {"temperature": 7}}, RUNS[run])) == 7).all()


def test_a_body_with_nothing_to_drive_it_is_steady_from_the_start():
    solver = solved(box("tetra", 3), {"xmin": {"temperature": 300}}, STEADY)
    np.testing.assert_allclose(temperature(solver), 300, rtol=1e-13)


def two_bodies():
    points = [[0, 0], [1, 0], [0, 1], [5, 0], [6, 0], [5, 1]]
    sides = {"near": {"line": [[0, 1]]}, "far": {"line": [[3, 4]]}, "again": {"line": [[0, 1]]}}
    return femgpu.make_mesh(
        points, {"triangle": [[0, 1, 2], [3, 4, 5]]}, boundaries=sides | {"up": {"line": [[0, 2]]}}
    )


def test_a_body_that_cannot_settle_exits_3(tmp_path):
    boundary = {"near": {"temperature": 1}, "far": {"heat_flux": 2}}
    case = {
        "heat": {},
        "material": [UNIT],
        "boundary": boundary,
        "run": STEADY,
        "output": {"pictures": False},
    }
    with pytest.warns(femgpu.RunWarning, match=r"node 3 \(5, 0\) has no fixed temperature .* gains 2 "):
        assert femgpu.run(case, mesh=two_bodies(), output=tmp_path, backend="cpu").exit_code == 3


def test_a_body_whose_level_nothing_sets_is_refused():
    with pytest.raises(InputError, match="nothing sets its steady temperature"):
        started(box("quad", 2), {"xmin": {"heat_flux": 1}, "xmax": {"heat_flux": -1}}, STEADY)


def test_fixed_temperatures_share_a_corner_but_not_a_face():
    with pytest.raises(InputError, match="'near' and 'again' share faces"):
        started(two_bodies(), {"near": {"temperature": 1}, "again": {"temperature": 2}}, {"steps": 1})
    with pytest.warns(InputWarning, match="at 1 node; the mean"):
        solver = solved(two_bodies(), {"near": {"temperature": 1}, "up": {"temperature": 2}}, {"steps": 1})
    assert temperature(solver)[:3].tolist() == [1.5, 1, 2]


def test_a_region_without_a_material_is_refused():
    mesh = box("quad", 2)
    mesh = replace(mesh, regions={"a": {"quad": np.arange(3)}, "b": {"quad": np.arange(3, 16)}})
    with pytest.raises(InputError, match=r"region '?b'? have no material"):
        started(mesh, {}, {"steps": 1}, material=[UNIT | {"region": "a"}])


def test_a_folded_cell_is_refused():
    mesh = box("quad", 2, 1)
    mesh.points[3] = 0.05, 0.05
    with pytest.raises(InputError, match="folds over itself"):
        started(mesh, {}, {"steps": 1})
