"""Solid cases in a few words, solved with no output folder."""

import numpy as np

from femgpu import load_case
from femgpu.backends import select_backend
from femgpu.case import check_case
from femgpu.mesh import generate
from femgpu.solvers import build_solver

KINDS = {"triangle": 2, "quad": 2, "tetra": 3, "hexahedron": 3}
STEADY = {"steady": True, "tolerance": 1e-11}
ELASTIC = {"model": "linear-elastic", "density": 1, "young": 1, "poisson": 0.3}
RUBBER = {"model": "neo-hookean", "density": 1, "shear": 1, "bulk": 10}
METAL = ELASTIC | {"model": "j2", "yield_stress": 0.003, "hardening": 0.01}


def box(cell, count=3):
    return generate((count,) * KINDS[cell], cell=cell, irregular=True)


def rollers(dimension):
    return {f"{axis}min": {"displacement": {axis: 0}} for axis in "xyz"[:dimension]}


def clamp(dimension):
    return {"displacement": dict.fromkeys("xyz"[:dimension], 0)}


def started(mesh, material, boundary, run, solid=None, state=None, probes=None, **options):
    materials = material if isinstance(material, list) else [material]
    tables = {"solid": solid or {}, "material": materials, "boundary": boundary, "run": run}
    case = check_case(load_case(tables | {"probes": probes or {}}), mesh)
    backend = select_backend(options.get("backend", "cpu"), options.get("precision", "double"))
    solver = build_solver(case, mesh, backend, options.get("strategy", "auto"))
    solver.start(state)
    return solver


def ended(*arguments, **options):
    """The solver, and its history by column."""
    solver = started(*arguments, **options)
    return solver, dict(zip(solver.columns, solver.advance(10**6).T, strict=True))


def solved(*arguments, **options):
    solver, history = ended(*arguments, **options)
    assert solver.status in ("finished", "converged"), solver.reason
    return solver, history


def boundary(solver, name, quantity):
    return np.array(solver.report()["boundaries"][name][quantity])


def impact(cell="triangle", count=4, steps=60, **options):
    """A plastic block that hits a rigid plane while a pressure and a support work on it."""
    dimension = KINDS[cell]
    up = [0] * (dimension - 1) + [1]
    solid = {
        "initial_velocity": [-0.05 * each for each in up],
        "rigid_plane": {"point": [0] * dimension, "normal": up},
    }
    tables = {
        "xmin": {"displacement": {"x": 0.01}, "curve": [[0, 0], [3, 1]]},
        "xmax": {"pressure": 0.001},
    }
    return solved(box(cell, count), METAL, tables, {"steps": steps}, solid, **options)
