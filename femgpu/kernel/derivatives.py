"""Forward differentiation of the values that a kernel has recorded."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from femgpu.kernel.values import Value
from femgpu.pointwise import reciprocal, where

# From an operation's result and arguments, its partial derivative by each argument.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "sub": lambda y, a, b: (1, -1),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (reciprocal(b), -y * reciprocal(b)),
    "pow": lambda y, a, b: (b * y * reciprocal(a), y * np.log(a)),
    "neg": lambda y, a: (-1,),
    "cast": lambda y, a: (1,),
    "abs": lambda y, a: (where(a < 0, -1.0, 1.0),),
    "sqrt": lambda y, a: (where(a > 0, 0.5 * reciprocal(y), 0.0),),
    "rsqrt": lambda y, a: (-0.5 * y * y * y,),
    "reciprocal": lambda y, a: (-y * y,),
    "cbrt": lambda y, a: (reciprocal(3 * y * y),),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (reciprocal(a),),
    "sin": lambda y, a: (np.cos(a),),
    "cos": lambda y, a: (-np.sin(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "acos": lambda y, a: (-(1 - a * a).rsqrt(),),
}
# The condition and the two candidates of an operation that chooses.
_CHOICES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "select": lambda condition, yes, no: (condition, yes, no),
    "max": lambda a, b: (a > b, a, b),
    "min": lambda a, b: (a < b, a, b),
}


def derivatives(outputs: Sequence[Any], inputs: Sequence[Value], seeds: Any) -> Any:
    """(outputs, directions): how the outputs change when the inputs change by `seeds` (inputs, directions).

    At a kink this is the slope of the branch that is taken, and the square root of zero has no slope.
    """
    seeds = np.array(seeds, object)
    still = np.zeros(seeds.shape[1], object)
    known: dict[Value, Any] = dict(zip(inputs, seeds, strict=True))

    def change(value: Any) -> Any:
        if not isinstance(value, Value) or value.type.kind != "f":
            return still
        if value not in known:
            known[value] = propagated(value)
        return known[value]

    def propagated(value: Value) -> Any:
        changes = [change(arg) for arg in value.args]
        if all(each is still for each in changes):
            return still
        if value.op in _CHOICES:
            condition, yes, no = _CHOICES[value.op](*value.args)
            return where(condition, change(yes), change(no))
        partials = _PARTIALS[value.op](value, *value.args)
        return sum((each * factor for each, factor in zip(changes, partials, strict=True)), still)

    return np.array([change(output) for output in outputs], object)
