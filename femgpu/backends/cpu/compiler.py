"""Compiles a kernel into a Numba C callback, `kernel(arguments, first_block, stop_block)`."""

from pathlib import Path
from typing import Any

from numba import types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from femgpu import cache, timing
from femgpu.backends.cpu.lowering import Lowering
from femgpu.jit import DiskCache
from femgpu.kernel.code import Code

_ARGUMENTS = (types.CPointer(types.int64), types.int64, types.int64)
_loaded: dict[str, Any] = {}


def compile_kernel(code: Code) -> Any:
    if code.digest not in _loaded:
        with timing.phase("compile"):
            _loaded[code.digest] = _compile(code)
    return _loaded[code.digest]


def _compile(code: Code) -> Any:
    @intrinsic
    def run_blocks(typing: Any, arguments: Any, first: Any, stop: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            Lowering(builder, code, args[0]).blocks(args[1], args[2])
            return context.get_dummy_value()

        return types.void(*_ARGUMENTS), emit

    def kernel(arguments: Any, first: int, stop: int) -> None:
        run_blocks(arguments, first, stop)

    # Symbols are shared by the whole process, and a cached one keeps its name.
    kernel.__qualname__ = f"kernel_{code.digest[:24]}"
    callback = CFunc(kernel, (_ARGUMENTS, types.void), {}, {"error_model": "numpy"})
    callback._cache = DiskCache(code.name, lambda: (code.digest, cache.sources(Path(__file__).parent)))
    callback.compile()
    return callback
