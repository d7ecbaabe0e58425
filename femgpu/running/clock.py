"""The times that a run reports."""

import time

from femgpu import timing

_PHASES = ("read", "prepare", "compile", "transfer", "solve", "write")


class Clock:
    def __init__(self, process_start: float | None) -> None:
        """Counts from `process_start`, a reading of `time.perf_counter`, or else from now."""
        self._start = time.perf_counter() if process_start is None else process_start
        self._cpu_before = time.process_time() if process_start is None else 0.0
        self._phases_before = timing.seconds()
        self.earlier = 0.0  # wall seconds of the runs that this one continues

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def accumulated(self) -> float:
        return self.earlier + self.elapsed()

    def seconds(self) -> dict[str, float]:
        """The `seconds` of the summary."""
        spent = timing.seconds() - self._phases_before
        total = self.elapsed()
        return {
            "total": total,
            **{name: float(spent[name]) for name in (*_PHASES, *spent)},
            "cpu": time.process_time() - self._cpu_before,
            "accumulated": self.earlier + total,
        }
