"""The manual's code and commands run, a page at a time, in a copy of the examples.

A block with title="NAME" is saved as that file. Other `sh` and `python` blocks run; `toml` ones load.
"""

import math
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import femgpu
from femgpu.case.values import Table

ROOT = Path(__file__).parents[1]
PAGES = [
    "bench",
    "case",
    "flow",
    "heat",
    "kernels",
    "meshes",
    "output",
    "python",
    "running",
    "solids",
    "steady",
    "tutorial",
]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
SLURM_STAND_INS = 'sbatch() { bash "$@"; }; srun() { "$@"; }; export -f srun\n'


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("examples", "meshes"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.out"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, checkout):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    if "\ngmsh " in text and subprocess.run("gmsh --version", shell=True, capture_output=True).returncode:
        pytest.skip("needs Gmsh")
    blocks, names = BLOCK.findall(text), {}
    assert blocks
    for language, title, code in blocks:
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "sh":
            subprocess.run(["bash", "-ec", SLURM_STAND_INS + code], check=True)
        elif language == "python":
            exec(code, names)
        elif language == "toml":
            femgpu.load_case(tomllib.loads(code))


def tables(kind):
    return [each for child in kind.__subclasses__() for each in (child, *tables(child))]


def test_the_case_reference_names_every_key():
    text = (ROOT / "docs/case.md").read_text(encoding="utf-8")
    keys = {key for table in tables(Table) for key in table.model_fields}
    assert "mach" in keys
    assert not {key for key in keys if not re.search(rf"`\[*{key}\b", text)}


def test_the_wing_example_has_a_wings_lift_and_drag(checkout):
    """Against Helmbold's lift slope for a swept wing, and the induced drag of an elliptic load."""
    changes = {"flow.mach": 0.5, "run.tolerance": 1e-3, "output.pictures": False}
    wing = femgpu.run("examples/wing.toml", overrides=changes).summary["boundaries"]["wing"]
    aspect, mid_chord_slope = 3.2, 0.369
    slope = 2 * math.pi * aspect / (2 + math.sqrt(4 + aspect**2 * (1 - 0.5**2 + mid_chord_slope**2)))
    assert wing["cl"] == pytest.approx(slope * math.radians(3), rel=0.08)
    assert 0 < wing["cd"] - wing["cl"] ** 2 / (math.pi * aspect) < 0.003
