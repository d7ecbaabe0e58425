"""Solvers: a case's physics, stepped on a back end."""

from importlib import import_module

from femgpu import timing
from femgpu.backends import Backend
from femgpu.case import Case
from femgpu.mesh import Mesh
from femgpu.solvers.base import Solver
from femgpu.solvers.part import Part


def solver_on(case: Case, part: Part) -> Solver:
    """Each physics is a package here with a `build(case, part)`; a run imports only its own."""
    return import_module(f"{__name__}.{case.physics}").build(case, part)


def build_solver(case: Case, mesh: Mesh, backend: Backend, strategy: str = "auto") -> Solver:
    with timing.phase("prepare"):
        return solver_on(case, Part(mesh, backend, strategy, case.run.ordering))
