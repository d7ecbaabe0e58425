"""Steady flow by implicit steps in pseudo-time: defect correction, with Anderson's acceleration.

Every field stays on the device. Between the parts of a step the host reads a few sums, and decides.
"""

from math import sqrt
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Launch
from femgpu.physics.clock import Halt, tick
from femgpu.physics.flow import gas
from femgpu.solvers.base import Failure
from femgpu.solvers.flow import anderson
from femgpu.solvers.flow.ramp import HIGHEST_CFL, PATIENCE, SETTLED, Ramp
from femgpu.solvers.flow.results import COEFFICIENTS
from femgpu.solvers.flow.solver import FlowSolver
from femgpu.solvers.flow.step import Step, step_scalars

_SAME_CASE = 0.5  # a checkpoint's residual is within this share of what its state now gives


class ImplicitFlow(FlowSolver):
    steady_steps = 2000

    def extra_scalars(self) -> dict[str, Any]:
        monitors = {"monitors": np.zeros(len(COEFFICIENTS))} if self.walls else {}
        return {"stable": 0, "squares": 0, **monitors, **step_scalars()}

    def noise(self) -> float:
        """In single precision, smooth errors go on falling long after rounding hides their residual."""
        self._noise = super().noise()
        return self._noise if self.domain.backend.precision == "double" else 0.0

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        """The steps that it returns only end a step."""
        data, self._w = self.discretise(courant=1.0), self.new_state()
        survey, clock = self.survey(self._w), self.domain.control(tick, self.clock)
        self._step = Step(self.residual, self._w, survey, data)
        return survey + clock, self.sampling(self._w) + clock, []

    def load(self, state: dict[str, Array] | None) -> None:
        self._w.write(self.unpacked(state)[1])

    def start(self, state: dict[str, Array] | None = None) -> None:
        self._settled = self._rounded = False
        super().start(state)
        self._ramp = Ramp(sqrt(self.readings["squares"]))
        if not state or "ramp_cfl" not in state:
            return
        earlier = Ramp.of(state)
        if abs(earlier.residual - self._ramp.residual) <= _SAME_CASE * earlier.residual:
            self._ramp = earlier
            for name, stack in self._step.history.items() if len(earlier.gram) else ():
                stack.write(self.part.from_file_order(state[name]))

    def _attempt(self) -> bool:
        """Move to a new state, and say whether it is fit to keep."""
        ramp = self._ramp
        ramp.cfl = min(ramp.cfl, self.run.cfl or HIGHEST_CFL)
        self._step.correct(ramp.cfl, ramp.sweeps, len(ramp.gram))
        sums = self.scalars.read()
        ramp.gram = anderson.bordered(ramp.gram, sums["dots"], float(sums["square"]))
        if not (np.isfinite(ramp.gram).all() and sums["square"] > 0):
            return False
        self._step.move(*anderson.weights(ramp.gram))
        sums = self.scalars.read()
        if not (sums["stable"] > 0 and ramp.allows(residual := sqrt(sums["squares"]))):
            return False
        drift = sqrt(sums["drift"] / sums["square"])
        ramp.accept(residual, float(sums["asked"]), drift, sums["monitors" if self.walls else "means"])
        return True

    def _launch(self, count: int) -> None:
        """One step, however many are asked for. It is tried again, more gently, until it is fit to keep."""
        while not self._attempt():
            self._step.undo()
            self._ramp.reject()
            if self._ramp.hopeless:
                self.scalars.write(stable=-1)
                break
        super()._launch(1)
        self._rounded = self._ramp.stalled >= PATIENCE and self._ramp.residual <= self._noise
        self._settled = self._rounded or self._ramp.settled(self._worst)
        if self._settled and self.scalars.read()["halt"] in (Halt.RUNNING, Halt.NOT_CONVERGED):
            self.scalars.write(halt=Halt.CONVERGED)

    def why(self, halt: Halt, fall: float | None) -> str:
        if halt != Halt.CONVERGED or self._rounded or not self._settled:
            return super().why(halt, fall)
        return (
            f"the {'forces' if self.walls else 'mean density, speed and pressure'} settled to {SETTLED:g} "
            f"over {PATIENCE} steps, while the residual stalled after a fall of {fall:.1g}"
        )

    def stored(self) -> dict[str, Array]:
        w = self.part.collect(self._w)
        return self.packed(gas.conserved(self.scheme.primitive(w).T, self.flow.gamma).T, w)

    def state(self) -> dict[str, Array]:
        state, count = super().state() | self._ramp.state(), len(self._ramp.gram)
        for name, stack in self._step.history.items() if count else ():
            state[name] = self.part.in_file_order(stack.read(count))
        return state

    def primitive(self) -> Array:
        w = self.part.with_halo(self._w.read())
        return np.ascontiguousarray(self.scheme.primitive(w).T, np.float64)

    def failure(self) -> Failure:
        mend = "Check the mesh, the boundaries and the initial state there, or lower flow.order to 1."
        return self.failure_in([self._w], mend)
