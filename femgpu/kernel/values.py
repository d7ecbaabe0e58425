"""Symbolic scalars. Arithmetic on them adds an operation to the kernel that is being recorded."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from femgpu.errors import InputError

if TYPE_CHECKING:
    from femgpu.kernel.builder import Kernel, Scope

BOOL, INT, LONG, SINGLE, DOUBLE = map(np.dtype, ("bool", "int32", "int64", "float32", "float64"))
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_RANK = {dtype: rank for rank, dtype in enumerate((BOOL, INT, LONG, SINGLE, DOUBLE))}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1}
_DIVISIONS = ("quotient", "remainder")
_LARGEST_UNROLLED_POWER = 8


def common_type(operands: tuple[Any, ...], real: np.dtype) -> np.dtype:
    """The widest type among the symbolic operands. A literal never widens a real number."""
    types = [each.type for each in operands if isinstance(each, Value)]
    widest = max(types, key=_RANK.__getitem__, default=real)
    whole = all(isinstance(each, Value | numbers.Integral | np.bool_) for each in operands)
    return widest if widest.kind == "f" or whole else real


def _signed(operand: Any) -> bool:
    return operand.signed if isinstance(operand, Value) else operand < 0


def binary(op: str, left: Any, right: Any) -> Any:
    """Record `left op right`, leaving out what a literal zero or one makes trivial."""
    if not isinstance(left, Value) and op in ("add", "mul"):
        left, right = right, left
    if not isinstance(right, Value):
        if _NEUTRAL.get(op) == right:
            return left
        if (op, right) == ("mul", 0):
            return 0
        if op in _DIVISIONS and right == 1 and left.type.kind == "i":
            return left if op == "quotient" else 0
        if (op, right) == ("mul", -1):
            return -left
    elif not isinstance(left, Value) and left == 0 and op in ("sub", "div"):
        return -right if op == "sub" else 0
    kernel = (left if isinstance(left, Value) else right).kernel
    dtype = common_type((left, right), kernel.real)
    if op in ("and", "or") and dtype.kind == "f":
        raise InputError("& and | join conditions. Put brackets around each, as in (a > 0) & (b > 0).")
    if op in _DIVISIONS and (dtype.kind == "f" or _signed(left) or _signed(right)):
        exact = dtype if dtype.kind == "f" else DOUBLE
        quotient = math.floor(kernel.cast(left, exact) / right)
        return kernel.cast(quotient if op == "quotient" else left - quotient * right, dtype)
    if (dtype.kind != "f" and op in ("div", "pow")) or (dtype == BOOL and op in _NEUTRAL):
        dtype = kernel.real
    operands = kernel.cast(left, dtype), kernel.cast(right, dtype)
    return kernel.pure(op, operands, BOOL if op in COMPARISONS else dtype)


def _operator(op: str, reflected: bool = False) -> Callable[[Value, Any], Any]:
    def method(self: Value, other: Any) -> Any:
        if not isinstance(other, Value | numbers.Real | np.bool_):
            return NotImplemented
        return binary(op, other, self) if reflected else binary(op, self, other)

    return method


def _function(op: str) -> Callable[[Value], Value]:
    def method(self: Value) -> Value:
        dtype = self.type if self.type.kind == "f" else self.kernel.real
        return self.kernel.pure(op, (self.kernel.cast(self, dtype),), dtype)

    return method


class Value:
    """The result of one operation. It is `varying` if it may differ between the threads of a block."""

    __slots__ = ("args", "detail", "kernel", "op", "scope", "signed", "type", "varying")

    def __init__(
        self, kernel: Kernel, scope: Scope, op: str, args: tuple[Value, ...], dtype: np.dtype, detail: Any
    ) -> None:
        self.kernel, self.scope, self.op, self.args = kernel, scope, op, args
        # Not named `dtype`: NumPy's mean would take that as leave to turn the symbol into a float.
        self.type, self.detail = dtype, detail
        # Whether it comes from a field of integers. Other integers are indices, and divide as unsigned.
        self.signed: bool = any(arg.signed for arg in args)
        self.varying: bool = op in ("thread", "variable") or (
            op != "first" and any(arg.varying for arg in args)
        )

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __floordiv__, __rfloordiv__ = _operator("quotient"), _operator("quotient", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __rpow__ = _operator("pow", True)
    __hash__ = object.__hash__

    # NumPy's functions of these names call them, also on arrays of values.
    sqrt, rsqrt, reciprocal = _function("sqrt"), _function("rsqrt"), _function("reciprocal")
    cbrt, exp, log = _function("cbrt"), _function("exp"), _function("log")
    sin, cos, tanh, arccos = _function("sin"), _function("cos"), _function("tanh"), _function("acos")
    tan, arcsin, arctan = _function("tan"), _function("asin"), _function("atan")
    __abs__, __floor__ = _function("abs"), _function("floor")

    def __neg__(self) -> Value:
        if self.type.kind != "f":
            return self.kernel.cast(0, self.type) - self
        return self.args[0] if self.op == "neg" else self.kernel.pure("neg", (self,), self.type)

    def __pos__(self) -> Value:
        return self

    def __invert__(self) -> Value:
        return self.kernel.cast(self, BOOL) == 0

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, numbers.Real):
            if exponent == 0.5:
                return self.sqrt()
            if exponent in range(_LARGEST_UNROLLED_POWER + 1):
                return math.prod([self] * int(float(exponent)))
        return _operator("pow")(self, exponent)

    def conjugate(self) -> Value:
        return self

    def __bool__(self) -> bool:
        raise InputError(
            "A pointwise function cannot branch on its inputs. In place of if, and, or, max, min and "
            "NumPy's versions, use &, | and femgpu.pointwise's where, maximum and minimum. "
            "Compare single numbers, not arrays."
        )

    def __float__(self) -> float:
        raise InputError(
            "A pointwise function's inputs are symbols, not floats. Use NumPy's functions in place of "
            "math's, sum() / size in place of mean(), and np.array([...]) in place of filling np.zeros."
        )
