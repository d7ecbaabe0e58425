"""A small case of each physics, with state that a careless restart would lose.

`python tests/restart_cases.py` saves this release's checkpoints of them as fixtures.
"""

import shutil
import tempfile
from pathlib import Path

import femgpu
from femgpu.mesh import generate, write_mesh

FIXTURES = Path(__file__).parent / "running" / "checkpoints"
FIXTURE_STEP = 17
FLOW = """
[flow]
mach = 0.6
[flow.initial]
density = "1.2 + 0.3 * sin(5 * x) * y"
[boundary.ymin]
type = "slip-wall"
[boundary."*"]
type = "far-field"
"""
SOLID = """
[solid]
initial_velocity = [0.0, -100.0]
[[material]]
model = "j2"
density = 8930.0
young = 117e9
poisson = 0.35
yield_stress = 400e6
hardening = 100e6
[boundary.ymin]
displacement = { y = 0 }
"""
HEAT = """
[heat]
initial = "300 + 20 * x * y"
[[material]]
density = 1.0
conductivity = 1.0
specific_heat = 1.0
[boundary.xmin]
heat_flux = 100.0
curve = [[0.0, 0.0], [1000.0, 50.0]]
[boundary.xmax]
convection = { coefficient = 0.5, ambient = 280.0 }
"""
CASES = {"flow": FLOW, "solid": SOLID, "heat": HEAT}


def small_mesh():
    return generate((8, 6), irregular=True)


def write_case(folder, physics):
    path = folder / f"{physics}.toml"
    path.write_text(f'mesh = "mesh.msh"\n{CASES[physics]}[run]\nsteps = 40\n[probes]\na = [0.3, 0.4]\n')
    return path


def save_fixtures(scratch):
    if not (FIXTURES / "mesh.msh").exists():
        write_mesh(small_mesh(), FIXTURES / "mesh.msh")
    options = {"mesh": femgpu.read_mesh(FIXTURES / "mesh.msh"), "overrides": {"run.steps": FIXTURE_STEP}}
    for physics in CASES:
        folder = femgpu.run(write_case(scratch, physics), backend="cpu", **options).folder
        shutil.copy(folder / "checkpoint.h5", FIXTURES / f"{physics}-{femgpu.__version__}.h5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save_fixtures(Path(scratch))
