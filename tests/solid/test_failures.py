import json
from dataclasses import replace

import numpy as np
import pytest
from solid_cases import ELASTIC, METAL, RUBBER, box, clamp, ended, solved, started

import femgpu
from femgpu import InputError, RunWarning
from femgpu.mesh import generate

STEPS = {"steps": 500}


@pytest.mark.parametrize("cell", ["wedge", "pyramid", "mixed"])
def test_unsupported_cells_are_named(cell):
    with pytest.raises(InputError, match=r"(wedge|pyramid) cells, which solids do not support"):
        started(generate((3, 3, 1), cell=cell), ELASTIC, {}, STEPS)


def test_a_region_needs_a_material():
    mesh = replace(box("quad"), regions={"a": {"quad": np.arange(4)}, "b": {"quad": np.arange(4, 9)}})
    with pytest.raises(InputError, match=r"'b'.* have no material"):
        started(mesh, ELASTIC | {"region": "a"}, {}, STEPS)


@pytest.mark.parametrize("poisson", [0.5, 0.7, -1])
def test_an_impossible_poisson_ratio_is_named(poisson):
    with pytest.raises(InputError, match="poisson"):
        started(box("quad"), ELASTIC | {"poisson": poisson}, {}, STEPS)


@pytest.mark.parametrize(
    "other", [{"displacement": {"x": 0}}, {"displacement": {"x": 0.1}, "curve": [[0, 0], [1, 1]]}]
)
def test_conflicting_supports_are_named(other):
    with pytest.raises(InputError, match=r"'xmin' and 'ymin' conflict.*along x to node \d+ \(0, 0\)"):
        started(box("quad"), ELASTIC, {"xmin": {"displacement": {"x": 0.1}}, "ymin": other}, STEPS)


@pytest.mark.parametrize(
    ("normal", "message"), [([0, -1], "starts 1 behind the plane"), ([0, 0], "not be zero")]
)
def test_a_bad_rigid_plane_is_refused(normal, message):
    with pytest.raises(InputError, match=message):
        started(box("quad"), ELASTIC, {}, STEPS, {"rigid_plane": {"point": [0, 0], "normal": normal}})


def test_a_dynamic_checkpoint_cannot_start_a_steady_run():
    state = solved(box("tetra"), RUBBER, {}, {"steps": 1}, {"tetra": "standard"})[0].state()
    with pytest.raises(InputError, match="one of the two runs is steady"):
        started(box("tetra"), RUBBER, {}, {"steady": True}, state=state)


def test_an_inverted_cell_is_named_and_the_last_good_state_is_written(tmp_path):
    mesh = generate((3, 3, 3))
    solid = {"tetra": "standard", "initial_velocity": ["-100 * (x > 0.9) * (y > 0.9) * (z < 0.1)", 0, 0]}
    case = {"solid": solid, "material": [RUBBER], "run": STEPS, "output": {"pictures": False}}
    with pytest.warns(RunWarning, match=r"time .*inverted.* at element \d+ \("):
        result = femgpu.run(case, mesh=mesh, output=tmp_path / "out", backend="cpu")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    corners = mesh.points[mesh.cells["tetra"][mesh.cell_ids["tetra"] == summary["failure"]["number"]][0]]
    assert result.exit_code == 3 and [1, 1, 0] in corners.tolist()
    assert summary["failure"]["place"] == pytest.approx(corners.mean(axis=0))
    assert np.allclose(summary["bounds"], [[0, 0, 0], [1, 1, 1]])


def test_growing_energy_stops_the_run():
    solid = {"tetra": "standard", "initial_velocity": ["1e-6 * sin(40 * y)", 0, 0]}
    solver, _ = ended(box("tetra"), RUBBER, {}, STEPS | {"cfl": 1.2}, solid)
    assert solver.status == "diverged" and solver.steps < 30
    assert "energy is growing" in solver.failure().quantity and "run.cfl" in solver.failure().mend
    assert all(np.isfinite(values).all() for values in solver.fields().values())


def test_an_unsupported_body_is_soon_found_never_to_settle():
    solver, _ = ended(
        box("quad"), ELASTIC, {"xmin": {"displacement": {"x": 0}}}, {"steady": True}, {"gravity": [0, -1e-3]}
    )
    assert solver.status == "not-converged" and "never settle" in solver.reason
    assert solver.steps < 5000


def test_a_load_past_collapse_does_not_converge():
    tables = {"xmin": clamp(2), "xmax": {"traction": [0.01, 0]}}
    solver, _ = ended(
        box("triangle"), METAL | {"hardening": 0}, tables, {"steady": True, "max_steps": 60_000}
    )
    assert solver.status in ("diverged", "not-converged")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numbers_beyond_single_precision_are_named():
    with pytest.raises(InputError, match="stiffness overflows"):
        started(box("quad"), ELASTIC, {}, STEPS, {"hourglass": 1e45}, precision="single")
    solver, _ = ended(box("quad"), ELASTIC, {"xmax": {"pressure": 1e45}}, STEPS, precision="single")
    assert solver.status == "diverged" and "this precision" in solver.failure().mend
