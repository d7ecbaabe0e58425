"""Formulas in x, y and z. Every number is a float and there are no loops, so work and memory are bounded."""

import ast
import re
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import simpleeval

from femgpu.arrays import Array
from femgpu.case.names import suggest
from femgpu.errors import InputError

LONGEST = 2000  # characters
LARGEST = 1e50  # of a case's numbers, so that products of several do not overflow
_POINTS_AT_ONCE = 32768


def _on_floats(function: np.ufunc) -> Callable[..., Any]:
    """NumPy would add truth values with `or`, and take an extra argument as the place for the result."""

    def call(*arguments: Any) -> Any:
        if len(arguments) != function.nin:
            raise TypeError(f"{function.__name__} takes {function.nin} argument(s), not {len(arguments)}")
        return function(*arguments, dtype=np.float64)

    return call


_UNARY = "sin cos tan asin acos atan sinh cosh tanh exp log log10 sqrt abs sign floor ceil radians degrees"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _on_floats(getattr(np, name)) for name in [*_UNARY.split(), "atan2", "hypot"]},
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "where": lambda condition, then, otherwise: np.where(condition, then, otherwise),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _on_floats(np.add),
    ast.Sub: _on_floats(np.subtract),
    ast.Mult: _on_floats(np.multiply),
    ast.Div: _on_floats(np.divide),
    ast.FloorDiv: _on_floats(np.floor_divide),
    ast.Mod: _on_floats(np.mod),
    ast.Pow: _on_floats(np.power),
    ast.USub: _on_floats(np.negative),
    ast.UAdd: _on_floats(np.positive),
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.BitAnd: partial(np.bitwise_and, dtype=bool),
    ast.BitOr: partial(np.bitwise_or, dtype=bool),
}
_CONSTANTS = {"pi": np.pi, "e": np.e}


class _Evaluator(simpleeval.SimpleEval):
    """Arithmetic, comparisons and the listed functions, on arrays; no strings, attributes or subscripts."""

    def __init__(self) -> None:
        super().__init__(operators=_OPERATORS, functions=_FUNCTIONS)
        inherited = vars(self)["nodes"]
        self.nodes: dict[type, Callable[..., Any]] = {
            **{kind: inherited[kind] for kind in (ast.Name, ast.UnaryOp, ast.BinOp, ast.Call)},
            ast.Constant: lambda node: np.float64(node.value),
            ast.BoolOp: lambda node: reduce(_OPERATORS[type(node.op)], map(self._eval, node.values)),
            ast.IfExp: lambda node: np.where(*map(self._eval, (node.test, node.body, node.orelse))),
            ast.Compare: self._compare,
        }

    def _compare(self, node: ast.Compare) -> Any:
        pairs = pairwise(map(self._eval, [node.left, *node.comparators]))
        tests = (_OPERATORS[type(op)](*pair) for op, pair in zip(node.ops, pairs, strict=True))
        return reduce(np.logical_and, tests)


def _check_node(node: ast.AST, called: set[ast.AST]) -> None:
    if isinstance(node, ast.Name):
        kind, known = ("function", _FUNCTIONS) if node in called else ("name", ["x", "y", "z", *_CONSTANTS])
        if node.id not in known:
            raise ValueError(f"unknown {kind} {node.id!r}. {suggest(node.id, known)}")
    elif isinstance(node, ast.BitXor):
        raise ValueError("write powers with **, not ^")
    elif isinstance(node, ast.Constant) and not isinstance(node.value, int | float):
        raise ValueError(f"{node.value!r} is not a real number")
    elif isinstance(node, ast.cmpop | ast.operator | ast.unaryop) and type(node) not in _OPERATORS:
        raise ValueError("the operators are + - * / // % **, comparisons, and, or, not")


def _values(text: str, points: Array) -> Array:
    if len(text) > LONGEST:
        raise InputError(f"an expression may have at most {LONGEST} characters, and this has {len(text)}")
    values = np.empty(len(points))
    evaluator = _Evaluator()
    try:
        tree = ast.parse(" ".join(re.sub("#.*", "", text).lower().split()), mode="eval").body
        called: set[ast.AST] = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            _check_node(node, called)
        for start in range(0, len(points), _POINTS_AT_ONCE):
            piece = slice(start, start + _POINTS_AT_ONCE)
            evaluator.names = {**_CONSTANTS, "z": 0.0, **dict(zip("xyz", points[piece].T, strict=False))}
            with np.errstate(all="ignore"):
                values[piece] = evaluator.eval(text, previously_parsed=tree)
    except (RecursionError, MemoryError):
        raise InputError(f"the expression {text[:60]!r}... is nested too deeply; simplify it") from None
    except (SyntaxError, ValueError, TypeError, OverflowError, simpleeval.InvalidExpression) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        if isinstance(error, TypeError) and "bitwise" in str(error):
            cause = "join comparisons with `and` or `or`, or put each in brackets"
        raise InputError(f"cannot evaluate {text!r}: {cause}") from None
    return values


def check_expression(text: str) -> None:
    """Raise InputError unless `text` is a formula that can be evaluated."""
    _values(text, np.zeros((1, 3)))


def evaluate(value: float | str, points: Array, label: str = "") -> Array:
    """A number or formula at `points`, (n, dimension), as (n,) finite floats; z is zero in 2-D.

    `label`, such as `case.label("heat.source")`, begins the message if a value is not finite.
    """
    values = _values(value, points) if isinstance(value, str) else np.full(len(points), float(value))
    if not (finite := abs(values) <= LARGEST).all():
        first = int(np.argmin(finite))
        place = ", ".join(f"{each:g}" for each in points[first])
        mend = f"Make it finite all over the mesh, and at most {LARGEST:g}."
        fault = f"{str(value)!r} is {values[first]:g} at ({place}). {mend}"
        raise InputError(f"{label}: {fault}" if label else fault)
    return values
