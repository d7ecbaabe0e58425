"""The CPU back end: a block's threads are the lanes of a vector, and host threads share out the blocks."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from femgpu import threads
from femgpu.backends.base import HostMemory, Program
from femgpu.backends.cpu.lanes import LANES
from femgpu.backends.cpu.replay import Replay
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Target


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


class CpuBackend(HostMemory):
    name = "cpu"

    def __init__(self, precision: str = "double") -> None:
        super().__init__(precision)
        self.target = Target(
            real=self.real,
            warp=LANES,
            threads=LANES,
            span=256,
            interleave=1,
            access_bytes=32,
            tile_threads=LANES,
            tile_nodes=2048,
            tiled_from=0,
            tile_rows=LANES,
            shared_bytes=2048 * 1024,
            fold_threads=LANES,
        )

    def record(self, launches: Sequence[Launch]) -> Program:
        return Replay(launches)

    def describe(self) -> dict[str, Any]:
        return {"name": processor_name(), "threads": threads.count()}
