"""Races femgpu against SU2 on one core, on a flow case with an SU2 mesh. Needs `SU2_CFD` on the PATH.

    python benchmarks/su2.py CASE.toml MESH.su2 [--converge] [--su2 KEY=VALUE...]

SU2 gets the case's flow and boundaries, and the same scheme. By default the time of an explicit second-order
residual is compared, with that of reading and preparing. `--converge` compares whole steady runs instead, for
which `--su2` should tune SU2, as in `--su2 CFL_NUMBER=1000 CFL_ADAPT=NO`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from femgpu.case import FlowCase, load_case
from femgpu.running.driver import read_inputs

MARKERS = {"slip-wall": "EULER", "symmetry": "SYM", "far-field": "FAR", "no-slip-wall": "HEATFLUX"}
LIMITERS = {"venkatakrishnan": "VENKATAKRISHNAN", "barth-jespersen": "BARTH_JESPERSEN", "none": "NONE"}
EXPLICIT = {"TIME_DISCRE_FLOW": "EULER_EXPLICIT", "CFL_NUMBER": 0.5, "CONV_RESIDUAL_MINVAL": -30}
IMPLICIT = {
    "TIME_DISCRE_FLOW": "EULER_IMPLICIT",
    "CFL_NUMBER": 25,
    "CFL_ADAPT": "YES",
    "CFL_ADAPT_PARAM": "(0.5, 1.2, 25, 500, 0.2)",
    "LINEAR_SOLVER": "FGMRES",
    "LINEAR_SOLVER_PREC": "ILU",
    "LINEAR_SOLVER_ERROR": 0.05,
    "LINEAR_SOLVER_ITER": 10,
    "CONV_RESIDUAL_MINVAL": -6,
    "ITER": 400,
}
FEW, MANY, STEPS, STAGES = 2, 60, 40, 3


def settings_of(case: FlowCase, mesh: Path) -> dict:
    flow = case.flow
    settings = {
        "MESH_FILENAME": mesh.resolve(),
        "SOLVER": "NAVIER_STOKES" if flow.reynolds else "EULER",
        "MACH_NUMBER": flow.mach,
        "AOA": flow.angle_of_attack,
        "FREESTREAM_PRESSURE": flow.pressure,
        "FREESTREAM_TEMPERATURE": flow.temperature,
        "REF_DIMENSIONALIZATION": "DIMENSIONAL" if flow.reynolds else "FREESTREAM_PRESS_EQ_ONE",
        "CONV_NUM_METHOD_FLOW": "ROE",
        "ENTROPY_FIX_COEFF": flow.entropy_fix or 0.001,
        "MUSCL_FLOW": "YES",
        "NUM_METHOD_GRAD": "WEIGHTED_LEAST_SQUARES" if flow.reynolds else "GREEN_GAUSS",
        "SLOPE_LIMITER_FLOW": LIMITERS[flow.limiter],
        "CONV_FIELD": "REL_RMS_DENSITY",
        "OUTPUT_FILES": "(SURFACE_CSV)",
        "OUTPUT_WRT_FREQ": 10**6,
    }
    if flow.reynolds:
        settings |= {"REYNOLDS_NUMBER": flow.reynolds, "REYNOLDS_LENGTH": flow.reference.length}
    if others := {each.type for each in case.boundary.values()} - set(MARKERS):
        sys.exit(f"This race takes {', '.join(MARKERS)} boundaries, and not {', '.join(others)}.")
    for kind, marker in MARKERS.items():
        if names := [name for name, each in case.boundary.items() if each.type == kind]:
            entries = [f"{name}, 0" if kind == "no-slip-wall" else name for name in names]
            settings[f"MARKER_{marker}"] = f"({', '.join(entries)})"
    return settings


def su2_seconds(settings: dict) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.cfg").write_text("".join(f"{key}= {value}\n" for key, value in settings.items()))
        start = time.perf_counter()
        subprocess.run(["SU2_CFD", "race.cfg"], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def femgpu_seconds(options: argparse.Namespace, *changes: str) -> dict:
    """The phases of the second run, since the first fills the compile cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "femgpu", "run", options.case, "--mesh", options.mesh]
        command += ["--backend", "cpu", "--threads", "1", "--output", folder, "--overwrite", "--quiet"]
        for _ in range(2):
            subprocess.run(command + [f"--set={change}" for change in changes], check=True)
        return json.loads(Path(folder, "summary.json").read_text())["seconds"]


def show(name: str, theirs: float, ours: float) -> None:
    print(f"{name:24} SU2 {theirs:8.4g} s   femgpu {ours:8.4g} s   {theirs / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case")
    parser.add_argument("mesh", type=Path)
    parser.add_argument("--converge", action="store_true")
    parser.add_argument("--su2", nargs="+", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    case, _ = read_inputs(load_case(options.case), options.mesh)
    settings = settings_of(case, options.mesh) | (IMPLICIT if options.converge else EXPLICIT)
    settings |= dict(each.split("=", 1) for each in options.su2)
    if options.converge:
        theirs, ours = su2_seconds(settings), femgpu_seconds(options)
        show("whole command", theirs, ours["total"])
        show("femgpu without its start", theirs, ours["read"] + ours["prepare"] + ours["solve"])
        return
    ours = femgpu_seconds(options, "run.steady=false", f"run.steps={STEPS}")
    # Noise only adds time, and a difference magnifies it.
    short, long = (min(su2_seconds(settings | {"ITER": count}) for _ in range(3)) for count in (FEW, MANY))
    residual = (long - short) / (MANY - FEW)
    show("a residual", residual, ours["solve"] / STEPS / STAGES)
    show("reading and preparing", short - FEW * residual, ours["read"] + ours["prepare"])


if __name__ == "__main__":
    main()
