"""The CUDA kernels in Numba's simulator, which checks their logic on tiny meshes without a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from threading import Barrier
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.simulator.kernel import _get_kernel_context

from femgpu.arrays import Array
from femgpu.backends.base import HostMemory, Program
from femgpu.backends.cuda import gpu_target
from femgpu.backends.cuda.compiler import python_function
from femgpu.backends.cuda.source import ATOMICS, COPIES, LOADS, TYPES
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer

# Every thread is a Python thread, so blocks are small; tiles are too, so that a tiny mesh has several.
_WARP, _THREADS = 4, 8


def _load(count: int, memory: Array, index: int, offset: int) -> tuple[Any, ...]:
    index += offset
    if index < 0 or index % count:
        raise IndexError(f"an access to {count} numbers at {index}")
    return tuple(memory[index + n] for n in range(count))


def _store(memory: Array, index: int, offset: int, numbers: tuple[Any, ...]) -> None:
    _load(len(numbers), memory, index, offset)
    for n, number in enumerate(numbers):
        memory[index + offset + n] = number


def _atomic(how: str, memory: Array, index: int, offset: int, number: float) -> None:
    getattr(_get_kernel_context().atomic, "add" if how == "sum" else how)(memory, index + offset, number)


class _Device:
    """Adds what the simulator lacks: aligned shared memory, copies that end when awaited, and shuffles."""

    cbrt = staticmethod(np.cbrt)
    shared = SimpleNamespace(
        array=lambda size, dtype, alignment: _get_kernel_context().shared.array(size, np.dtype(dtype))
    )

    def __init__(self) -> None:
        self._lanes = [0.0] * _THREADS
        self._warps = [Barrier(_WARP) for _ in range(_THREADS // _WARP)]
        self._copies: list[list[Any]] = [[] for _ in range(_THREADS)]

    def __getattr__(self, name: str) -> Any:
        return getattr(_get_kernel_context(), name)

    def shfl_sync(self, mask: int, number: float, lane: int) -> float:
        warp = self.threadIdx.x // _WARP
        self._lanes[self.threadIdx.x] = number
        self._warps[warp].wait()
        number = self._lanes[warp * _WARP + lane]
        self._warps[warp].wait()
        return number

    def shfl_xor_sync(self, mask: int, number: float, distance: int) -> float:
        return self.shfl_sync(mask, number, self.threadIdx.x % _WARP ^ distance)

    def _copy(self, count: int, shared: Array, place: int, shift: int, *source: Any) -> None:
        self._copies[self.threadIdx.x].append((shared, place, shift, _load(count, *source)))

    def _await_copies(self) -> None:
        while self._copies[self.threadIdx.x]:
            _store(*self._copies[self.threadIdx.x].pop())

    def instructions(self) -> dict[str, Any]:
        copies = {name: partial(self._copy, count) for name, count in COPIES.items()}
        return _INSTRUCTIONS | copies | {"await_copies": self._await_copies, "cuda": self}


_INSTRUCTIONS = {
    **{name: partial(_load, count) for name, (count, _) in LOADS.items()},
    **{name: partial(_atomic, how) for name, how in ATOMICS.items()},
    **{name: getattr(np, name) for name in TYPES},
    "store": _store,
    "prefetch": lambda memory, index, offset: None,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": lambda x: 1 / x,
    "math": np,  # which gives NaN where Python's module raises
}


class SimulatedBackend(HostMemory):
    name = "cuda"

    def __init__(self, precision: str = "double") -> None:
        super().__init__(precision)
        sizes: dict[str, Any] = dict.fromkeys(("threads", "tile_threads", "fold_threads"), _THREADS)
        self.target = replace(
            gpu_target(self.real),
            warp=_WARP,
            span=32,
            tile_nodes=32,
            tiled_from=0,
            tile_rows=32,
            shared_bytes=12 * 1024,
            **sizes,
        )

    def record(self, launches: Sequence[Launch]) -> Program:
        calls = [self._bound(launch) for launch in launches if launch.blocks]

        def program(times: int = 1) -> None:
            for each in calls * times:
                each()

        return program

    def _bound(self, launch: Launch) -> Callable[[], None]:
        code = launch.code
        arguments = [
            argument.owner if isinstance(argument, Buffer) else np.dtype(code.types[number]).type(argument)
            for (number, _), argument in zip(code.parameters, launch.arguments, strict=True)
        ]
        kernel = cuda.jit(python_function(code, _Device().instructions()))
        return partial(kernel[launch.blocks, code.threads, 0, code.shared_bytes], *arguments)

    def describe(self) -> dict[str, Any]:
        return {"name": "Numba's CUDA simulator"}
