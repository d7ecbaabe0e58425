"""`bench memory`: what getting memory, moving it, and starting kernels cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain
from femgpu.bench.allocation import time_allocation
from femgpu.bench.arithmetic import fill
from femgpu.bench.devices import Device
from femgpu.bench.reading import numbers_a_block
from femgpu.bench.report import Report
from femgpu.bench.session import Session, check_size, require_equal, session
from femgpu.bench.text import NAMED, RATE, TIME, Column, Table, duration


def _launching(bench: Session, device: Device) -> None:
    """A kernel with next to nothing to do, started in each way. The host's clock sees the whole cost."""
    backend: Any = device.backend
    domain = Domain(1, backend)
    out = domain.zeros()
    launches = domain.map(fill, {"a": 1, "out": out})
    domain.run(launches)
    require_equal(out.read(), 1)
    program, replay = domain.record(launches), "graph" if device.is_gpu else "program"
    ways: dict[str, Callable[[], Any]] = {
        f"a {replay} of one kernel": lambda: device.time_call(lambda: program(1)),
        f"in a {replay} of 100": lambda: device.measure(domain.record(launches * 100), device.wall, 100),
    }
    if device.is_gpu:
        ways = {"from Python": lambda: device.time_call(lambda: backend.launch(launches[0]))} | ways
    for name, way in ways.items():
        with bench.row(**device.labels, group="launch", name=name) as row:
            row |= way()


def _host_memory(bench: Session, device: Device, nbytes: int) -> None:
    def touch(array: Array) -> None:
        array.fill(1)

    time_allocation(bench, device, "host", nbytes, lambda: np.empty(nbytes, np.uint8), touch)


def memory(mib: float | None = None, **options: Any) -> Report:
    """Time allocations and transfers of `mib` MiB, by default 128, and launches.

    For the options, see `femgpu.bench.session.session`.
    """
    check_size(mib)
    columns = *NAMED, *TIME, Column("cpu_seconds", "CPU time", duration), *RATE
    with session(Report("memory", Table(columns)), **options) as bench:
        # Managed memory comes last: if it hangs or breaks the GPU's context, the rest is already measured.
        for device in sorted(bench.devices, key=lambda device: device.is_gpu):
            with bench.row(**device.labels, group="launch", name="every way"):
                _launching(bench, device)
            with bench.row(**device.labels, group="memory", name="every kind"):
                size = device.numbers_in(mib or 128, numbers_a_block(device.backend), 5)
                if device.is_gpu:
                    from femgpu.bench.gpu_memory import gpu_memory

                    gpu_memory(bench, device, size)
                else:
                    _host_memory(bench, device, size * device.backend.real.itemsize)
                    device.measure_copy(size * device.backend.real.itemsize)
    return bench.report
