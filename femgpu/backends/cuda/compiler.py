"""Compiles kernels with numba-cuda, which a warm cache never imports. No GPU is needed."""

import math
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import cache as memoized
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from femgpu import cache, threads
from femgpu.backends.cuda.source import python_source
from femgpu.kernel.code import Code

_REGISTERS_A_MULTIPROCESSOR = 65536
_VALUES_WORTH_A_PROCESS = 400


def python_function(code: Code, instructions: dict[str, Any]) -> Callable[..., None]:
    """The source holds only what `python_source` wrote, and the kernel's name, which is an identifier."""
    # Defined apart from the instructions, since a user's function may have the name of one.
    defined: dict[str, Callable[..., None]] = {}
    program = compile(python_source(code), f"<femgpu kernel {code.name}>", "exec")
    exec(program, {"__name__": __name__, "math": math, **instructions}, defined)
    return defined[code.name]


def ptx(code: Code, capability: tuple[int, int]) -> str:
    from numba.cuda import compile_ptx, types

    from femgpu.backends.cuda.instructions import INSTRUCTIONS

    def parameter(number: int, is_pointer: bool) -> Any:
        kind = getattr(types, np.dtype(code.types[number]).name)
        return types.CPointer(kind) if is_pointer else kind

    signature = tuple(parameter(*each) for each in code.parameters)
    resident = _REGISTERS_A_MULTIPROCESSOR // (code.threads * code.registers) if code.registers else 0
    bounds = (code.threads, resident) if resident else code.threads
    function = python_function(code, INSTRUCTIONS)
    return str(compile_ptx(function, signature, cc=capability, launch_bounds=bounds)[0])


@memoized
def _toolchain() -> object:
    return (
        metadata.version("numba-cuda"),
        metadata.version("cuda-bindings"),
        cache.sources(Path(__file__).parent),
    )


def _entry(code: Code, capability: tuple[int, int]) -> Path:
    return cache.entry(code.name, code.digest, capability, _toolchain())


def cubin(code: Code, capability: tuple[int, int]) -> bytes:
    """Machine code rather than PTX, which a driver older than the toolkit would refuse."""
    entry = _entry(code, capability)
    if (binary := cache.load(entry)) is None:
        from cuda.core import Linker, LinkerOptions, ObjectCode

        assembly = ObjectCode.from_ptx(ptx(code, capability).encode())
        options = LinkerOptions(arch="sm_{}{}".format(*capability))
        binary = bytes(Linker(assembly, options=options).link("cubin").code)
        cache.save(entry, binary)
    return binary


def fill_cache(codes: Iterable[Code], capability: tuple[int, int]) -> None:
    """Compile several kernels at once, in other processes, since Numba compiles one at a time.

    Whatever they fail to store, `cubin` compiles later, where its errors are seen.
    """
    missing = [code for code in codes if not _entry(code, capability).exists()]
    missing.sort(key=lambda code: -len(code.types))
    worthwhile = sum(len(code.types) for code in missing) // _VALUES_WORTH_A_PROCESS
    if (count := min(threads.count(), len(missing), worthwhile)) < 2:
        return

    def compile_share(first: int) -> None:
        subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((missing[first::count], capability)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
        )

    list(threads.pool(count).map(compile_share, range(count)))


if __name__ == "__main__":
    share, wanted = pickle.load(sys.stdin.buffer)
    for each in share:
        cubin(each, wanted)
