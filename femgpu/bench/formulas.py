"""A pointwise function as NumPy operations on many entities at once, with no compiler in between."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.binding import call, shaped
from femgpu.assembly.loop import Data, Function
from femgpu.backends.cuda import gpu_target
from femgpu.kernel.builder import Kernel
from femgpu.kernel.values import DOUBLE, INT, Value

# Every other operation has NumPy's name.
_OPERATIONS: dict[str, Callable[..., Array]] = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "max": np.maximum,
    "min": np.minimum,
    "select": np.where,
    "quotient": np.floor_divide,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def _in_order(results: list[Value]) -> list[Value]:
    """Each value after those that it is computed from."""
    ordered: dict[Value, None] = {}
    waiting = list(results)
    while waiting:
        if missing := [arg for arg in waiting[-1].args if arg not in ordered]:
            waiting += missing
        else:
            ordered[waiting.pop()] = None
    return list(ordered)


class Formula:
    """`rows` gives each varying argument's shape and type for one entity; `constants` are plain numbers.

    A function that takes any keywords gets the arguments named in `given`.
    """

    def __init__(
        self,
        function: Function,
        rows: Mapping[str, tuple[tuple[int, ...], np.dtype]],
        constants: Data,
        given: Sequence[str] = (),
    ) -> None:
        k = Kernel("formula", gpu_target(DOUBLE))
        inputs: dict[Value, tuple[str, tuple[int, ...]]] = {}
        symbols = {}
        for name, (shape, dtype) in rows.items():
            made = {k.number(0, DOUBLE if dtype.kind == "f" else INT): (name, at) for at in np.ndindex(shape)}
            inputs, symbols[name] = inputs | made, shaped(list(made), shape)

        def fetch(name: str, value: Any) -> Any:
            return value if name in symbols else np.asarray(value, float)[()]

        result = call(function, {name: symbols[name] for name in given}, {**constants, **symbols}, fetch)
        named = result if isinstance(result, dict) else {"total": result}
        self._results = {name: np.array(value, object) for name, value in named.items()}
        kept = [each for array in self._results.values() for each in array.flat if isinstance(each, Value)]
        self._steps = _in_order(kept)
        self._last_use = {arg: value for value in self._steps for arg in value.args} | dict.fromkeys(kept)
        # The numbers that the results depend on, each as its argument's name and its place there.
        self.inputs = {value: inputs[value] for value in self._steps if value in inputs}
        self.shapes = {name: array.shape for name, array in self._results.items()}

    def __call__(self, column: Callable[[str, tuple[int, ...]], Array], count: int) -> dict[str, Array]:
        """Each result as (*shape, count), from the `count` values that `column` gives of each input."""
        known: dict[Value, Any] = {}
        with np.errstate(all="ignore"):  # the branch that `where` does not choose may divide by zero
            for value in self._steps:
                if value in self.inputs:
                    found = column(*self.inputs[value])
                elif value.op in ("constant", "cast"):
                    found = known[value.args[0]] if value.args else value.detail
                else:
                    operation = _OPERATIONS.get(value.op) or getattr(np, value.op)
                    found = operation(*(known[arg] for arg in value.args))
                known[value] = np.asarray(found, value.type)
                for arg in value.args:
                    if self._last_use[arg] is value:
                        known.pop(arg, None)
        results = {name: np.empty((*shape, count)) for name, shape in self.shapes.items()}
        for name, array in self._results.items():
            for at, each in np.ndenumerate(array):
                results[name][at] = known[each] if isinstance(each, Value) else each
        return results
