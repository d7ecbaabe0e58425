"""Solvers for solids: explicit dynamics, and static answers by dynamic relaxation."""

from femgpu.case import SolidCase
from femgpu.solvers.base import Solver
from femgpu.solvers.part import Part
from femgpu.solvers.solid.dynamic import DynamicSolid
from femgpu.solvers.solid.static import StaticSolid


def build(case: SolidCase, part: Part) -> Solver:
    return StaticSolid(case, part) if case.run.steady else DynamicSolid(case, part)
