"""Solids at rest, by dynamic relaxation."""

import warnings
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.loop import Function
from femgpu.case import SolidCase
from femgpu.errors import InputWarning
from femgpu.physics.clock import Halt
from femgpu.physics.solid.relaxation import ADRIFT_STEPS, SUMS, Memory, Settler, relax
from femgpu.solvers.part import Part
from femgpu.solvers.solid.stepping import SolidSolver

_FEWEST_LOADING_STEPS = 50
_FEWEST_PLASTIC_STEPS = 1000
_MOST_LOADING_STEPS = 20_000
_STRAIN_A_STEP = 0.02  # the most that a moving support may add to its cells
_PLASTIC_RADIANS = 50  # of the slowest mode, over which loads rise if a material can yield


class StaticSolid(SolidSolver):
    mend = "Check the loads and supports: the body may not be able to carry them. Or refine the mesh there"

    def __init__(self, case: SolidCase, part: Part) -> None:
        super().__init__(case, part, ("load_factor",))
        self._finals = np.array([points[-1][1] if points else 1.0 for points in self.conditions.curves])
        if case.solid.initial_velocity:
            warnings.warn(
                f"{case.label('solid.initial_velocity')}: a steady run ignores it", InputWarning, stacklevel=2
            )

    def carried(self) -> dict[str, Any]:
        return {"velocity": self.units.length, "trail": np.array([[self.units.length], [self.units.force]])}

    def extra_scalars(self) -> dict[str, Any]:
        own = {"memory": Memory(), "recalled": Memory(), "sums": np.zeros(SUMS), "ahead": 0.0}
        return super().extra_scalars() | own

    def _pace(self) -> Array:
        """A moving support must not crush its cells, nor a wave or an overshoot leave plastic strain."""
        travel = np.linalg.norm(np.einsum("c,ncd->nd", self._finals, self.conditions.motions), axis=1)
        owned = self.part.owns(self.conditions.members)
        cells = self.part.max((travel[owned] / self.heights[owned]).max(initial=0))
        yields = [x.yield_stress / (3 * x.moduli[0]) for x in self.case.material if x.yield_stress]
        fewest = _FEWEST_PLASTIC_STEPS if yields else _FEWEST_LOADING_STEPS
        steps = np.clip(cells / min([_STRAIN_A_STEP, *yields]), fewest, _MOST_LOADING_STEPS)
        return np.array([1 / (_MOST_LOADING_STEPS if yields else steps), 1 / steps, 1 / _PLASTIC_RADIANS])

    def settings(self) -> dict[str, Any]:
        epsilon = float(np.finfo(self.domain.backend.real).eps)
        return super().settings() | {"pace": self._pace(), "finals": self._finals, "epsilon": epsilon}

    def functions(self) -> tuple[Function, Function, Function]:
        settler = Settler(self.plane_axes)
        return relax, settler.conclude, settler.plan

    def beginning(self) -> tuple[Any, dict[str, Array]]:
        return Memory(), {}

    def span_ahead(self) -> float:
        return 1.0

    def why(self, halt: Halt, fall: float | None) -> str:
        memory = Memory(*self.readings["memory"])
        if halt == Halt.NOT_CONVERGED and memory.adrift >= ADRIFT_STEPS:
            return (
                "the body keeps moving against no stiffness, so it can never settle. "
                "Support it in the direction of the loads, or lower them if it has collapsed"
            )
        if halt == Halt.NOT_CONVERGED and (memory.progress < 1 or (fall or 0) <= self.run.tolerance):
            return f"run.max_steps stopped it at step {self.steps}, while the body was still moving"
        return super().why(halt, fall)
