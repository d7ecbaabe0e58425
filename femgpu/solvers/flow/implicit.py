"""Steady flow by implicit steps in pseudo-time: defect correction, with Anderson's acceleration.

Every field stays on the device. Between the parts of a step the host reads a few sums, and decides.
"""

from math import isclose, sqrt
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

_SAME_CASE = 1e-6  # a checkpoint's residual is within this share of what its state now gives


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
        if not self.residual.openings:
            masses = self.residual.data["volume"].read() * self._initial[:, 0] / self.scales.density
            self._mass = float(self.part.sum(masses[: self.part.owned].sum()))
        self._step = Step(self.residual, self._w, survey, data)
        return survey + clock, self.sampling(self._w) + clock, []

    def load(self, state: dict[str, Array] | None) -> None:
        self._w.write(self.unpacked(state)[1])

    def resume(self, state: dict[str, Array] | None) -> None:
        self._verdict = ""
        super().resume(state)
        residual = sqrt(self.readings["squares"])
        self._ramp = Ramp.of(state) if state and Ramp.is_in(state) else Ramp(residual)
        if not isclose(self._ramp.residual, residual, rel_tol=_SAME_CASE):
            self._ramp = self._ramp.for_another_case(residual)
        elif state:
            for name, stack in self._step.history.items() if len(self._ramp.gram) else ():
                stack.write(self.part.from_file_order(state[name]))
            self._judge_stall()
            self._read(self.steps)

    def _attempt(self) -> bool:
        """Move to a new state, and say whether it is fit to keep."""
        ramp = self._ramp
        ramp.cfl = min(ramp.cfl, self.run.cfl or HIGHEST_CFL)
        self._step.correct(ramp.cfl, ramp.sweeps, len(ramp.gram))
        sums = self.scalars.read()
        ramp.gram = anderson.bordered(ramp.gram, sums["dots"], float(sums["square"]))
        if not (np.isfinite(ramp.gram).all() and sums["square"] > 0):
            return False
        # Steps in pseudo-time do not conserve mass, and in a closed vessel nothing else would restore it.
        refill = 0.0 if self.residual.openings else self._mass / float(sums["mass"]) - 1
        self._step.move(*anderson.weights(ramp.gram), refill)
        sums = self.scalars.read()
        if not (sums["stable"] > 0 and ramp.allows(residual := sqrt(sums["squares"]))):
            return False
        drift = sqrt(sums["drift"] / sums["square"])
        watched = np.array([sums[name] for name in ("means", "monitors") if name in sums])
        ramp.accept(residual, float(sums["asked"]), drift, watched)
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
        self._judge_stall()

    def _judge_stall(self) -> None:
        """End a run whose residual will fall no further, if its answer stands.

        A closed vessel never settles: refilling it can hold still a flow that has no steady state.
        """
        ramp = self._ramp
        if ramp.stalled < PATIENCE or self.scalars.read()["halt"] not in (Halt.RUNNING, Halt.NOT_CONVERGED):
            return
        if ramp.residual <= self._noise:
            self._verdict = "only rounding error is left"
        elif self.residual.openings and ramp.settled(self._worst):
            watched = "forces" if self.walls else "mean density, speed and pressure"
            self._verdict = (
                f"the {watched} settled to {SETTLED:g} over {PATIENCE} steps, "
                f"while the residual stalled after falling by {ramp.residual / self._worst:.2g}"
            )
        if self._verdict:
            self.scalars.write(halt=Halt.CONVERGED)

    def why(self, halt: Halt, fall: float | None) -> str:
        if fall is None and self.steps:
            fall = sqrt(self.readings["squares"]) / (self._worst or 1)
        return self._verdict or super().why(halt, fall)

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
