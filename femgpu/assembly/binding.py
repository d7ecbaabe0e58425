"""Calling a pointwise function with its named arguments, and flattening what it returns."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from math import inf, prod
from typing import Any

import numpy as np

from femgpu.assembly.loop import Data, Function
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.values import Value
from femgpu.pointwise import maximum, minimum

COMBINE: dict[str, Function] = {"sum": lambda a, b: a + b, "min": minimum, "max": maximum}
IDENTITY = {"sum": 0.0, "min": inf, "max": -inf}
_LARGEST_PASSED_ARRAY = 256


def name_of(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isascii() and name.isidentifier() else "pointwise"


def shaped(values: Sequence[Any], shape: tuple[int, ...]) -> Any:
    """Symbols for a pointwise function: an array, or one by itself if the shape is empty."""
    array = np.array(values, object).reshape(shape)
    for value in array.flat:
        if isinstance(value, Value) and value.type.kind == "i":
            value.signed = True
    return array[()]


def flattened(name: str, value: Any, shape: tuple[int, ...]) -> list[Any]:
    try:
        return list(np.broadcast_to(np.array(value, object), shape).flat)
    except ValueError:
        raise InputError(
            f"{name!r} must have the shape {shape}, not {np.array(value, object).shape}."
        ) from None


def passed(k: Kernel, name: str, value: Any) -> Any:
    """A number or small array, as parameters of the kernel."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf" or numbers.size > _LARGEST_PASSED_ARRAY:
        raise InputError(
            f"{name!r} cannot be used here. Pass a node field, an entity field (in a loop over its own "
            f"entities), a scalar, or up to {_LARGEST_PASSED_ARRAY} numbers."
        )
    return shaped([k.number(float(number), k.real) for number in numbers.flat], numbers.shape)


def call(function: Function, given: Data, data: Data, fetch: Callable[[str, Any], Any]) -> Any:
    """Take each parameter from `given` as it is, or else from `data` through `fetch`."""
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            arguments |= given
        elif name in given:
            arguments[name] = given[name]
        elif name in data:
            arguments[name] = fetch(name, data[name])
        elif parameter.default is parameter.empty:
            known = ", ".join(sorted({*given, *data})) or "nothing"
            raise InputError(f"{name_of(function)} takes {name!r}, which is not given. Given are: {known}.")
    return function(**arguments)


class Parts:
    """Named arrays laid end to end in one row, each with its way of combining."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], combine: Mapping[str, str]) -> None:
        if wrong := {name: how for name, how in combine.items() if name not in shapes or how not in COMBINE}:
            raise InputError(f"Cannot combine {wrong}: names are {list(shapes)}, and ways {list(COMBINE)}.")
        self.shapes = dict(shapes)
        self.how = {name: combine.get(name, "sum") for name in shapes}
        self.hows = [self.how[name] for name, shape in shapes.items() for _ in range(prod(shape))]
        self.identity = [IDENTITY[how] for how in self.hows]
        self.width = len(self.hows)

    def joined(self, arrays: Data) -> list[Any]:
        return [each for name, shape in self.shapes.items() for each in flattened(name, arrays[name], shape)]

    def split(self, row: Sequence[Any]) -> dict[str, Any]:
        numbers = iter(row)
        return {
            name: shaped([next(numbers) for _ in range(prod(shape))], shape)
            for name, shape in self.shapes.items()
        }

    def combined(self, first: Sequence[Any], second: Sequence[Any], ways: Data = COMBINE) -> list[Any]:
        return [ways[how](a, b) for how, a, b in zip(self.hows, first, second, strict=True)]
