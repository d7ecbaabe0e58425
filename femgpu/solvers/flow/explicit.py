"""Flow by explicit Runge-Kutta steps: one time step for all nodes, or each node's own in a steady run."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Launch
from femgpu.case import FlowCase
from femgpu.physics.clock import tick
from femgpu.physics.flow import gas
from femgpu.physics.flow.stages import INTEGRATORS, Stage
from femgpu.solvers.base import Failure
from femgpu.solvers.flow.solver import FlowSolver
from femgpu.solvers.part import Part

_CFL = {"euler": 0.5, "ssp-rk2": 1.0, "ssp-rk3": 1.5}


class ExplicitFlow(FlowSolver):
    def __init__(self, case: FlowCase, part: Part) -> None:
        self.integrator = case.run.integrator or "ssp-rk3"
        self.cfl = case.run.cfl or _CFL[self.integrator]
        super().__init__(case, part)

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        domain, scheme, weights = self.domain, self.scheme, INTEGRATORS[self.integrator]
        data, residual = self.discretise(self.cfl * self.scales.time), self.residual
        self._q = domain.zeros((scheme.variables,)), domain.zeros((scheme.variables,))
        # The primitive state after each stage; the last is also the next step's first.
        self._w = [self.new_state() for _ in weights]
        look = self.survey(self._w[-1], tick)
        data = data | {
            "q": self._q[0],
            "q_next": self._q[1],
            "per_time": 1 / self.scales.time,
            "step_length": data.get("local_dt", self.scalars["dt"]),
        }
        first, *later = (Stage(scheme, each, n == len(weights)) for n, each in enumerate(weights, 1))
        step = domain.map(first.first_stage, data | {"w_next": self._w[0]})
        for stage, w, w_next in zip(later, self._w, self._w[1:], strict=False):
            step += residual.slopes(w) + residual.fluxes(w, stage.later_stage, data | {"w_next": w_next})
        return look, step + self.sampling(self._w[-1]) + look, [self._q]

    def load(self, state: dict[str, Array] | None) -> None:
        q, w = self.unpacked(state)
        self._q[self.turn].write(q)
        self._w[-1].write(w)

    def stored(self) -> dict[str, Array]:
        q = self.part.collect(self._q[self.turn])
        if self.status == "diverged":
            return self.packed(q, gas.primitive(q.T, self.flow.gamma).T)
        return self.packed(q, self.part.collect(self._w[-1]))

    def primitive(self) -> Array:
        q = self.part.with_halo(self._q[self.turn].read())
        return gas.primitive(np.ascontiguousarray(q.T, np.float64), self.flow.gamma)

    def failure(self) -> Failure:
        mend = f"Lower run.cfl from {self.cfl:g} or flow.order to 1, and check the mesh and boundaries there."
        return self.failure_in(self._w, mend)
