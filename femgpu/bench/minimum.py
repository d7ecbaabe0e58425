"""`bench reduce`: the least of many numbers, from the naive way to the one that chooses each time step."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from math import inf
from types import SimpleNamespace
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Finish, Launch
from femgpu.bench.devices import Device
from femgpu.bench.report import Report
from femgpu.bench.session import Session, check_size, require_equal, session
from femgpu.bench.text import NAMED, RATE, TIME, Column, Row, Table, count, duration
from femgpu.kernel.builder import Kernel
from femgpu.kernel.target import Buffer
from femgpu.pointwise import minimum

STEP_NODES = 5000
_MOST_FOR_ONE_THREAD = 2**20  # a GPU's thread would take seconds over more
_WIDE = 4
_PRODUCTION, _WITHOUT, _WITH = "production", "without the minimum", "with the minimum"
_COSTS = (
    Column("backend", "back end"),
    Column("precision", "precision"),
    Column("added_seconds", f"adds to a step on {count(STEP_NODES)} nodes", duration),
    Column("share_of_cupy", "share of CuPy's rate", "{:.1%}".format),
)


def least_of(u: Any) -> dict[str, Any]:
    least, *others = np.ravel(u)
    for other in others:
        least = minimum(least, other)
    return {"least": least}


def step(u: Any) -> dict[str, Any]:
    return {"v": 2 * u}


def step_and_least(u: Any) -> dict[str, Any]:
    return step(u) | least_of(u)


def _checked(device: Device, launches: list[Launch], result: Buffer, wanted: float) -> Row:
    device.backend.record(launches)(1)
    require_equal(device.backend.download(result)[0], wanted)
    return device.time_launches(launches)


def _one_thread(device: Device, data: Buffer, values: Array) -> Row:
    size, backend = min(len(values), _MOST_FOR_ONE_THREAD), device.backend
    result = backend.allocate(1, data.dtype)
    k = Kernel("one_thread", backend.target, backend.target.warp)
    with k.when(k.thread == 0):
        least = k.variables([inf], k.real)
        with k.loop(0, k.number(size)) as index:
            least.set([minimum(least.get()[0], k.load(k.pointer(data), index)[0])])
        k.store(k.pointer(result), 0, least.get())
    return device.rates(values[:size].nbytes, _checked(device, [k.launch(1)], result, values[:size].min()))


def _tree_level(device: Device, source: Buffer, size: int) -> tuple[Launch, Buffer]:
    """A thread a number. Each block halves its numbers in shared memory until one is left."""
    k = Kernel("tree", device.backend.target, device.backend.target.tile_threads)
    blocks, active = -(-size // k.threads), k.threads
    result, tree = device.backend.allocate(blocks, source.dtype), k.shared(2 * k.threads, k.real)
    k.store(
        tree, k.thread, k.load(k.pointer(source), minimum(k.block * k.threads + k.thread, k.number(size - 1)))
    )
    while active := active // 2:
        k.barrier()
        with k.when(k.thread < active):
            k.store(tree, k.thread, [minimum(*k.load(tree, k.thread), *k.load(tree, k.thread + active))])
    with k.when(k.thread == 0):
        k.store(k.pointer(result), k.block, k.load(tree, 0))
    return k.launch(blocks), result


def _tree(device: Device, data: Buffer, values: Array) -> Row:
    launches: list[Launch] = []
    while data.size > 1:
        launch, data = _tree_level(device, data, data.size)
        launches.append(launch)
    return device.rates(values.nbytes, _checked(device, launches, data, values.min()))


def _production(width: int, device: Device, data: Buffer, values: Array) -> Row:
    domain = Domain(len(values) // width, device.backend)
    u, scalars = domain.field(values.reshape(-1, width)), domain.scalars(least=inf)
    launches = domain.map(Finish(least_of, {"least": "min"}), {"u": u, **scalars})
    return device.rates(values.nbytes, _checked(device, launches, scalars.buffer, values.min()))


def _numpy(device: Device, data: Buffer, values: Array) -> Row:
    require_equal(device.backend.download(data).min(), values.min())
    return device.rates(values.nbytes, device.time_call(lambda: device.backend.download(data).min()))


def _cupy(device: Device, data: Buffer, values: Array) -> Row:
    import cupy

    facts = {"shape": values.shape, "typestr": data.dtype.str, "data": (data.address, False), "version": 3}
    array = cupy.asarray(SimpleNamespace(__cuda_array_interface__=facts))
    require_equal(float(array.min()), values.min())
    # CuPy works in the legacy default stream, for which events in ours wait.
    return device.rates(values.nbytes, device.time_call(array.min, device.timer))


def _whole_array(bench: Session, device: Device, mib: float) -> None:
    ways: dict[str, Callable[[Device, Buffer, Array], Row]] = {
        "one thread": _one_thread,
        "shared-memory tree": _tree,
        _PRODUCTION: partial(_production, 1),
        f"{_PRODUCTION}, {_WIDE} numbers a node": partial(_production, _WIDE),
        "copy to the host, NumPy" if device.is_gpu else "NumPy": _numpy,
    }
    if device.is_gpu and find_spec("cupy"):
        ways["CuPy"] = _cupy
    elif device.is_gpu:
        bench.report.notes.append("CuPy is left out: it is not installed.")
    with bench.row(**device.labels, group="minimum", name="every way"):
        values = np.random.default_rng(0).random(device.numbers_in(mib, _WIDE, 5), device.backend.real)
        device.measure_copy(values.nbytes)
        data = device.backend.upload(values)
        for name, way in ways.items():
            with bench.row(**device.labels, group="minimum", name=name) as row:
                row |= way(device, data, values)


def _small_step(bench: Session, device: Device) -> None:
    values = np.random.default_rng(0).random(STEP_NODES, device.backend.real)
    for name, finish in ((_WITHOUT, Finish(step)), (_WITH, Finish(step_and_least, {"least": "min"}))):
        with bench.row(**device.labels, group=f"step on {count(STEP_NODES)} nodes", name=name) as row:
            domain = Domain(STEP_NODES, device.backend)
            v, scalars = domain.zeros(), domain.scalars(least=inf)
            launches = domain.map(finish, {"u": domain.field(values), "v": v, **scalars})
            domain.run(launches)
            require_equal(v.read(), 2 * values)
            require_equal(scalars.read()["least"], values.min() if finish.reduce else inf)
            row |= device.time_launches(launches)


def _conclusion(report: Report, device: Device) -> Row:
    seconds = {row["name"]: row["seconds"] for row in report.timed(**device.labels)}
    added = seconds[_WITH] - seconds[_WITHOUT] if {_WITH, _WITHOUT} <= seconds.keys() else None
    share = seconds["CuPy"] / seconds[_PRODUCTION] if {_PRODUCTION, "CuPy"} <= seconds.keys() else None
    return device.labels | {"added_seconds": added, "share_of_cupy": share}


def reduce(mib: float | None = None, **options: Any) -> Report:
    """Race ways to find the least of `mib` MiB of numbers: by default 1,024 on a GPU and 256 on a CPU.

    For the options, see `femgpu.bench.session.session`.
    """
    check_size(mib)
    costs = Table(_COSTS, lambda row: "The production minimum")
    with session(Report("reduce", Table((*NAMED, *TIME, *RATE)), {"production": costs}), **options) as bench:
        for device in bench.devices:
            _whole_array(bench, device, mib or (1024 if device.is_gpu else 256))
            _small_step(bench, device)
            costs.rows.append(_conclusion(bench.report, device))
    return bench.report
