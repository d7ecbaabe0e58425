"""Solvers for heat conduction."""

from femgpu.case import HeatCase
from femgpu.solvers.base import Solver
from femgpu.solvers.heat.steady import SteadyHeat
from femgpu.solvers.heat.transient import TransientHeat
from femgpu.solvers.part import Part


def build(case: HeatCase, part: Part) -> Solver:
    return (SteadyHeat if case.run.steady else TransientHeat)(case, part)
