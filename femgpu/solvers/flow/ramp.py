"""The steady solver's decisions between steps: its CFL number, its sweeps, and whether it has settled."""

from dataclasses import asdict, dataclass, field, fields
from math import inf
from typing import Any, Self

import numpy as np

from femgpu.arrays import Array
from femgpu.physics.flow.correction import LARGEST_CHANGE
from femgpu.solvers.flow.anderson import DEPTH

HIGHEST_CFL = 1e5
_FIRST_CFL, _SAFE_CFL, _HOPELESS_CFL = 10.0, 2.0, 1e-3
_GROWTH, _CREEP, _EASING, _RETREAT = 2.0, 1.3, 0.7, 0.3
_WILD_CHANGE = 2.0  # a step that asks for this many times a node's density or pressure was too long
_WORST_RISE = 3.0  # of the residual in a step that is kept

_FEWEST_SWEEPS, _MOST_SWEEPS = 4, 512
# The share of a correction that the second half of the sweeps adds. It is a half for errors that the
# sweeps have barely touched, and zero for an exact solution.
_LOW_DRIFT, _HIGH_DRIFT = 0.15, 0.33
_DIVERGING_DRIFT = 0.8

PATIENCE = 40  # steps in which the residual does not halve make a stall
SETTLED = 1e-3  # the most that a settled number varies over those steps, relative to itself
_NEGLIGIBLE = 0.1  # a smaller number is measured against this share of the largest in its group
_TREND, _STILL = 0.25, 1e-6  # of its range or size, between halves of those steps; a steady rise is 0.5
_LEAST_FALL = 1e-2  # of the residual, before anything counts as settled
_FALLING, _BRISK = 0.8, 0.2  # the residual's level over that of the steps before
_COOLING, _WARM_CFL, _COOL_CFL = 0.25, 1000.0, 5.0


@dataclass
class Ramp:
    """All of it goes into a checkpoint."""

    residual: float
    cfl: float = _FIRST_CFL
    ceiling: float = HIGHEST_CFL
    sweeps: int = 8
    to_halve: float = inf  # the residual at which a stall would begin
    stalled: int = 0  # steps since then
    watched: Array = field(default_factory=lambda: np.empty(0))  # (steps, groups, numbers)
    recent: Array = field(default_factory=lambda: np.empty(0))  # residuals since the last review
    level: float = inf  # the median of those before
    gram: Array = field(default_factory=lambda: np.empty((0, 0)))  # see `anderson`

    def state(self) -> dict[str, Array]:
        return {f"ramp_{name}": np.asarray(value) for name, value in asdict(self).items()}

    @staticmethod
    def is_in(state: dict[str, Array]) -> bool:
        return "ramp_cfl" in state

    @classmethod
    def of(cls, state: dict[str, Array]) -> Self:
        arrays: list[Any] = [state[f"ramp_{each.name}"] for each in fields(cls)]
        return cls(*(array if array.ndim else array.item() for array in arrays))

    def for_another_case(self, residual: float) -> "Ramp":
        """A flow that starts from a solution near its own needs no gentle beginning."""
        return Ramp(residual, self.cfl, sweeps=self.sweeps)

    @property
    def hopeless(self) -> bool:
        return self.cfl < _HOPELESS_CFL

    def allows(self, residual: float) -> bool:
        """A switch in the scheme may make the residual jump however short the step."""
        return residual < (_WORST_RISE * self.residual if self.cfl > 1 else inf)

    def _forget(self) -> None:
        self.gram = np.empty((0, 0))

    def reject(self) -> None:
        """A bad step is blamed first on the acceleration, and then on the CFL number."""
        if len(self.gram) <= 1:
            self.cfl *= _RETREAT
        self._forget()

    def accept(self, residual: float, change: float, drift: float, watched: Array) -> None:
        """`change` is the largest that the step asked of a density or pressure, relative to it."""
        self.residual = residual
        if change > _WILD_CHANGE or drift > _DIVERGING_DRIFT:
            self.cfl = max(self.cfl * _EASING, min(self.cfl, _SAFE_CFL))
        else:
            self.cfl = min(self.cfl * (_GROWTH if change <= LARGEST_CHANGE else _CREEP), self.ceiling)
        if change > LARGEST_CHANGE or len(self.gram) == DEPTH:
            self._forget()
            self._suit_sweeps(drift)  # only now, since acceleration wants the same iteration at every step
        self._watch(watched)

    def _suit_sweeps(self, drift: float) -> None:
        factor = 1.5 if _HIGH_DRIFT < drift <= _DIVERGING_DRIFT else 0.7 if drift < _LOW_DRIFT else 1
        self.sweeps = min(max(2 * round(self.sweeps * factor / 2), _FEWEST_SWEEPS), _MOST_SWEEPS)

    def _watch(self, watched: Array) -> None:
        self.watched = np.concatenate([self.watched.reshape(-1, *watched.shape)[1 - PATIENCE :], [watched]])
        self.stalled += 1
        if self.residual <= 0.5 * self.to_halve:
            self.to_halve, self.stalled = self.residual, 0
        self.recent = np.append(self.recent, self.residual)
        if len(self.recent) == PATIENCE:
            self._review(float(np.median(self.recent)))

    def _review(self, level: float) -> None:
        """Shorter steps damp a cycle, and longer ones hasten a residual that is falling, if slowly."""
        if level > _FALLING * self.level:
            self.ceiling = max(min(self.cfl * _COOLING, _WARM_CFL), _COOL_CFL)
            self.cfl = min(self.cfl, self.ceiling)
        elif level > _BRISK * self.level:
            self.ceiling = min(self.ceiling / _COOLING, HIGHEST_CFL)
        self.level, self.recent = level, np.empty(0)

    def settled(self, worst: float) -> bool:
        """Whether a stalled residual is well below its `worst`, and what is watched stands still."""
        if self.residual > _LEAST_FALL * worst or self.cfl < _SAFE_CFL:
            return False
        sizes, ranges = abs(self.watched[-1]), np.ptp(self.watched, axis=0)
        sizes = np.maximum(sizes, _NEGLIGIBLE * sizes.max(axis=1, keepdims=True))
        # Short steps can make a flow that is still on its way look still, but not make it turn back.
        earlier, later = (half.mean(axis=0) for half in np.split(self.watched, 2))
        aimless = abs(later - earlier) <= np.maximum(_TREND * ranges, _STILL * sizes)
        return bool((aimless & (ranges <= SETTLED * sizes)).all())
