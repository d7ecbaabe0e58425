"""The CUDA kernels in Numba's simulator, which checks their logic on tiny meshes without a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numba import cuda

from femgpu.arrays import Array
from femgpu.backends.base import HostMemory, Program
from femgpu.backends.cuda import gpu_target
from femgpu.backends.cuda.compiler import python_function
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer

# Every thread is a Python thread, so blocks are small; tiles are too, so that a tiny mesh has several.
_WARP, _THREADS = 4, 8


def _load(count: int, memory: Array, index: int) -> tuple[Any, ...]:
    if index < 0 or index % count:
        raise IndexError(f"a load of {count} numbers at {index}")
    return tuple(memory[index + n] for n in range(count))


def _store(memory: Array, index: int, numbers: tuple[Any, ...]) -> None:
    _load(len(numbers), memory, index)
    for n, number in enumerate(numbers):
        memory[index + n] = number


@cuda.jit(device=True)
def _shuffle(number: float, distance: int) -> float:
    lanes = cuda.shared.array(_THREADS, np.float64)
    lanes[cuda.threadIdx.x] = number
    cuda.syncthreads()
    number = type(number)(lanes[cuda.threadIdx.x ^ distance])
    cuda.syncthreads()
    return number


def _atomic(name: str) -> Callable[..., None]:
    return cuda.jit(device=True)(lambda memory, index, number: getattr(cuda.atomic, name)(memory, index, number))


class _Math:
    """NumPy's functions, which give NaN where Python's raise."""

    inf, nan, pow, acos = np.inf, np.nan, np.power, np.arccos
    sqrt, exp, log, sin, cos, tanh = np.sqrt, np.exp, np.log, np.sin, np.cos, np.tanh


_INSTRUCTIONS = {
    **{f"{name}{count}": partial(_load, count) for name in ("load", "load_read_only") for count in (1, 2, 4)},
    **{name: getattr(np, name) for name in ("int32", "int64", "uint32", "float32", "float64")},
    **{f"atomic_{how}": _atomic(name) for how, name in (("sum", "add"), ("min", "min"), ("max", "max"))},
    "store": _store,
    "prefetch": lambda memory, index: None,
    "shuffle": _shuffle,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": lambda x: 1 / x,
    "math": _Math,
    "cuda": cuda,
}


class SimulatedBackend(HostMemory):
    name = "cuda"

    def __init__(self, precision: str = "double") -> None:
        super().__init__(precision)
        sizes = dict.fromkeys(("threads", "tile_threads", "fold_threads"), _THREADS)
        self.target = replace(gpu_target(self.real), warp=_WARP, span=32, tile_nodes=32, tile_bytes=2048, **sizes)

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
        kernel = cuda.jit(python_function(code, _INSTRUCTIONS))
        return partial(kernel[launch.blocks, code.threads, 0, code.shared_bytes], *arguments)

    def describe(self) -> dict[str, Any]:
        return {"name": "Numba's CUDA simulator"}
