"""Stepping on the device. The host only starts batches of steps and reads their history afterwards."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.arrays import Array
from femgpu.assembly import Field, Launch, Log
from femgpu.case import Case
from femgpu.physics.clock import CLOCK, Halt, limits_of
from femgpu.solvers.base import Status
from femgpu.solvers.part import Part
from femgpu.solvers.probes import Probes

LOG_STEPS = 512
_STEPS_A_PROGRAM = 16
_STATUSES: tuple[Status, ...] = ("running", "finished", "converged", "not-converged", "diverged")
_KEPT = ("step", "time", "worst")


def swapped(launches: Sequence[Launch], *pairs: tuple[Any, Any]) -> list[Launch]:
    """The same launches with the two fields of each pair in each other's place."""
    other: dict[Any, Any] = {}
    for pair in pairs:
        for a, b in (pair, pair[::-1]):
            tables = (
                [(a.table, b.table)]
                if isinstance(a, Field)
                else [(t, b.table(plan)) for plan, t in a.tables.items()]
            )
            other |= {a: b} | {mine.buffer: theirs.buffer for mine, theirs in tables}

    def swap(items: list[Any]) -> list[Any]:
        return [other.get(item, item) for item in items]

    return [
        replace(x, arguments=swap(x.arguments), gathers=swap(x.gathers), writes=swap(x.writes))
        for x in launches
    ]


class Marcher(ABC):
    """The common part of solvers whose steps replay on the device.

    A step ends by looking at its new state, and `physics.clock.tick` concludes that look. Every kernel
    does nothing once the clock has halted, so a batch may be longer than the run. A state lives in two
    sets of fields by turns: step n reads set n % 2 and writes the other, so the last good state survives.
    """

    main_field: str
    steady_steps = 200_000  # the default of `max_steps` in a steady run

    def __init__(self, case: Case, part: Part, probes: Probes, monitors: Sequence[str] = ()) -> None:
        self.part, self.domain, self.probes, self.run = part, part.domain, probes, case.run
        self.columns = ("step", "time", "dt", "residual", *monitors, *probes.columns)
        self.status: Status = "running"
        self.steps, self.time, self.reason, self.strategy = 0, 0.0, "", part.domain.strategy
        self._monitors = len(monitors)
        self.readings: dict[str, Array] = {}  # the scalars, as of the last batch

    @abstractmethod
    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        """The launches of a look at set 0, those of a step from set 0 with its look, and the sets' pairs."""

    @abstractmethod
    def load(self, state: dict[str, Array] | None) -> None:
        """Put this state, or the initial one, into set `self.turn`."""

    @abstractmethod
    def stored(self) -> dict[str, Array]:
        """Set `self.turn`, for `load`."""

    def extra_scalars(self) -> dict[str, Any]:
        return {}

    def noise(self) -> float:
        """The residual below which all is rounding error."""
        return 0.0

    @property
    def turn(self) -> int:
        """The set that holds the last good state."""
        return self.steps % 2

    def start(self, state: dict[str, Array] | None = None) -> None:
        domain, run = self.domain, self.run
        with timing.phase("prepare"):
            self.scalars = domain.scalars(**CLOCK | self.extra_scalars())
            self._history = Log(domain.backend, self.scalars["step"], LOG_STEPS, (4 + self._monitors,))
            last = run.max_steps or (self.steady_steps if run.steady else inf)
            completes = bool(run.steps and run.steps <= last)
            tolerance = run.tolerance if run.steady else None
            self._last_step = min(run.steps or inf, last)
            limits = limits_of(run.end_time, self._last_step, completes, tolerance, self.noise())
            self.clock = {**self.scalars, "history": self._history, "limits": limits}
            with domain.unless(self.scalars["halt"]):
                look, even, pairs = self.prepare()
            odd = swapped(even, *pairs)
            self._single = domain.record(even), domain.record(odd)
            self._many = domain.record((even + odd) * (_STEPS_A_PROGRAM // 2))
            self._looks = look, swapped(look, *pairs)
            self.resume(state)

    def resume(self, state: dict[str, Array] | None) -> None:
        """Set the clock and the fields to this state, or to the initial one, and look at it."""
        kept = {name: float(state[name]) if state else 0.0 for name in _KEPT}
        self.scalars.write(**CLOCK | kept)
        self.steps, self.time, self._worst = int(kept["step"]), kept["time"], kept["worst"]
        self.load(state)
        self.domain.run(self._looks[self.turn])
        self._read(self.steps)

    def _launch(self, count: int) -> None:
        if self.turn:
            self._single[1](1)
        whole, rest = divmod(count - self.turn, _STEPS_A_PROGRAM)
        if whole:
            self._many(whole)
        for step in range(rest):
            self._single[step % 2](1)

    def _read(self, before: int) -> Array:
        self.readings, history, *samples = self.domain.fetch(self.scalars, self._history, *self.probes.logs)
        halt, reached = Halt(int(self.readings["halt"])), int(self.readings["step"])
        self.status = _STATUSES[halt]
        self.steps = max(before, reached - (halt == Halt.DIVERGED))
        slots = np.arange(before, self.steps) % LOG_STEPS
        rows = np.hstack(
            [
                history[slots, 0],
                *(block for each in samples for block in self.probes.interpolated(each[slots])),
            ]
        )
        self.time = float(rows[-1, 1]) if len(rows) else self.time
        self._worst = self._worst if halt == Halt.DIVERGED else float(self.readings["worst"])
        self.reason = self.why(halt, float(rows[-1, 3]) / (self._worst or 1) if len(rows) else None)
        return rows

    def why(self, halt: Halt, fall: float | None) -> str:
        """`fall` is the last residual over the largest, if a step was taken."""
        tolerance, capped = self.run.tolerance, f"run.max_steps stopped it at step {self.steps}"
        if halt == Halt.CONVERGED and fall is None:
            return "it had converged before this restart" if self.steps else "the initial state is steady"
        if halt == Halt.CONVERGED and fall is not None:
            return (
                f"the residual fell by {tolerance:g}" if fall <= tolerance else "only rounding error is left"
            )
        if halt == Halt.NOT_CONVERGED and self.run.steady and fall:
            return f"{capped}, when the residual had fallen by {fall:.2g} and not yet by {tolerance:g}"
        return capped if halt == Halt.NOT_CONVERGED else ""

    def advance(self, steps: int) -> Array:
        batches, goal = [np.empty((0, len(self.columns)))], self.steps + steps
        while self.status == "running" and self.steps < goal:
            # Idle steps cost little on one rank, but on several they still send their messages.
            self._launch(int(min(min(goal, self._last_step) - self.steps, LOG_STEPS)))
            batches.append(self._read(self.steps))
        return np.concatenate(batches)

    def state(self) -> dict[str, Array]:
        clock = zip(_KEPT, (self.steps, self.time, self._worst), strict=True)
        return self.stored() | {name: np.array(value) for name, value in clock}

    def state_sha256(self) -> str:
        digest = hashlib.sha256()
        for _, values in sorted(self.stored().items()):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def surface(self) -> dict[str, Array]:
        return {}
