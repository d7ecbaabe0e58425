import json
import subprocess
import sys

import pytest
from mesh.samples import HERE
from typer.testing import CliRunner

from femgpu.cli.mesh import app
from femgpu.errors import InputError


def mesh_command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_generate_refine_convert_and_info(tmp_path):
    mesh_command(
        "generate",
        tmp_path / "a.msh",
        "--shape",
        "4x2",
        "--size",
        "2, 1",
        "--origin",
        "-1,0",
        "--cell",
        "quad",
    )
    mesh_command("refine", tmp_path / "a.msh", tmp_path / "b.inp")
    mesh_command("convert", tmp_path / "b.inp", tmp_path / "c.vtu")
    report = json.loads(mesh_command("info", tmp_path / "c.vtu", "--json"))
    assert (report["nodes"], report["cells"], report["edges"], report["measure"]) == (45, {"quad": 32}, 76, 2)
    assert report["bounds"] == [[-1, 0], [1, 1]]
    assert report["boundaries"] == {"xmin": 4, "xmax": 4, "ymin": 8, "ymax": 8}
    assert (report["valence"]["min"], report["valence"]["max"]) == (2, 4)
    assert min(report["colors"].values()) >= 4
    assert report["quality"]["scaled_jacobian"]["min"] == 1


def test_info_lists_groups_and_bare_faces():
    shown = mesh_command("info", HERE / "awkward/same_name_41.msh")
    assert "top edge: 2 faces" in shown
    assert "8, of which 4 are in no boundary" in shown


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.msh", ["--shape", "4,x"], "--shape"),
        ("a.stl", ["--shape", "4,4"], r"Use one of: \.msh"),
        ("a.su2", ["--shape", "4,4", "--binary"], r"\.msh files alone"),
        ("a.msh", ["--shape", "4,4", "--msh-version", "3"], r"4\.1 or 2\.2"),
    ],
)
def test_bad_option_writes_nothing(tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        mesh_command("generate", tmp_path / name, *options)
    assert not list(tmp_path.iterdir())


def test_heavy_libraries_load_only_when_needed():
    script = f"""
import sys, femgpu.cli.mesh
assert "numpy" not in sys.modules
from femgpu.mesh import read_mesh
read_mesh({str(HERE / "awkward/names.su2")!r})
assert not {{"meshio", "h5py", "scipy.sparse", "scipy.spatial"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
