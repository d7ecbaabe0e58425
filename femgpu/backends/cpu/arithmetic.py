"""A kernel's arithmetic in LLVM's terms, on scalars or on vectors."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from femgpu.backends.cpu.lanes import LANES, Lanes, Ramp

_SYMBOLS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_REAL = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_WHOLE = {"quotient": "udiv", "remainder": "urem", "and": "and_", "or": "or_"}
_INTRINSICS = {
    "sqrt": "sqrt",
    "abs": "fabs",
    **{name: name for name in ("exp", "log", "sin", "cos", "pow", "floor")},
}


def scalar_type(dtype: np.dtype) -> Any:
    if dtype.kind == "f":
        return ir.DoubleType() if dtype.itemsize == 8 else ir.FloatType()
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


class Arithmetic(Lanes):
    def compute(self, op: str, args: list[Any], source: np.dtype, result: np.dtype, varying: bool) -> Any:
        """`source` is the type of the last operand."""
        if not varying:
            return self._apply(op, args, source, result)
        if result.kind != "i":
            return self._apply(op, [self.vector(arg) for arg in args], source, result)
        if ramp := self._ramp(op, args, source, result):
            return ramp
        lanes = zip(*map(self.scalars, args), strict=True)
        return [self._apply(op, list(lane), source, result) for lane in lanes]

    def _ramp(self, op: str, args: list[Any], source: np.dtype, result: np.dtype) -> Ramp | None:
        if source.kind != "i" or any(isinstance(arg, list) for arg in args):
            return None
        strides = [arg.stride if isinstance(arg, Ramp) else 0 for arg in args]
        if op in ("add", "cast"):
            stride = sum(strides)
        elif op == "sub":
            stride = strides[0] - strides[1]
        elif op == "mul" and isinstance(args[1], ir.Constant):
            stride = strides[0] * args[1].constant
        else:
            return None
        bases = [arg.base if isinstance(arg, Ramp) else arg for arg in args]
        return Ramp(self._apply(op, bases, source, result), stride)

    def _apply(self, op: str, args: list[Any], source: np.dtype, result: np.dtype) -> Any:
        builder = self.builder
        if op == "select":
            return builder.select(*args)
        if op == "cast":
            return self._cast(args[0], source, result)
        if op in ("max", "min"):
            return builder.select(self._apply("gt" if op == "max" else "lt", args, source, result), *args)
        if op in _SYMBOLS:
            ordered = builder.fcmp_unordered if op == "ne" else builder.fcmp_ordered
            return (ordered if source.kind == "f" else builder.icmp_signed)(_SYMBOLS[op], *args)
        if source.kind != "f":
            return (
                getattr(builder, _WHOLE[op])(*args)
                if op in _WHOLE
                else getattr(builder, op)(*args, flags=["nsw"])
            )
        if op in _REAL:
            # Only fusing a product into a sum is allowed; sums keep their order, and NaN its meaning.
            return getattr(builder, _REAL[op])(*args, flags=["contract"])
        if op == "neg":
            return builder.fneg(args[0], flags=["contract"])
        if op in ("rsqrt", "reciprocal"):
            divisor = self._apply("sqrt", args, source, result) if op == "rsqrt" else args[0]
            return builder.fdiv(ir.Constant(divisor.type, 1.0), divisor)
        return self._function(op, args, source)

    def call(self, name: str, result: Any, args: list[Any]) -> Any:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), args)

    def _function(self, op: str, args: list[Any], dtype: np.dtype) -> Any:
        kind = args[0].type
        is_vector = isinstance(kind, ir.VectorType)
        if op in _INTRINSICS:
            suffix = f"v{LANES}" * is_vector + f"f{8 * dtype.itemsize}"
            return self.call(f"llvm.{_INTRINSICS[op]}.{suffix}", kind, args)
        if is_vector:
            return self.vector([self._function(op, [lane], dtype) for lane in self.scalars(args[0])])
        return self.call(op if dtype.itemsize == 8 else f"{op}f", kind, args)

    def _cast(self, value: Any, source: np.dtype, result: np.dtype) -> Any:
        wider = result.itemsize > source.itemsize
        how = {
            "ff": "fpext" if wider else "fptrunc",
            "ii": "sext" if wider else "trunc",
            "if": "sitofp",
            "fi": "fptosi",
            "bf": "uitofp",
            "bi": "zext",
        }[source.kind + result.kind]
        kind = scalar_type(result)
        is_vector = isinstance(value.type, ir.VectorType)
        return getattr(self.builder, how)(value, ir.VectorType(kind, LANES) if is_vector else kind)
