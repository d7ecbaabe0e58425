"""A back end as benchmarks use it: with a timer, and the rate of a plain copy to compare with."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.backends import Backend, Program
from femgpu.backends.base import HostMemory
from femgpu.bench.text import Row
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer
from femgpu.running.memory import host_bytes_allowed
from femgpu.threads import in_parallel

MIB = 2**20
# Starting a program costs microseconds of Python, which a program of this length hides.
_PROGRAM_SECONDS = 1e-3
_MOST_LAUNCHES = 256
_MOST_NUMBERS = 2**31 - MIB


def require_host_memory(nbytes: float) -> None:
    """Linux grants any allocation, and kills the process later."""
    if (allowed := host_bytes_allowed()) is not None and nbytes > allowed:
        raise MemoryError(
            f"needs about {nbytes / 1e9:.3g} GB of host memory, and {allowed / 1e9:.3g} is free"
        )


class Device:
    """`facts` is shared by the devices of one back end, which differ in precision."""

    def __init__(self, backend: Backend, facts: Row, repeats: int) -> None:
        self.backend, self.facts, self.repeats = backend, facts, repeats
        self.timer, self.wall = backend.timer(), timing.Timer(backend.synchronize)
        self.labels: Row = {"backend": backend.name, "precision": backend.precision}
        self.is_gpu = not isinstance(backend, HostMemory)
        if not facts:
            facts |= backend.describe()
            facts |= {"timer": self.timer.name, "timer_overhead_seconds": self.timer.overhead()}

    def numbers_in(self, mib: float, multiple: int, host_arrays: int) -> int:
        """How many real numbers fill about this many MiB, of which the host will hold some arrays."""
        require_host_memory(host_arrays * mib * MIB)
        size = max(int(mib * MIB) // self.backend.real.itemsize // multiple, 1) * multiple
        if size > _MOST_NUMBERS:
            raise MemoryError(f"an array holds at most {_MOST_NUMBERS:,} numbers")
        return size

    def measure(self, work: Callable[[int], object], timer: timing.Timer, each: int = 1) -> Row:
        with timing.phase("compute"):
            return timing.measure(work, timer, self.repeats, each=each)

    def time_call(self, function: Callable[[], object], timer: timing.Timer | None = None) -> Row:
        """By the host's clock, unless another timer is given."""

        def work(times: int) -> None:
            for _ in range(times):
                function()

        return self.measure(work, timer or self.wall)

    def _repeated(self, launches: Sequence[Launch]) -> tuple[Program, int]:
        """Short sequences are recorded many times over, as a solver records its steps."""
        program = self.backend.record(launches)
        with timing.phase("compute"):
            self.timer.wait()
            once = self.timer.seconds(lambda: program(1))
        copies = max(min(int(_PROGRAM_SECONDS / once), _MOST_LAUNCHES // len(launches)), 1)
        return self.backend.record([*launches] * copies), copies

    def time_launches(self, launches: Sequence[Launch]) -> Row:
        program, copies = self._repeated(launches)
        return self.measure(program, self.timer, copies)

    def time_in_turns(self, rivals: Sequence[Sequence[Launch]]) -> list[Row]:
        """A batch of each in every round, so that a machine whose speed drifts slows them all alike."""
        with timing.phase("compute"):
            return timing.measure_in_turns(list(map(self._repeated, rivals)), self.timer, self.repeats)

    def copy(self, target: Buffer, source: Buffer) -> None:
        """The platform's own copy: the driver's on a GPU, and the C library's on every host thread."""
        backend: Any = self.backend
        if self.is_gpu:
            from femgpu.backends.cuda.driver import call

            call("cuMemcpyDtoDAsync", target.address, source.address, source.nbytes, backend.stream)
        else:
            in_parallel(lambda a, b: np.copyto(target.owner[a:b], source.owner[a:b]), source.size)

    def measure_copy(self, nbytes: int) -> None:
        """Find the rate that `rates` compares with. Bytes read and bytes written both count."""
        target, source = (self.backend.allocate(nbytes, np.uint8) for _ in range(2))
        self.copy(source, target)  # untouched host pages all read from one page of zeros
        seconds = self.time_call(lambda: self.copy(target, source), self.timer)["seconds"]
        self.facts |= {"copy_bytes": nbytes, "copy_bytes_per_second": 2 * nbytes / seconds}

    def rates(self, nbytes: int, timed: Row) -> Row:
        """A measurement, with the rate at which it moved this many bytes."""
        rate, copy = nbytes / timed["seconds"], self.facts.get("copy_bytes_per_second")
        return timed | {"bytes": nbytes, "bytes_per_second": rate, "share_of_copy": copy and rate / copy}
