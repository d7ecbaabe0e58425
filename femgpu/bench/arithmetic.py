"""`bench vector`: arithmetic and reads, whose speed is that of memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Field
from femgpu.bench.devices import Device
from femgpu.bench.reading import LOADS, numbers_a_block, reading
from femgpu.bench.report import Report
from femgpu.bench.session import Session, check_size, require_equal, session
from femgpu.bench.text import NAMED, RATE, TIME, Table
from femgpu.errors import InputError

_A = 3
_WIDTHS = (1, 2, 4, 8, 16)
_BYTES_A_GPU_THREAD = 32  # with fewer, a GPU cannot start blocks as fast as they finish
_NEAR = 1024  # numbers


def fill(a: Any) -> dict[str, Any]:
    return {"out": a}


def add(x: Any, y: Any) -> dict[str, Any]:
    return {"out": x + y}


def multiply(x: Any, y: Any) -> dict[str, Any]:
    return {"out": x * y}


def axpy(a: Any, x: Any, y: Any) -> dict[str, Any]:
    return {"out": a * x + y}


def fused(a: Any, x: Any, y: Any) -> dict[str, Any]:
    return {"out": a * x + (x + a) * y}


# Kernels, each with the arrays that it takes as x, y and out; and the answer in z.
_WORK: dict[str, tuple[list[tuple[Callable[..., Any], str]], Callable[[Array, Array], Any]]] = {
    "fill": ([(fill, "xyz")], lambda x, y: _A),
    "add": ([(add, "xyz")], np.add),
    "multiply": ([(multiply, "xyz")], np.multiply),
    "axpy": ([(axpy, "xyz")], lambda x, y: _A * x + y),
    "all four, apart": (
        [(fill, "xyw"), (add, "xwz"), (multiply, "zyw"), (axpy, "xwz")],
        lambda x, y: _A * x + (x + _A) * y,
    ),
    "all four, fused": ([(fused, "xyz")], lambda x, y: _A * x + (x + _A) * y),
}


def _arithmetic(bench: Session, device: Device, size: int, width: int) -> None:
    domain = Domain(size // width, device.backend)
    # Whole numbers this small keep every result exact, and NumPy's answer cheap.
    x, y = np.random.default_rng(0).integers(1, 100, (2, size // width, width), np.int16)
    arrays: dict[str, Field] = {"x": domain.field(x, dtype=device.backend.real)}
    arrays |= {"y": domain.field(y, dtype=device.backend.real), "w": domain.zeros((width,))}
    for name, (kernels, answer) in _WORK.items():
        with bench.row(**device.labels, group="arithmetic", name=name) as row:
            arrays["z"], launches = domain.zeros((width,)), []
            for function, letters in kernels:
                data = dict(zip(("x", "y", "out"), map(arrays.get, letters), strict=True))
                launches += domain.map(function, data | {"a": _A})
            domain.run(launches)
            table = arrays["z"].table
            require_equal(table.unpacked(device.backend.download(table.buffer)), answer(x, y))
            moved = sum(1 if function is fill else 3 for function, _ in kernels)
            row |= device.rates(moved * size * device.backend.real.itemsize, device.time_launches(launches))


def _index(pattern: str, size: int) -> Array | None:
    rng = np.random.default_rng(0)
    if pattern == "sequential":
        return None
    if pattern == "indirect, random":
        return rng.integers(0, size, size, np.int32)
    index = np.arange(size, dtype=np.int32)
    if pattern == "indirect, near":
        index += rng.integers(-_NEAR, _NEAR, size, np.int16)
    return index.clip(0, size - 1, out=index)


def _reads(bench: Session, device: Device, size: int) -> None:
    backend = device.backend
    values = np.random.default_rng(0).integers(1, 128, size, np.int8)
    source = backend.upload(values.astype(backend.real))
    for pattern in ("sequential", "indirect, in order", "indirect, near", "indirect, random"):
        places = _index(pattern, size)
        index, wanted = (None, values) if places is None else (backend.upload(places), values.take(places))
        for load in LOADS if backend.name == "cuda" else ["plain"]:
            with bench.row(**device.labels, group=f"{load} loads", name=pattern) as row:
                target = backend.allocate(size, backend.real)
                launches = reading(backend, target, source, index, load)
                backend.record(launches)(1)
                require_equal(backend.download(target), wanted)
                moved = 2 * source.nbytes + (index.nbytes if index else 0)
                row |= device.rates(moved, device.time_launches(launches))


def vector(mib: float | None = None, width: int | None = None, **options: Any) -> Report:
    """Time arithmetic and reads on arrays of `mib` MiB each, by default 256.

    width : the numbers that a thread takes in arithmetic; by default 32 bytes on a GPU, and one on a CPU
    For the options, see `femgpu.bench.session.session`.
    """
    check_size(mib)
    if width not in (None, *_WIDTHS):
        raise InputError(f"The width is {width}. Use one of: {', '.join(map(str, _WIDTHS))}.")
    with session(Report("vector", Table((*NAMED, *TIME, *RATE))), **options) as bench:
        for device in bench.devices:
            backend = device.backend
            with bench.row(**device.labels, group="arithmetic", name="every kernel"):
                size = device.numbers_in(mib or 256, numbers_a_block(backend), 8)
                device.measure_copy(size * backend.real.itemsize)
                usual = _BYTES_A_GPU_THREAD // backend.real.itemsize if backend.name == "cuda" else 1
                _arithmetic(bench, device, size, width or usual)
                _reads(bench, device, size)
    return bench.report
