"""Arrays of symbols that have a mean. NumPy's own would turn the mean of a whole array into a float."""

from functools import wraps
from typing import Any

import numpy as np

from femgpu.assembly.loop import Function


class _Symbols(np.ndarray):
    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array.view(_Symbols) if array.ndim else np.asarray(array)[()]

    def mean(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False, **_: Any
    ) -> Any:
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // np.size(total))


def with_means(function: Function) -> Function:
    """The same function, given its arrays of symbols as such."""

    @wraps(function)
    def wrapped(**given: Any) -> Any:
        return function(
            **{name: x.view(_Symbols) if isinstance(x, np.ndarray) else x for name, x in given.items()}
        )

    return wrapped
