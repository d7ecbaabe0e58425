"""Solvers for compressible flow."""

from femgpu.case import FlowCase
from femgpu.solvers.base import Solver
from femgpu.solvers.flow.explicit import ExplicitFlow
from femgpu.solvers.part import Part


def build(case: FlowCase, part: Part) -> Solver:
    return ExplicitFlow(case, part)
