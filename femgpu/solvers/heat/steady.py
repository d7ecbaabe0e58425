"""Steady conduction by preconditioned conjugate gradients. A step is an iteration."""

import json
import zlib
from math import inf
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Finish, Launch
from femgpu.case import HeatCase
from femgpu.mesh.nodes import place
from femgpu.physics.clock import Halt
from femgpu.physics.heat import conjugate
from femgpu.solvers.heat.base import HeatSolver
from femgpu.solvers.part import Part

_VECTORS = "imbalance", "direction"
_SCALARS = "beta", "last_power"
_NOISE_IN_ULPS = 4
_BALANCED = 1e-9


class SteadyHeat(HeatSolver):
    def __init__(self, case: HeatCase, part: Part) -> None:
        super().__init__(case, part)
        self._diagonal = np.where(self.free, self.network.diagonal + self.film, 0.0)
        self._adrift = self._why_adrift()
        tables = case.model_dump(mode="json", include={"heat", "material", "boundary"})
        # Another problem, or another precision, cannot go on from this one's recurrences.
        self._problem = zlib.crc32(
            json.dumps([tables, self.domain.backend.precision], sort_keys=True).encode()
        )

    def _why_adrift(self) -> str:
        """Why there is no steady state, if a body has neither a fixed temperature nor convection."""
        part = self.part
        adrift = ~self.network.joined_to(~self.free | (self.film > 0))
        if not part.any(adrift[self.own]):
            return ""
        nodes = np.flatnonzero(adrift[self.own])
        first = part.place_of(nodes[part.mesh.node_ids[nodes].argmin()]) if len(nodes) else {}
        node = part.least(first.get("number"), first or None) or first
        where = f"node {node['number']} {place(node['place'])}"
        cause = f"the body around {where} has no fixed temperature and no convection"
        mend = "Give one of its boundaries either, or set run.end_time in place of run.steady"
        heating = adrift * (self.source + self.boundaries.entering(self.initial, inf))
        if abs(net := self.total(heating)) <= _BALANCED * self.total(abs(heating)):
            raise self.case.error(f"{cause}, so nothing sets its steady temperature. {mend}.")
        return f"{cause}, and {'gains' if net > 0 else 'loses'} {abs(net):.3g} of heat a unit time. {mend}"

    def load_time(self) -> float:
        return inf

    def extra_scalars(self) -> dict[str, Any]:
        return dict.fromkeys(("alpha", *_SCALARS), 0.0)

    def noise(self) -> float:
        # The first imbalance is worked out in double precision, and the later ones follow from it.
        return float(_NOISE_IN_ULPS * np.finfo(float).eps * self.largest(abs(self._guess)))

    def _levelled(self, temperature: Array) -> Array:
        """Shifted by the constant that balances the whole body, so that kelvins converge as degrees do."""
        free, temperature = self.free.astype(float), self.held(temperature, inf)
        conductance = self.total(free * (self.film - self.network.conducted(free)))
        if self._adrift or conductance <= 0:
            return temperature
        return temperature + free * (self.total(free * self.entering(temperature)) / conductance)

    def start(self, state: dict[str, Array] | None = None) -> None:
        self._resumes = bool(state and state.get("problem") == self._problem)
        self._guess = self._levelled(self.initial)
        super().start(state and state | ({} if self._resumes else {"worst": np.zeros(())}))
        if self._adrift:
            self.status, self.reason = "not-converged", self._adrift

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        domain, boundaries, diagonal = self.domain, self.boundaries, self._diagonal
        self._vectors = {name: domain.zeros() for name in _VECTORS}
        data = self.on_device() | self._vectors
        data |= {
            "response": domain.zeros(),
            "resistance": domain.field(np.divide(1, diagonal, out=np.zeros(len(diagonal)), where=self.free)),
            "load": domain.field(boundaries.loads @ boundaries.factors(inf), self.outer),
            "whole_diagonal": self.total(diagonal) or 1.0,
        }
        respond = Finish(conjugate.respond, {"curvature": "sum"}, conjugate.step_length)
        step = domain.map(conjugate.turn, data) + self.conduction(data["direction"], respond, data)
        *descend, clock = domain.map(Finish(conjugate.descend, conjugate.SUMS, conjugate.judge), data)
        look = domain.map(Finish(conjugate.survey, conjugate.SUMS, conjugate.judge), data)
        return look, [*step, *descend, *self.sampling(data), clock], [self.temperatures]

    def load(self, state: dict[str, Array] | None) -> None:
        if state and self._resumes:
            self.put(*self.parts_of(state))
            for name, field in self._vectors.items():
                field.write(self.part.from_file_order(state[name]))
            self.scalars.write(**{name: state[name] for name in _SCALARS})
            return
        guess = self._levelled(np.sum(self.parts_of(state), axis=0, dtype=float)) if state else self._guess
        self.put(guess)
        self._vectors["imbalance"].write(self.entering(guess))

    def state(self) -> dict[str, Array]:
        vectors = {name: self.part.collect(field) for name, field in self._vectors.items()}
        scalars = {name: self.readings[name] for name in _SCALARS}
        return super().state() | vectors | scalars | {"problem": np.array(self._problem)}

    def why(self, halt: Halt, fall: float | None) -> str:
        if halt == Halt.NOT_CONVERGED and fall and fall <= self.run.tolerance:
            return f"run.max_steps stopped it at step {self.steps}, before the heat flows had balanced"
        return super().why(halt, fall)
