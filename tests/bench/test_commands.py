import csv
import json
import os
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

import femgpu
from femgpu.bench import arithmetic
from femgpu.cli.bench import app

QUICK = ["--repeats", "3", "--backend", "cpu"]
SCRIPT = """
import femgpu
from femgpu.mesh import generate

mesh = generate((3, 3))
spread = femgpu.Assembler(lambda u: u[::-1], mesh, "edges", {"u": mesh.points[:, 0]})
"""
CHECKS_ONLY = """
from femgpu import bench, cli

bench.minimum.STEP_NODES = 40
bench.devices.Device.time_launches = lambda self, launches: {"seconds": 1}
cli.main()
"""


def bench(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    "command",
    [
        "reduce --mib 0.1",
        "vector --mib 0.1",
        "memory --mib 0.1",
        "assembly --physics heat-edge --nodes 64,0.2K --strategy auto --strategy Color",
    ],
)
def test_a_benchmark_writes_its_table_and_files(command, tmp_path):
    files = {
        option: tmp_path / f"out.{kind}" for option, kind in (("json",) * 2, ("csv",) * 2, ("plot", "png"))
    }
    result = bench(*command.split(), *QUICK, *(f"--{option}={path}" for option, path in files.items()))
    assert result.exit_code == 0
    assert "cpu, double precision" in result.stdout
    found = json.loads(files["json"].read_text())
    assert {"devices", "versions", "host", "threads", "slurm", "seconds"} <= found.keys()
    assert len(found["results"]) >= 4
    assert all(row["status"] == "ok" and row["seconds"] > 0 for row in found["results"])
    with files["csv"].open(newline="") as file:
        assert [float(row["seconds"]) for row in csv.DictReader(file)] == [
            x["seconds"] for x in found["results"]
        ]
    with Image.open(files["plot"]) as picture:
        assert len(picture.convert("RGB").getcolors(2**24)) > 20


def test_it_says_what_it_left_out_with_no_gpu():
    if femgpu.backends.diagnose_gpu().usable:
        pytest.skip("there is a GPU")
    assert "Everything on the GPU is left out" in bench("memory", "--mib", 0.1).stdout


def test_a_wrong_kernel_fails_the_command_and_spares_the_other_rows(monkeypatch):
    monkeypatch.setitem(arithmetic._WORK, "add", ([(arithmetic.multiply, "xyz")], lambda x, y: x + y))
    result = bench("vector", "--mib", 0.1, *QUICK)
    assert result.exit_code == 1
    assert [line.split()[1] for line in result.stdout.splitlines() if "WRONG" in line] == ["add"]
    assert "indirect, random" in result.stdout


def test_a_script_and_a_mesh_can_be_raced(tmp_path):
    (tmp_path / "own.py").write_text(SCRIPT)
    assert "spread on 16 nodes" in bench("assembly", tmp_path / "own.py", "--strategy=tile", *QUICK).stdout
    femgpu.write_mesh(femgpu.mesh.generate((2, 2, 2)), tmp_path / "box.msh")
    result = bench("assembly", tmp_path / "box.msh", "--physics=heat-edge", "--strategy=auto", *QUICK)
    assert "heat-edge on 27 nodes" in result.stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("assembly --strategy colour", "no strategy 'colour'"),
        ("assembly --nodes 100,000", "commas between"),
        ("assembly --nodes many", "commas between"),
        ("assembly --cell cube", "no cell 'cube'"),
        ("assembly absent.toml", "cannot read the case"),
        ("assembly absent.py", "no such script"),
        ("assembly case.toml --sweep", "generate meshes"),
        ("reduce --mib 0", "positive"),
        ("reduce --repeats 1", "repeats is 1"),
        ("vector --json absent/out.json", "folder that exists"),
        ("memory --plot out.doc", ".png"),
    ],
)
def test_bad_input_names_its_cause(command, cause):
    with pytest.raises(femgpu.InputError, match=cause):
        bench(*command.split())


@pytest.mark.parametrize("command", ["reduce --mib 0.001", "vector --mib 0.0005"])
def test_the_gpu_kernels_in_the_simulator(command):
    pytest.importorskip("numba_cuda")
    arguments = [
        sys.executable,
        "-c",
        CHECKS_ONLY,
        "bench",
        *command.split(),
        "--backend=cuda",
        "--repeats=3",
    ]
    done = subprocess.run(
        arguments, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "cuda, double precision" in done.stdout


@pytest.mark.gpu
@pytest.mark.parametrize(
    "command",
    ["reduce --mib 8", "vector --mib 8", "memory --mib 8", "assembly --physics heat-edge --nodes 5k"],
)
def test_on_a_gpu(command):
    result = bench(*command.split(), "--repeats", 3)
    assert result.exit_code == 0, result.stdout
    assert "CUDA events" in result.stdout
