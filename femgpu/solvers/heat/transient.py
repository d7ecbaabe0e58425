"""Transient conduction by forward Euler steps of one length."""

import warnings
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Finish, Launch
from femgpu.case import HeatCase
from femgpu.errors import InputWarning
from femgpu.physics.heat.euler import SUMS, Timing, euler_step
from femgpu.solvers.heat.base import HeatSolver
from femgpu.solvers.part import Part

_CFL = 0.9
_NOISE_IN_ULPS = 100


class TransientHeat(HeatSolver):
    def __init__(self, case: HeatCase, part: Part) -> None:
        super().__init__(case, part, ["mean_temperature"])
        self.cfl = case.run.cfl or _CFL
        if self.cfl > 1:
            note = f"run.cfl is {self.cfl:g}; steps are only known to be stable up to 1"
            warnings.warn(f"{case.label()}: {note}", InputWarning, stacklevel=2)
        # Convection counts twice, or a strongly cooled node would swing past the ambient temperature.
        self._decay = self.network.fastest_decay(2 * self.film, self.free)
        self.dt = self.cfl * 2 / self._decay

    def load_time(self) -> float:
        return self.time

    def mend(self) -> str:
        return f"Lower run.cfl from {self.cfl:g} to 1 or less." if self.cfl > 1 else super().mend()

    def storing(self) -> Array:
        zero = np.zeros(len(self.free))
        rise = self.held(zero, self.time) - self.held(zero, self.time - self.dt)
        return self.network.capacity * rise / self.dt

    def extra_scalars(self) -> dict[str, Any]:
        return {"factors": np.zeros((2, len(self.boundaries.curves))), "ceiling": np.inf}

    def _ceiling(self, temperature: Array) -> float:
        """A rate, in K/s, that a stable run stays below: its residual grows only by changes of the loads."""
        boundaries, capacity, swings = self.boundaries, self.network.capacity, self.boundaries.swings()
        rates = self.free * self.entering(temperature) / capacity
        present = np.sqrt(self.total(capacity * rates**2) / self.total(capacity))
        rounding = _NOISE_IN_ULPS * np.finfo(self.domain.backend.real).eps * abs(temperature)
        degrees = self.largest(rounding + boundaries.everywhere(abs(boundaries.held) @ swings))
        fastest = self.largest(2 * self.network.diagonal / capacity) + self._decay
        heating = self.largest(boundaries.everywhere(abs(boundaries.loads) @ swings) / capacity)
        return 2 * (present + fastest * degrees + heating)

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        domain, boundaries, capacity = self.domain, self.boundaries, self.network.capacity
        data = self.on_device()
        data |= {
            "capacity": domain.field(capacity),
            "loads": domain.field(boundaries.loads, self.outer),
            "held": domain.field(boundaries.held, self.outer),
            "fixed": domain.field(boundaries.fixed, self.outer),
            "whole_capacity": self.total(capacity),
            "stable": self.dt,
        }
        if self.case.heat.source != 0:
            data["source"] = domain.field(self.source)
        next_step = Timing(boundaries.curves).next_step
        *step, clock = self.conduction(self.temperatures[0], Finish(euler_step, SUMS, next_step), data)
        look = domain.control(next_step, data | dict.fromkeys(SUMS, 0.0))
        return look, [*step, *self.sampling(data), clock], [self.temperatures]

    def load(self, state: dict[str, Array] | None) -> None:
        parts = self.parts_of(state) if state else [self.held(self.initial, 0.0)]
        self.put(*parts)
        if self.cfl > 1:
            self.scalars.write(ceiling=self._ceiling(parts[0].astype(float)))
