"""Solids in motion, by central differences."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.loop import Function
from femgpu.case import SolidCase
from femgpu.case.expressions import evaluate
from femgpu.physics.solid.dynamics import ENERGIES, SUMS, Memory, Timekeeper, advance
from femgpu.solvers.base import Failure
from femgpu.solvers.curves import LoadCurve
from femgpu.solvers.part import Part
from femgpu.solvers.solid.faults import worst_cell
from femgpu.solvers.solid.stepping import SolidSolver


class DynamicSolid(SolidSolver):
    def __init__(self, case: SolidCase, part: Part) -> None:
        super().__init__(case, part, ENERGIES)
        label = case.label("solid.initial_velocity")
        self._initial = [
            evaluate(each, part.mesh.points, label) for each in case.solid.initial_velocity or ()
        ]
        slower = f"Lower run.cfl from {self.cfl:g}"
        self.mend = (
            slower if self.cfl > 1 else "Apply loads more gently, with a curve, or refine the mesh there"
        )

    def carried(self) -> dict[str, Any]:
        return {"velocity": self.units.speed}

    def reductions(self) -> dict[str, str]:
        boxes = any(group.cells.element.hourglass for group in self.body.groups)
        return super().reductions() | ({"hourglass_energy": "sum"} if boxes else {})

    def extra_scalars(self) -> dict[str, Any]:
        memory, pair = np.zeros(len(Memory._fields)), np.zeros(2)
        own = {"memory": memory, "recalled": memory, "sums": np.zeros(SUMS), "ahead": pair, "spans": pair}
        return super().extra_scalars() | own | {"grown": 0.0, "hourglass_energy": 0.0}

    def functions(self) -> tuple[Function, Function, Function]:
        curves = [LoadCurve(self.domain.backend, points) for points in self.conditions.curves]
        keeper = Timekeeper(curves, self.plane_axes)
        return advance, keeper.conclude, keeper.plan

    def beginning(self) -> tuple[Any, dict[str, Array]]:
        memory = Memory(behind=0.0, planned=2 * self.cfl * self.units.time / self.eigenvalue**0.5)
        return memory, {"velocity": np.column_stack(self._initial)} if self._initial else {}

    def span_ahead(self) -> float:
        return Memory(*self.readings["recalled"]).behind / self.units.time

    def motion(self) -> dict[str, Array]:
        velocity = self.sets["velocity"][1 - self.turn].read().astype(float)
        behind, ahead = (Memory(*self.readings[name]).behind for name in ("recalled", "memory"))
        if self.status != "diverged":
            velocity += (self.sets["velocity"][self.turn].read() - velocity) * (ahead / (behind + ahead))
        return super().motion() | {"velocity": velocity * self.units.speed}

    def failure(self) -> Failure:
        if not self.readings["grown"] or not self.readings["stiffest"] < np.inf:
            return super().failure()
        speeds = np.linalg.norm(self.sets["velocity"][1 - self.turn].read(), axis=1)
        cell = worst_cell(self.part, self.sets["place"][1 - self.turn].read(), speeds)
        supplied = Memory(*self.readings["memory"]).supplied
        quantity = (
            f"energy is growing: it is {self.readings['grown']:.3g} where {supplied:.3g} was put in, most"
        )
        return Failure(quantity, "element", cell.number, cell.place, f"Lower run.cfl from {self.cfl:g}")
