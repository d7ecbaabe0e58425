"""Whatever goes wrong on one rank ends all, with one message and the status that one process would give."""

import json
import os
import subprocess
import sys

import pytest
from restart_cases import CASES

import femgpu
from femgpu.mesh import generate, write_mesh
from femgpu.parallel.launcher import launched


@pytest.fixture
def case(tmp_path):
    write_mesh(generate((12, 4), irregular=True), tmp_path / "mesh.msh")
    path = tmp_path / "case.toml"
    path.write_text(f'mesh = "mesh.msh"\n{CASES["heat"]}[run]\nsteps = 1e9\n[output]\npictures = false\n')
    return path


def summary_of(case):
    return json.loads((case.with_suffix(".out") / "summary.json").read_text())


def assert_ends(done, status, words):
    assert (done.returncode, done.stderr.count(words)) == (status, 1), done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("side", ["x < 0.1", "x > 0.9"])
def test_bad_input_that_one_rank_sees(mpi, case, side):
    done = mpi.femgpu(2, case, "--set", f'heat.initial="log(0.5 - ({side}))"')
    assert_ends(done, 2, "Make it finite")


def test_divergence_is_placed_as_on_one_rank(mpi, case, tmp_path):
    case.write_text(case.read_text().replace(CASES["heat"], CASES["flow"]))
    assert_ends(mpi.femgpu(2, case, "--set", "run.cfl=9", "--strategy", "gather"), 3, "Lower run.cfl")
    with pytest.warns(femgpu.RunWarning):
        alone = femgpu.run(case, overrides={"run.cfl": 9}, strategy="gather", output=tmp_path / "alone")
    assert summary_of(case)["failure"] == alone.summary["failure"]


def test_a_signal_to_one_rank_saves_a_checkpoint(mpi, case):
    done = mpi.femgpu(2, case, sabotage="signal")
    assert_ends(done, 143, "The checkpoint is saved")
    assert done.stdout.count("2 ranks of") == 1
    steps = summary_of(case)["steps"] + 2
    assert len(femgpu.run(case, restart=True, overrides={"run.steps": steps}).history["step"]) == steps


def test_a_failure_on_one_rank(mpi, case):
    assert_ends(mpi.femgpu(2, case, sabotage="between-batches"), 2, "One rank ran short")


def test_a_failure_while_others_wait_for_its_message(mpi, case):
    done = mpi.femgpu(2, case, sabotage="in-message")
    assert done.returncode != 0
    assert done.stderr.count("rank 1 failed: MemoryError: One rank ran short") == 1


def test_ranks_with_different_cases_are_refused(mpi, case):
    code = (
        "import sys; from femgpu.cli import launched, main;"
        "sys.argv[1:] = ['run', 'case.toml', '--output', f'out{launched().rank}']; main()"
    )
    assert_ends(mpi.python(2, "-c", code), 2, "FEMGPU_MPI=0")


def python(case, code, **environment):
    command = [sys.executable, "-c", code, "run", case, "--set", "run.steps=1"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_several_ranks_without_the_extra_are_refused(case):
    code = "import sys; sys.modules['mpi4py'] = None; from femgpu.cli import main; main()"
    assert_ends(python(case, code, SLURM_PROCID="0", SLURM_STEP_NUM_TASKS="4"), 2, "mpi extra")
    assert not case.with_suffix(".out").exists()


def test_one_process_needs_no_mpi(case):
    code = "import sys; sys.modules.update(mpi4py=None, pymetis=None); from femgpu.cli import main; main()"
    done = python(case, code, PMI_RANK="0", PMI_SIZE="1")
    assert (done.returncode, summary_of(case)["ranks"]) == (0, 1)


@pytest.mark.parametrize(
    ("environment", "place"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, (0, 1)),  # a batch script, with no srun
        ({"SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "8"}, (5, 8)),
        ({"SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2", "PMI_RANK": "6", "PMI_SIZE": "8"}, (6, 8)),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, (1, 2)),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2", "FEMGPU_MPI": "0"}, (0, 1)),
    ],
)
def test_launchers_are_recognised(monkeypatch, environment, place):
    monkeypatch.setattr(os, "environ", environment)
    assert launched() == place
