"""Time as the GPU sees it: CUDA events, and NVTX ranges for profilers."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from femgpu import timing
from femgpu.backends.cuda.driver import Owned, call


class EventTimer(timing.Timer):
    """Reads the GPU's own clock before and after the work in a stream."""

    name = "CUDA events"

    def __init__(self, stream: Any, wait: Callable[[], object]) -> None:
        super().__init__(wait)
        self._stream = stream
        self._events = [Owned(call("cuEventCreate", 0), "cuEventDestroy") for _ in range(2)]

    def seconds(self, work: Callable[[], object]) -> float:
        before, after = (event.handle for event in self._events)
        call("cuEventRecord", before, self._stream)
        work()
        call("cuEventRecord", after, self._stream)
        call("cuEventSynchronize", after)
        return float(call("cuEventElapsedTime", before, after)) / 1000


class _Ranges(threading.local):
    """Keeps a range open for each thread's current phase."""

    inside = False

    def __init__(self, nvtx: Any) -> None:
        self._nvtx = nvtx

    def __call__(self, phase: str | None) -> None:
        if self.inside:
            self._nvtx.pop_range(domain="femgpu")
        if phase:
            self._nvtx.push_range(phase, domain="femgpu")
        self.inside = bool(phase)


@cache
def show_phases_to_profilers() -> None:
    """Does nothing unless the nvtx package is installed."""
    try:
        import nvtx
    except ImportError:
        return
    timing.listeners.append(_Ranges(nvtx))
