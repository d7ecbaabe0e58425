"""All timing: wall time by phase, and repeated measurements of one piece of work.

Phases nest, and a moment counts towards the innermost one alone.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

_LEAST_BATCH_SECONDS = 0.005
# Called with the current phase, or None, whenever it changes.
listeners: list[Callable[[str | None], None]] = []


class _Account(threading.local):
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.open: list[str] = []
        self.since = time.perf_counter()

    def settle(self) -> None:
        now = time.perf_counter()
        if self.open:
            self.seconds[self.open[-1]] += now - self.since  # type: ignore[assignment]
        self.since = now

    def announce(self) -> None:
        for listener in listeners:
            listener(self.open[-1] if self.open else None)


_account = _Account()


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Count the enclosed time as `name`: startup, read, prepare, plan, compile, allocate, transfer..."""
    _account.settle()
    _account.open.append(name)
    _account.announce()
    try:
        yield
    finally:
        _account.settle()
        _account.open.pop()
        _account.announce()


def seconds() -> Counter[str]:
    """This thread's seconds in each phase so far. Subtract two readings to time a part."""
    _account.settle()
    return _account.seconds.copy()


class Stopwatch:
    """Wall, process CPU and phase seconds, from `process_start` (of `time.perf_counter`) or else from now."""

    def __init__(self, process_start: float | None = None) -> None:
        self._start = time.perf_counter() if process_start is None else process_start
        self._cpu_before = time.process_time() if process_start is None else 0.0
        self._phases_before = seconds()

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def cpu(self) -> float:
        return time.process_time() - self._cpu_before

    def phases(self) -> Counter[str]:
        return seconds() - self._phases_before


class Timer:
    """Times work by the host's monotonic clock. `wait` returns once all that was started has finished."""

    name = "monotonic clock"

    def __init__(self, wait: Callable[[], object] = lambda: None) -> None:
        self.wait = wait

    def seconds(self, work: Callable[[], object]) -> float:
        """Nothing may be running beforehand, and nothing is afterwards."""
        began = time.perf_counter()
        work()
        self.wait()
        return time.perf_counter() - began

    def overhead(self) -> float:
        """What it reads for no work at all."""
        self.wait()
        return sorted(self.seconds(lambda: None) for _ in range(101))[50]


def summary(samples: Sequence[float]) -> dict[str, Any]:
    """The median `seconds`, the fastest, and the `spread`: the interquartile range over the median."""
    import statistics

    low, median, high = statistics.quantiles(samples, method="inclusive")
    spread = (high - low) / median
    return {"seconds": median, "fastest_seconds": min(samples), "spread": spread, "repeats": len(samples)}


def _long_enough(work: Callable[[int], object], timer: Timer, least: float) -> int:
    times = 1
    work(times)
    timer.wait()
    while timer.seconds(partial(work, times)) < least:
        times *= 2
    return times


def _batch(work: Callable[[int], object], times: int, timer: Timer) -> tuple[float, float, float]:
    """By the timer, the wall clock and the process's CPU time."""
    watch = Stopwatch()
    return timer.seconds(partial(work, times)), watch.elapsed(), watch.cpu()


def _per_call(batches: Sequence[tuple[float, float, float]], calls: int) -> dict[str, Any]:
    samples, walls, cpus = zip(*batches, strict=True)
    wall, cpu = (sum(each) / (len(batches) * calls) for each in (walls, cpus))
    return summary([x / calls for x in samples]) | {"wall_seconds": wall, "cpu_seconds": cpu, "batch": calls}


def measure_in_turns(
    works: Sequence[tuple[Callable[[int], object], int]], timer: Timer, repeats: int
) -> list[dict[str, Any]]:
    """As `measure` for each pair of `work` and `each`, but in rounds. Each turn warms the caches again."""
    counts = [_long_enough(work, timer, _LEAST_BATCH_SECONDS) for work, _ in works]
    turns: list[list[tuple[float, float, float]]] = [[] for _ in works]
    for _ in range(repeats):
        for (work, _), times, found in zip(works, counts, turns, strict=True):
            work(1)
            timer.wait()
            found.append(_batch(work, times, timer))
    return [
        _per_call(found, times * each) for (_, each), times, found in zip(works, counts, turns, strict=True)
    ]


def measure(
    work: Callable[[int], object],
    timer: Timer,
    repeats: int = 7,
    least: float = _LEAST_BATCH_SECONDS,
    each: int = 1,
) -> dict[str, Any]:
    """Time `work(times)`, which does the work `each * times` times, in batches that last `least` seconds.

    The first call and the search for a long enough batch are the warm-up, and are not counted. Gives the
    `summary` for doing the work once, with the mean wall time and process CPU time beside it.
    """
    times = _long_enough(work, timer, least)
    return _per_call([_batch(work, times, timer) for _ in range(repeats)], times * each)
