import json
import signal
import subprocess
import sys
import time

import pytest
from restart_cases import small_mesh, write_case

import femgpu
from femgpu import cli
from femgpu.mesh import write_mesh


@pytest.fixture
def case(tmp_path):
    folder = tmp_path / "essai à moi"
    folder.mkdir()
    write_mesh(small_mesh(), folder / "mesh.msh")
    return write_case(folder, "flow")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command in this process, and gives its exit status, output and errors."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["femgpu", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_imports_neither_numba_nor_numpy(arguments):
    program = [sys.executable, "-X", "importtime", "-m", "femgpu", *arguments]
    done = subprocess.run(program, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "numpy"}


def test_every_public_name_loads():
    assert all(getattr(femgpu, name) is not None for name in femgpu.__all__)
    assert callable(femgpu.run) and callable(femgpu.plot)


def test_doctor_covers_the_gpu_threads_and_mpi(command):
    status, out, _ = command("doctor")
    assert status == 0
    assert all(subject in out for subject in ("GPU", "CUDA packages", "threads", "MPI"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "flow.mahc=1"], "Did you mean 'mach'"),
        (["--set", "probes.far=[5, 5]"], "far"),
        (["--set", "flow.initial.pressure=x - 0.5"], "pressure"),
        (["--mesh", "absent.su2"], "absent.su2"),
        (["--strategy", "tiles"], "tile"),
        (["--precision", "half"], "double"),
        (["--threads", "0"], "1 or more"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, case, flags, cause):
    status, _, errors = command("run", case, "--backend", "cpu", "--set", "output.pictures=false", *flags)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert cause in errors


def test_a_blow_up_exits_3_and_says_where(command, case):
    status, _, errors = command("run", case, "--backend", "cpu", "--set", "run.cfl=200")
    assert status == 3
    assert all(part in errors for part in ("Diverged at step", " at node ", "cfl", "fields.vtu"))
    assert femgpu.read_result(case.with_suffix(".out")).fields["pressure"].min() > 0
    assert (case.with_suffix(".out") / "field.png").exists()


def test_init_writes_a_new_file_and_never_replaces_one(command, case):
    target = case.parent.parent / "new.toml"
    arguments = ("init", case.parent / "mesh.msh", "--physics", "heat", "--output", target)
    assert command(*arguments)[0] == 0
    assert 'mesh = "essai à moi/mesh.msh"' in target.read_text(encoding="utf-8")
    status, _, errors = command(*arguments)
    assert status == 2
    assert "exists" in errors


def test_sigterm_leaves_a_checkpoint_pictures_and_status_143(case):
    folder = case.with_suffix(".out")
    program = [sys.executable, "-m", "femgpu", "run", case, "--backend", "cpu", "--set", "run.steps=1e9"]
    with subprocess.Popen(program, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (folder / "mesh.h5").exists():
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert json.loads((folder / "summary.json").read_text())["status"] == "interrupted"
    assert {"checkpoint.h5", "field.png", "report.html"} <= {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("lost", ["| true", ">&-", ">/dev/full", "2>&1 | true"])
def test_a_lost_log_changes_neither_the_run_nor_its_status(case, lost):
    line = f'"$0" -m femgpu run "$1" --restart --set output.pictures=false {lost}'
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line, sys.executable, case], capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)
    assert femgpu.read_result(case.with_suffix(".out")).status == "finished"


def test_a_case_that_cannot_be_printed_exits_1(case):
    line = '"$0" -m femgpu init "$1" --physics heat >/dev/full'
    done = subprocess.run(
        ["bash", "-c", line, sys.executable, case.with_name("mesh.msh")], capture_output=True
    )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"cannot write to standard output" in done.stderr
