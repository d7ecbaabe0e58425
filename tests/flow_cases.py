"""Small flow cases, run without an output folder."""

import numpy as np

from femgpu.backends import select_backend
from femgpu.case import check_case, load_case
from femgpu.mesh import generate
from femgpu.solvers import build_solver

UNIT_GAS = {"gas_constant": 1.0, "pressure": 1.0, "temperature": 1.0}
WALLS, FAR = {"*": {"type": "slip-wall"}}, {"*": {"type": "far-field"}}


def started(mesh, flow, boundary, run, strategy="auto", backend="cpu", precision="double", **tables):
    case = check_case(load_case({"flow": flow, "boundary": boundary, "run": run, **tables}), mesh)
    backend = select_backend(backend, precision) if isinstance(backend, str) else backend
    solver = build_solver(case, mesh, backend, strategy)
    solver.start()
    return solver


def solve(*arguments, **options):
    solver = started(*arguments, **options)
    solver.advance(10**6)
    return solver


def channel(shape, steps, **options):
    """A pulse in a channel with every kind of inviscid boundary."""
    boundary = {
        "xmin": {"type": "inlet", "total_pressure": 1.2, "total_temperature": 1.05},
        "xmax": {"type": "outlet", "pressure": 1.0},
        "ymin": {"type": "slip-wall"},
        **FAR,
    }
    initial = {"pressure": "1 + 3 * exp(-30 * ((x - 0.5)**2 + (y - 0.3)**2))"}
    mesh, flow = generate(shape, cell="mixed", irregular=True), {"mach": 0.5, "initial": initial, **UNIT_GAS}
    return solve(mesh, flow, boundary, {"steps": steps}, probes={"middle": [0.5] * len(shape)}, **options)


def assert_same_flow(solver, reference, tolerance):
    for name, values in reference.fields().items():
        np.testing.assert_allclose(solver.fields()[name], values, rtol=0, atol=tolerance)
