"""Progress: a live display on a terminal, plain lines in a log."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from femgpu import timing
from femgpu.arrays import Array
from femgpu.case import Run
from femgpu.output.charts import monitors
from femgpu.solvers.base import Solver

_ACTIVITIES = {
    "read": "reading",
    "prepare": "preparing the mesh",
    "compile": "compiling (later runs reuse this)",
    "write": "writing results",
}
_MONITORS_SHOWN = 4
_BATCHES_AVERAGED = 40


class Gauge:
    """How far a run has come, and how fast it is going."""

    def __init__(self, run: Run, solver: Solver) -> None:
        self._run, self._solver = run, solver
        self._latest: dict[str, float] = {}
        self._worst_residual = 0.0
        self._marks: deque[tuple[float, int, float]] = deque(maxlen=_BATCHES_AVERAGED)
        self._mark()

    def _mark(self) -> None:
        self._marks.append((time.monotonic(), self._solver.steps, self.share()))

    def add(self, rows: Array) -> None:
        self._latest = dict(zip(self._solver.columns, rows[-1].tolist(), strict=True))
        self._worst_residual = max(
            self._worst_residual, rows[:, self._solver.columns.index("residual")].max()
        )
        self._mark()

    def share(self) -> float:
        """From 0 to 1. A steady run is measured by the orders that its residual has fallen."""
        run, residual = self._run, self._latest.get("residual", 0.0)
        if run.steps or run.end_time:
            return self._solver.steps / run.steps if run.steps else self._solver.time / (run.end_time or 1)
        if not 0 < residual < self._worst_residual < math.inf:
            return 0.0
        return min(1.0, (math.log(residual) - math.log(self._worst_residual)) / math.log(run.tolerance))

    def pace(self) -> str:
        seconds, steps, share = (
            now - then for now, then in zip(self._marks[-1], self._marks[0], strict=True)
        )
        parts = [f"step {self._solver.steps}"]
        if not self._run.steady:
            parts.append(f"time {self._solver.time:.5g}")
        rate = steps / max(seconds, 1e-9)
        parts.append(f"{rate:.0f} steps/s" if rate >= 10 else f"{rate:.2g} steps/s")
        if share > 1e-9 * seconds:
            parts.append(f"{timedelta(seconds=round(max(0, 1 - self.share()) * seconds / share))} left")
        return "  ".join(parts)

    def readings(self) -> str:
        names = [name for name in monitors(self._solver.columns) if self._latest[name]][:_MONITORS_SHOWN]
        first = "residual" if self._run.steady else "dt"
        return "  ".join(f"{name} {self._latest[name]:.5g}" for name in (first, *names))


class Display:
    """Shows nothing."""

    def say(self, line: str) -> None:
        pass

    def activity(self, phase: str | None) -> None:
        pass

    def show(self, gauge: Gauge) -> None:
        pass

    def close(self) -> None:
        pass


class Log(Display):
    """Lines come often at first, then once a minute."""

    def __init__(self) -> None:
        self._began = self._next_line = time.monotonic()
        self._compiled_before = timing.seconds()["compile"]
        self._said_compiling = False

    def say(self, line: str) -> None:
        try:
            print(line, flush=True)
        except OSError:
            self.say = lambda line: None  # type: ignore[method-assign]  # a lost log must not end the run

    def activity(self, phase: str | None) -> None:
        # Loading from the cache counts as compiling too, but is over quickly.
        if not self._said_compiling and timing.seconds()["compile"] - self._compiled_before > 1:
            self._said_compiling = True
            self.say(f"{_ACTIVITIES['compile']}...")

    def show(self, gauge: Gauge) -> None:
        if (now := time.monotonic()) >= self._next_line:
            self._next_line = now + min(60, max(2, (now - self._began) / 5))
            self.say(f"{gauge.share():4.0%}  {gauge.pace()}  {gauge.readings()}")


class Live(Display):
    def __init__(self) -> None:
        from rich import live, spinner

        self._spinner = spinner.Spinner("dots", "starting")
        self._live = live.Live(self._spinner, transient=True, refresh_per_second=5)
        self._live.start(refresh=True)

    def say(self, line: str) -> None:
        self._live.console.out(line, highlight=False)

    def activity(self, phase: str | None) -> None:
        if phase in _ACTIVITIES:
            self._spinner.update(text=_ACTIVITIES[phase])

    def show(self, gauge: Gauge) -> None:
        from rich import console, progress_bar, table, text

        line = table.Table.grid(padding=(0, 1))
        bar = progress_bar.ProgressBar(total=1, completed=gauge.share(), width=20)
        line.add_row(bar, text.Text(f"{gauge.share():4.0%}  {gauge.pace()}"))
        self._live.update(console.Group(line, text.Text(gauge.readings())))

    def close(self) -> None:
        self._live.stop()


@contextmanager
def showing(progress: bool) -> Iterator[Display]:
    display = Display() if not progress else Live() if sys.stdout.isatty() else Log()
    timing.listeners.append(display.activity)
    try:
        yield display
    finally:
        timing.listeners.remove(display.activity)
        display.close()
