"""A kernel as the Python source of a Numba CUDA function."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from femgpu.kernel.code import Code, Instruction

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "and": "&",
    "or": "|",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}
_EXPRESSIONS = {
    **{op: f"{{0}} {symbol} {{1}}" for op, symbol in _OPERATORS.items()},
    **{op: f"math.{op}({{0}})" for op in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh")},
    **{op: f"math.{op}({{0}})" for op in ("asin", "acos", "atan", "floor")},
    "pow": "math.pow({0}, {1})",
    "cbrt": "cuda.cbrt({0})",
    "rsqrt": "rsqrt({0})",
    "reciprocal": "reciprocal({0})",
    "abs": "abs({0})",
    "neg": "-{0}",
    "quotient": "uint32({0}) // uint32({1})",
    "remainder": "uint32({0}) % uint32({1})",
    "select": "cuda.selp({0}, {1}, {2})",
    "max": "cuda.selp({0} > {1}, {0}, {1})",
    "min": "cuda.selp({0} < {1}, {0}, {1})",
    "cast": "{type}({0})",
    "read": "{0}",
    "first": "{0} - cuda.threadIdx.x",
    "pick": "{0}[{detail}]",
    "block": "cuda.blockIdx.x",
    "thread": "cuda.threadIdx.x",
    "receive": "cuda.shfl_sync(0xFFFFFFFF, {0}, {1})",
    "shuffle": "cuda.shfl_xor_sync(0xFFFFFFFF, {0}, {detail})",
}
# Single precision has these as one instruction.
_SINGLE_EXPRESSIONS = _EXPRESSIONS | {"max": "max({0}, {1})", "min": "min({0}, {1})"}
_STATEMENTS = {
    "declare": "{0} = {1}",
    "assign": "{0} = {1}",
    "atomic": "atomic_{detail}({0}, {1}, {2}, {3})",
    "copy": "copy{detail}({0}, {1}, {2}, {3}, {4}, {5})",
    "await": "await_copies()",
    "barrier": "cuda.syncthreads()",
    "prefetch": "prefetch({0}, {1}, {2})",
}


LOADS = {f"load_{way}{count}": (count, way) for way in ("plain", "cached", "once") for count in (1, 2, 4)}
COPIES = {f"copy{count}": count for count in (1, 2, 4, 8)}
ATOMICS = {f"atomic_{how}": how for how in ("sum", "min", "max")}
TYPES = "uint16", "int32", "int64", "uint32", "float32", "float64"


def python_source(code: Code) -> str:
    parameters = ", ".join(f"v{number}" for number, _ in code.parameters)
    return "\n".join([f"def {code.name}({parameters}):", *_Printer(code).indented(code.body), ""])


class _Printer:
    def __init__(self, code: Code) -> None:
        self._code = code

    def indented(self, body: Sequence[Instruction]) -> list[str]:
        return [f"    {line}" for each in body for line in self._lines(each)] or ["    pass"]

    def _lines(self, each: Instruction) -> Iterator[str]:
        args = [f"v{number}" for number in each.args]
        if each.op == "when":
            yield f"if {args[0]}:"
            yield from self.indented(each.body)
        elif each.op == "loop":
            counter, start, stop = args
            yield f"{counter} = {start}"
            yield f"while {counter} < {stop}:"
            yield from self.indented(each.body)
            yield f"    {counter} = int32({counter} + {each.detail[0]})"
        elif each.op == "store":
            yield f"store({', '.join(args[:3])}, ({', '.join(args[3:])},))"
        elif each.result is None:
            yield _STATEMENTS[each.op].format(*args, detail=each.detail)
        elif each.op not in ("pointer", "number", "variable"):
            yield f"v{each.result} = {self._expression(each, args, np.dtype(self._code.types[each.result]))}"

    def _expression(self, each: Instruction, args: list[str], dtype: np.dtype) -> str:
        if each.op == "constant":
            literal = repr(each.detail)
            literal = (
                literal
                if math.isfinite(each.detail)
                else literal.replace("inf", "math.inf").replace("nan", "math.nan")
            )
            return literal if dtype.kind == "b" else f"{dtype}({literal})"
        if each.op == "shared":
            return f"cuda.shared.array(0, {dtype}, alignment=16)"
        if each.op == "load":
            count, way = each.detail
            return f"load_{'plain' if each.args[0] in self._code.written else way}{count}({', '.join(args)})"
        forms = _SINGLE_EXPRESSIONS if dtype == np.float32 else _EXPRESSIONS
        expression = forms[each.op].format(*args, type=dtype, detail=each.detail)
        # Numba widens every integer result to 64 bits.
        return f"{dtype}({expression})" if dtype.kind == "i" else expression
