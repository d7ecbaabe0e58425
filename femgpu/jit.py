"""Numba compilation of host code, cached under a key that covers everything the code calls."""

import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import compiler, serialize

from femgpu import cache, timing

Function = TypeVar("Function", bound=Callable[..., Any])


class DiskCache:
    """Stands in for Numba's cache, which misses edits to called functions and races between processes."""

    cache_path = None

    def __init__(self, name: str, ingredients: Callable[[], object]) -> None:
        self._name, self._ingredients = name, ingredients

    def _entry(self, signature: object, context: Any) -> Path:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        machine = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        return cache.entry(self._name, versions, machine, str(signature), self._ingredients())

    def load_overload(self, signature: object, context: Any) -> Any:
        context.refresh()
        stored = cache.load(self._entry(signature, context))
        return stored and compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: object, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            cache.save(self._entry(signature, result.target_context), serialize.dumps(result._reduce()))

    def flush(self) -> None:
        pass


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _describe(value: Any, seen: set[int]) -> object:
    """What Numba would freeze of `value`: its code, with the globals and closure that the code reads."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", None) or value
    if isinstance(value, FunctionType):
        if id(value) in seen or not value.__module__.startswith(("femgpu", "test", "__main__")):
            return value.__qualname__
        seen.add(id(value))
        names = sorted(set(_names(value.__code__)))
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        ours = [each for each in used if isinstance(each, ModuleType) and each.__name__.startswith("femgpu")]
        used += [vars(module)[name] for module in ours for name in names if name in vars(module)]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return _describe((value.__code__, value.__defaults__, used, closure), seen)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _describe(value.co_consts, seen)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return [_describe(item, seen) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return value.__name__ if isinstance(value, ModuleType) else repr(value)


def compiled(function: Function) -> Function:
    """Compile on first use. The result releases the GIL, so `threads.in_parallel` can spread it."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = DiskCache(
        function.__name__, lambda: (function.__module__, _describe(function, set()))
    )
    compile_now = dispatcher.compile

    def compile_timed(signature: object) -> object:
        with timing.phase("compile"):
            return compile_now(signature)

    dispatcher.compile = compile_timed
    return cast(Function, dispatcher)
