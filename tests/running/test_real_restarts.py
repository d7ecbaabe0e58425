"""Restarts of the real solvers.

The SIGKILL test takes minutes, so it runs on request: FEMGPU_KILLS=20 pytest tests/running -k killed
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from restart_cases import CASES, FIXTURE_STEP, FIXTURES, small_mesh, write_case

import femgpu
from femgpu.mesh import write_mesh
from femgpu.output.checkpoint import read_checkpoint

KILLS = int(os.environ.get("FEMGPU_KILLS", 0))
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return request.param


@pytest.fixture(params=CASES)
def physics(request):
    return request.param


@pytest.fixture
def case(tmp_path, physics):
    write_mesh(small_mesh(), tmp_path / "mesh.msh")
    return write_case(tmp_path, physics)


def run(case, folder, *settings, backend="cpu", **options):
    settings = ["output.pictures=false", *settings]
    return femgpu.run(case, output=case.parent / folder, overrides=settings, backend=backend, **options)


def assert_same_run(result, whole):
    assert result.summary["state_sha256"] == whole.summary["state_sha256"]
    for name in whole.history.keys() - {"wall_seconds"}:
        assert_array_equal(result.history[name], whole.history[name], err_msg=name)
    assert (np.diff(result.history["wall_seconds"]) >= 0).all()


def assert_close_fields(result, whole, tolerance):
    for name, values in whole.fields.items():
        assert_allclose(result.fields[name], values, atol=tolerance * np.abs(values).max(), err_msg=name)


def test_a_restart_gives_the_same_bits(case, backend):
    whole = run(case, "whole", backend=backend)
    run(case, "parts", "run.steps=17", backend=backend)
    assert_same_run(run(case, "parts", "output.fields_every=7", backend=backend, restart=True), whole)
    assert_same_run(run(case, "parts", backend=backend, restart=True), whole)


@pytest.mark.filterwarnings("ignore::femgpu.RunWarning")
@pytest.mark.parametrize("example", ["naca0012", "tissue", "heat_sink"])
def test_a_steady_restart_gives_the_same_bits(tmp_path, example, backend):
    def until(steps, folder, **options):
        settings = {"output.pictures": False, "run.steady": True, "run.max_steps": steps}
        path = EXAMPLES / f"{example}.toml"
        return femgpu.run(path, overrides=settings, output=tmp_path / folder, backend=backend, **options)

    until(11, "parts")
    assert_same_run(until(20, "parts", restart=True), until(20, "whole"))


def test_a_restart_cannot_end_before_its_checkpoint(case):
    time = run(case, "out", "run.steps=5").summary["time"]
    for end in ("run.steps=4", f"run.end_time={time / 2}"):
        with pytest.raises(femgpu.InputError, match="has already reached"):
            run(case, "out", end, restart=True)
    assert femgpu.read_result(case.parent / "out").status == "finished"


def test_restarting_a_converged_run_says_so(tmp_path):
    options = {"overrides": "output.pictures=false", "output": tmp_path, "backend": "cpu"}
    first = femgpu.run(EXAMPLES / "heat_sink.toml", **options)
    again = femgpu.run(EXAMPLES / "heat_sink.toml", restart=True, **options)
    assert_same_run(again, first)
    assert "had converged before this restart" in again.message


@pytest.mark.gpu
def test_a_restart_can_change_back_end(case):
    run(case, "parts", "run.steps=10", backend="cuda")
    run(case, "parts", "run.steps=25", restart=True)
    assert_close_fields(run(case, "parts", backend="cuda", restart=True), run(case, "whole"), 1e-9)


@pytest.mark.filterwarnings("ignore::femgpu.InputWarning")
def test_a_checkpoint_of_release_0_1_still_goes_on(case, physics):
    (case.parent / "old").mkdir()
    shutil.copy(FIXTURES / f"{physics}-0.1.0.h5", case.parent / "old/checkpoint.h5")
    options = {"mesh": FIXTURES / "mesh.msh", "restart": True}
    run(case, "old", f"run.steps={FIXTURE_STEP}", **options)
    loaded = read_checkpoint(case.parent / "old/checkpoint.h5").state
    for name, values in read_checkpoint(FIXTURES / f"{physics}-0.1.0.h5").state.items():
        assert_allclose(loaded[name], values, rtol=1e-12, err_msg=name)
    result = run(case, "old", **options)
    assert (result.status, result.history["step"][0]) == ("finished", FIXTURE_STEP + 1)


def wait_for_new_checkpoint(path, process):
    before = path.stat().st_mtime_ns if path.exists() else None
    while process.poll() is None and (not path.exists() or path.stat().st_mtime_ns == before):
        time.sleep(0.002)


@pytest.mark.skipif(not KILLS, reason="set FEMGPU_KILLS")
def test_a_run_killed_again_and_again_gives_the_same_bits(case, backend):
    """Checkpoints and frames come so often that many of the kills land in the middle of one."""
    settings = [f"run.steps={1000 * KILLS}", "output.checkpoint_every=20", "output.fields_every=50"]
    whole = run(case, "whole", settings[0], backend=backend)
    folder = case.parent / "killed"
    command = [
        sys.executable,
        "-m",
        "femgpu",
        "run",
        case,
        "--backend",
        backend,
        "--output",
        folder,
        "--restart",
    ]
    command += [f"--set={each}" for each in (*settings, "output.pictures=false")]
    saved = set()
    for delay in np.random.default_rng(7).uniform(0, 0.05, KILLS):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            wait_for_new_checkpoint(folder / "checkpoint.h5", process)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        saved.add(read_checkpoint(folder / "checkpoint.h5").wall_seconds)
    assert len(saved) == KILLS
    assert_same_run(run(case, "killed", *settings, backend=backend, restart=True), whole)
    assert (folder / "series.xdmf").read_text().count("<Time ") == 20 * KILLS + 1
