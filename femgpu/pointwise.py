"""What pointwise functions need beyond arithmetic and NumPy's roots, exponentials and angles.

Each works on numbers, on the symbols that femgpu passes while it records a kernel, and on arrays of either.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from femgpu.kernel.values import BOOL, Value, binary, common_type

# A number or a symbol, and an array of either.
Real = Any
Vector = Any


def _elementwise(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Spread a function of symbols over arrays, and use `plain` where no operand is a symbol."""

    def decorate(symbolic: Callable[..., Any]) -> Callable[..., Any]:
        def scalar(*operands: Any) -> Any:
            return (symbolic if any(isinstance(each, Value) for each in operands) else plain)(*operands)

        @wraps(symbolic)
        def function(*operands: Any) -> Any:
            if not any(isinstance(each, np.ndarray | tuple | list) for each in operands):
                return scalar(*operands)
            arrays = [np.asarray(each) for each in operands]
            if all(array.dtype != object for array in arrays):
                return plain(*arrays)
            return np.frompyfunc(scalar, len(arrays), 1)(*arrays)

        return function

    return decorate


@_elementwise(lambda *operands: np.asarray(np.where(*operands))[()])
def where(condition: Any, yes: Any, no: Any) -> Any:
    """`yes` where the condition holds, else `no`. Both are computed; the unused one may be NaN."""
    if not isinstance(condition, Value):
        return yes if condition else no
    if yes is no:
        return yes
    kernel = condition.kernel
    dtype = common_type((yes, no), kernel.real)
    operands = kernel.cast(condition, BOOL), kernel.cast(yes, dtype), kernel.cast(no, dtype)
    return kernel.pure("select", operands, dtype)


@_elementwise(np.maximum)
def maximum(a: Any, b: Any) -> Any:
    """The larger of the two. If one is NaN, the result may be either."""
    return binary("max", a, b)


@_elementwise(np.minimum)
def minimum(a: Any, b: Any) -> Any:
    """The smaller of the two. If one is NaN, the result may be either."""
    return binary("min", a, b)


@_elementwise(lambda x: 1 / np.sqrt(x))
def rsqrt(x: Any) -> Any:
    """1 / sqrt(x) to an ulp or two, for finite x > 0; otherwise NaN or infinite. Cheaper than either step."""
    return x.rsqrt()


@_elementwise(lambda x: np.divide(1, x))
def reciprocal(x: Any) -> Any:
    """1 / x to an ulp or two, for finite x != 0; otherwise NaN or infinite. Cheaper than a division."""
    return x.reciprocal()
