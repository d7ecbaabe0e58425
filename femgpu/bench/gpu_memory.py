"""The part of `bench memory` that needs a real GPU's driver."""

import ctypes
from functools import partial
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.arrays import Array
from femgpu.backends.cuda.driver import Owned, api, attribute, call
from femgpu.bench.allocation import time_allocation
from femgpu.bench.devices import MIB, Device
from femgpu.bench.reading import numbers_a_block, reading
from femgpu.bench.session import Session, Skipped, require_equal
from femgpu.kernel.target import Buffer

# A driver can stall the whole machine when managed memory presses on the card's own.
MOST_MANAGED_BYTES = 120 * MIB
_MANAGED_SHARE_OF_FREE = 1 / 8
_READ_BACKS = 64


def _managed(nbytes: int) -> Owned:
    everywhere = api.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL.value
    return Owned(call("cuMemAllocManaged", nbytes, everywhere), "cuMemFree")


def _on_host(memory: Owned, nbytes: int) -> Array:
    return np.ctypeslib.as_array((ctypes.c_uint8 * nbytes).from_address(int(memory.handle)))


def _allocations(bench: Session, device: Device, nbytes: int) -> None:
    backend: Any = device.backend

    def on_device() -> Owned:
        return Owned(call("cuMemAlloc", nbytes), "cuMemFree")

    def touch(memory: Owned) -> None:
        call("cuMemsetD8Async", memory.handle, 1, nbytes, backend.stream)

    time_allocation(bench, device, "device", nbytes, on_device, touch)
    time_allocation(bench, device, "pinned", nbytes, partial(backend.pinned, nbytes), lambda x: x.fill(1))


def _transfers(bench: Session, device: Device, nbytes: int) -> None:
    backend: Any = device.backend
    values = np.random.default_rng(0).integers(0, 256, nbytes, np.uint8)
    for kind, get in (("pageable", partial(np.empty, dtype=np.uint8)), ("pinned", backend.pinned)):
        with bench.row(**device.labels, group="transfer", name=kind):
            host, buffer = get(nbytes), backend.allocate(nbytes, np.uint8)
            there = partial(
                call, "cuMemcpyHtoDAsync", buffer.address, host.ctypes.data, nbytes, backend.stream
            )
            back = partial(
                call, "cuMemcpyDtoHAsync", host.ctypes.data, buffer.address, nbytes, backend.stream
            )
            for content, copy in ((values, there), (0, back)):
                host[:] = content
                copy()
                backend.synchronize()
            require_equal(host, values)
            for name, copy in ((f"{kind}, to the GPU", there), (f"{kind}, from the GPU", back)):
                with bench.row(**device.labels, group="transfer", name=name) as row:
                    row |= device.rates(nbytes, device.time_call(copy))


def _read_backs(bench: Session, device: Device) -> None:
    backend, values = device.backend, np.arange(1.0, 1 + _READ_BACKS)
    parts, whole = [(backend.upload(each), 1) for each in values[:, None]], backend.upload(values)
    ways = {
        "waiting for each": lambda: [backend.fetch([part])[0] for part in parts],
        "waiting once": lambda: backend.fetch(parts),
        "in one copy": lambda: backend.fetch([(whole, whole.size)]),
    }
    for name, way in ways.items():
        with bench.row(**device.labels, group=f"{_READ_BACKS} read-backs", name=name) as row:
            require_equal(np.concatenate(way()), values)
            row |= device.time_call(way)


def _managed_size(device: Device, size: int) -> int:
    backend: Any = device.backend
    if not attribute(backend.device, "MANAGED_MEMORY"):
        raise Skipped("this GPU has no managed memory")
    most = min(MOST_MANAGED_BYTES, int(call("cuMemGetInfo")[0] * _MANAGED_SHARE_OF_FREE))
    block = numbers_a_block(backend)
    return min(size, most // backend.real.itemsize // block * block)


def _kernels(bench: Session, device: Device, size: int) -> None:
    """One kernel copies from device memory, and from managed memory wherever that was last touched."""
    backend = device.backend
    values = np.random.default_rng(0).random(size, backend.real)
    memory = _managed(values.nbytes)
    view = _on_host(memory, values.nbytes).view(values.dtype)
    backend.synchronize()  # some systems forbid the host to touch managed memory while a kernel runs
    view[:] = values
    managed = Buffer(int(memory.handle), size, values.dtype, memory)
    for name, source in (("device memory", backend.upload(values)), ("managed, on the GPU", managed)):
        with bench.row(**device.labels, group="kernel", name=name) as row:
            target = backend.allocate(size, values.dtype)
            launches = reading(backend, target, source)
            backend.record(launches)(1)
            require_equal(backend.download(target), values)
            row |= device.rates(2 * values.nbytes, device.time_launches(launches))
    with bench.row(**device.labels, group="kernel", name="managed, after the host wrote it") as row:
        program, samples = backend.record(launches), []
        for _ in range(device.repeats):
            view[:] = values
            samples.append(device.timer.seconds(lambda: program(1)))
        require_equal(backend.download(target), values)
        row |= device.rates(2 * values.nbytes, timing.summary(samples))


def gpu_memory(bench: Session, device: Device, size: int) -> None:
    itemsize = device.backend.real.itemsize
    _allocations(bench, device, size * itemsize)
    device.measure_copy(size * itemsize)
    _transfers(bench, device, size * itemsize)
    _read_backs(bench, device)
    with bench.row(**device.labels, group="managed memory", name="every use"):
        size = _managed_size(device, size)
        nbytes = size * itemsize
        get = partial(_managed, nbytes)
        time_allocation(bench, device, "managed", nbytes, get, lambda x: _on_host(x, nbytes).fill(1))
        _kernels(bench, device, size)
