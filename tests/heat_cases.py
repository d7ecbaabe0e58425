"""Heat cases in a few words, solved with no output folder."""

from femgpu import load_case
from femgpu.backends import select_backend
from femgpu.case import check_case
from femgpu.mesh import CELL_TYPES, generate
from femgpu.solvers import build_solver

UNIT = {"density": 1, "conductivity": 1, "specific_heat": 1}
STEADY = {"steady": True, "tolerance": 1e-12}
# Each cell type, and the mixtures, with its dimension.
KINDS = [*((name, kind.dimension) for name, kind in CELL_TYPES.items()), ("mixed", 2), ("mixed", 3)]
EVERY_CONDITION = {
    "xmin": {"temperature": 3, "curve": [[0, 1], [0.004, 2]]},
    "xmax": {"heat_flux": 5, "curve": [[0, 0], [0.002, -1], [0.005, 1]]},
    "ymin": {"convection": {"coefficient": 4, "ambient": 2}},
}


def box(cell, dimension, count=4, irregular=True):
    return generate((count,) * dimension, cell=cell, irregular=irregular)


def started(mesh, boundary, run, heat=None, material=(UNIT,), state=None, probes=None, **options):
    tables = {"heat": heat or {}, "material": list(material), "boundary": boundary, "run": run}
    case = check_case(load_case(tables | {"probes": probes or {}}), mesh)
    backend = select_backend(options.get("backend", "cpu"), options.get("precision", "double"))
    solver = build_solver(case, mesh, backend, options.get("strategy", "auto"))
    solver.start(state)
    return solver


def solved(*arguments, **options):
    solver = started(*arguments, **options)
    solver.advance(10**6)
    assert solver.status in ("finished", "converged")
    return solver


def temperature(solver):
    return solver.fields()["temperature"]


def flows(solver):
    return {name: each["heat_flow"] for name, each in solver.report()["boundaries"].items()}
