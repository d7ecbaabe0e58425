"""Every decision that depends on a clock or a signal: how far to step, what to save, and when to stop."""

import math
import signal
from dataclasses import dataclass

from femgpu.case import Case
from femgpu.running.clock import Clock
from femgpu.running.signals import Signals
from femgpu.solvers.base import Solver

_BATCH_SECONDS = 0.25  # long beside a device sync, short beside a user's patience
_LARGEST_BATCH = 1 << 15
_FASTEST_GROWTH = 8
_FIRST_PREVIEW_SECONDS = 2.0
_LONGEST_PREVIEW_GAP = 300.0
WALL_TIME = signal.SIGALRM  # stands for the limit in the exit status


@dataclass(frozen=True)
class Orders:
    """What to save now, and how many steps to take after that; none means the run is over."""

    steps: int
    frame: bool = False
    checkpoint: bool = False
    preview: bool = False  # refresh the fields that `femgpu plot` draws
    interruption: signal.Signals | None = None


class Pacer:
    def __init__(self, case: Case, solver: Solver, clock: Clock, signals: Signals) -> None:
        self._output, self._wall_time = case.output, case.run.wall_time or math.inf
        self._interval = None if case.run.steady else case.output.fields_interval
        self._solver, self._clock, self._signals = solver, clock, signals
        self._batch = 1
        self._began = self._checkpointed_at = clock.elapsed()
        self._preview_at = self._began + _FIRST_PREVIEW_SECONDS
        self._before = solver.steps, solver.time

    def note(self, steps: int, seconds: float) -> None:
        """Size later batches by this one. Powers of two let a back end reuse the launches that it records."""
        fitting = min(
            _BATCH_SECONDS * steps / max(seconds, 1e-9), _FASTEST_GROWTH * self._batch, _LARGEST_BATCH
        )
        if steps >= self._batch or seconds > _BATCH_SECONDS:
            self._batch = 1 << int(math.log2(max(fitting, 1)))

    def orders(self) -> Orders:
        """Call once before each batch."""
        solver, now = self._solver, self._clock.elapsed()
        steps, time = self._before
        self._before = solver.steps, solver.time
        frame = self._frame_due(time)
        if solver.status != "running":
            in_series = bool(self._output.fields_every or self._interval)
            return Orders(0, frame=in_series and solver.status != "diverged")
        if interruption := self._signals.received or (WALL_TIME if now >= self._wall_time else None):
            return Orders(0, frame=frame, interruption=interruption)
        moved = solver.steps > steps
        late = now - self._checkpointed_at >= self._output.checkpoint_seconds
        if checkpoint := moved and (late or self._on_multiple(self._output.checkpoint_every)):
            self._checkpointed_at = now
        if preview := now >= self._preview_at:
            # Gaps double, so that previews cost a run next to nothing.
            self._preview_at = now + min(now - self._began, _LONGEST_PREVIEW_GAP)
        dt = (solver.time - time) / (solver.steps - steps) if moved else math.inf
        return Orders(self._steps_to_take(dt), frame, checkpoint, preview)

    def _on_multiple(self, every: int | None) -> bool:
        return every is not None and self._solver.steps % every == 0

    def _intervals(self, time: float) -> int:
        return math.floor(time / self._interval + 1e-9) if self._interval and math.isfinite(time) else 0

    def _frame_due(self, time_before: float) -> bool:
        passed = self._intervals(self._solver.time) > self._intervals(time_before)
        first = self._interval is not None and self._solver.steps == 0
        return passed or first or self._on_multiple(self._output.fields_every)

    def _steps_to_take(self, dt: float) -> int:
        schedules = filter(None, (self._output.fields_every, self._output.checkpoint_every))
        limits = [self._batch, *(every - self._solver.steps % every for every in schedules)]
        if self._interval and dt > 0:
            # Go half way, in case dt grows. Shortening a step to land on the frame would change the answer.
            ahead = (self._intervals(self._solver.time) + 1) * self._interval - self._solver.time
            limits.append(max(1, int(min(ahead / dt / 2, self._batch))))
        return min(limits)
