"""Solvers for compressible flow."""

from femgpu.case import FlowCase
from femgpu.solvers.base import Solver
from femgpu.solvers.flow.explicit import ExplicitFlow
from femgpu.solvers.part import Part


def build(case: FlowCase, part: Part) -> Solver:
    if case.run.steady and case.run.integrator in (None, "implicit"):
        from femgpu.solvers.flow.implicit import ImplicitFlow

        return ImplicitFlow(case, part)
    return ExplicitFlow(case, part)
