"""Neo-Hookean element steps a second on one core, beside CalculiX's explicit solver on the same mesh.

    python benchmarks/solid_cpu.py [--side 20]

A block of tets is clamped at its foot and sags under gravity. Times are CPU seconds of whole steps.
CalculiX (`ccx` on the PATH) runs twice, and the difference leaves out its start.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from femgpu import load_case, threads
from femgpu.backends import select_backend
from femgpu.case import check_case
from femgpu.mesh import Mesh, generate
from femgpu.solvers import build_solver

SHEAR, BULK, GRAVITY = 1.0, 10.0, 1e-3
STEPS, REPEATS, GOAL = 200, 3, 20
CALCULIX_STEPS = 10, 110
# The tetra setting and the precision. The first is CalculiX's element, and is compared with it.
VARIANTS = [("standard", "double"), ("standard", "single"), ("nodal-pressure", "double")]
DECK = """*MATERIAL, NAME=RUBBER
*HYPERELASTIC, NEO HOOKE
{c10}, {d1}
*DENSITY
1.0
*SOLID SECTION, ELSET=BODY, MATERIAL=RUBBER
*BOUNDARY
FOOT, 1, 3
*STEP, NLGEOM, INC={steps}
*DYNAMIC, EXPLICIT
1.0, 1000.0
*DLOAD
BODY, GRAV, {gravity}, 0.0, 0.0, -1.0
*END STEP
"""


def femgpu_seconds(mesh: Mesh, tetra: str, precision: str) -> float:
    """For one step: the least of a few tries."""
    case = {
        "solid": {"tetra": tetra, "gravity": [0, 0, -GRAVITY]},
        "material": [{"model": "neo-hookean", "density": 1, "shear": SHEAR, "bulk": BULK}],
        "boundary": {"zmin": {"displacement": {"x": 0, "y": 0, "z": 0}}},
        "run": {"steps": STEPS * REPEATS},
    }
    solver = build_solver(check_case(load_case(case), mesh), mesh, select_backend("cpu", precision))
    solver.start()
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        solver.advance(STEPS)
        times.append(time.process_time() - began)
    assert solver.status == "finished"
    return min(times) / STEPS


def mesh_cards(mesh: Mesh) -> str:
    def rows(table: np.ndarray, form: str) -> list[str]:
        return [f"{n}, " + ", ".join(format(x, form) for x in row) for n, row in enumerate(table, 1)]

    foot = map(str, np.flatnonzero(mesh.points[:, 2] == 0) + 1)
    cells = ["*ELEMENT, TYPE=C3D4, ELSET=BODY", *rows(mesh.cells["tetra"] + 1, "d")]
    return "\n".join(["*NODE", *rows(mesh.points, ".12f"), *cells, "*NSET, NSET=FOOT", *foot, ""])


def calculix_seconds(mesh: Mesh) -> float:
    """For one step. Each run ends at its limit on increments."""
    times = []
    for steps in CALCULIX_STEPS:
        with tempfile.TemporaryDirectory() as folder:
            deck = DECK.format(c10=SHEAR / 2, d1=2 / BULK, gravity=GRAVITY, steps=steps)
            Path(folder, "block.inp").write_text(mesh_cards(mesh) + deck)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            single = os.environ | {"OMP_NUM_THREADS": "1"}
            said = subprocess.run(
                ["ccx", "block"], cwd=folder, env=single, capture_output=True, text=True
            ).stdout
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if not re.search(r"max\. # of increments reached", said):
            raise SystemExit(f"CalculiX did not take {steps} steps:\n{said[-2000:]}")
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return float(np.diff(times)[0] / np.diff(CALCULIX_STEPS)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=20, help="cubes along each axis, of six tets each")
    mesh = generate((parser.parse_args().side,) * 3, irregular=True)
    millions = len(mesh.cells["tetra"]) / 1e6
    print(f"{len(mesh.cells['tetra']):,} tets; million element steps a second")
    with threads.limited(1):
        rates = [millions / femgpu_seconds(mesh, *variant) for variant in VARIANTS]
    for (tetra, precision), rate in zip(VARIANTS, rates, strict=True):
        print(f"femgpu, {tetra}, {precision}: {rate:.1f}")
    if not shutil.which("ccx"):
        raise SystemExit("There is no ccx to compare with. On Debian, install calculix-ccx.")
    peer = millions / calculix_seconds(mesh)
    print(f"CalculiX: {peer:.2f}; femgpu is {rates[0] / peer:.0f} times as fast")
    if rates[0] < GOAL * peer:
        raise SystemExit(f"That is under the goal of {GOAL}.")


if __name__ == "__main__":
    main()
