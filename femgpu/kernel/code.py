"""A finished kernel: what is left of a recording once unused values are dropped, free of any data."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from femgpu.kernel.target import Buffer
from femgpu.kernel.values import Value


@dataclass(eq=False)
class Statement:
    op: str
    args: tuple[Value, ...]
    detail: Any = None
    body: Sequence[Value | Statement] = ()


class Instruction(NamedTuple):
    op: str
    result: int | None  # values are numbered from zero
    args: tuple[int, ...]
    detail: Any
    body: tuple[Instruction, ...]


@dataclass(frozen=True, eq=False)
class Code:
    name: str
    body: tuple[Instruction, ...]
    types: tuple[str, ...]  # of each value
    varying: tuple[bool, ...]
    threads: int
    registers: int | None  # a thread, at most
    shared_bytes: int

    @cached_property
    def digest(self) -> str:
        """Two kernels with one digest do the same, whichever files their functions came from."""
        content = self.body, self.types, self.threads, self.registers, self.shared_bytes
        return hashlib.sha256(repr(content).encode()).hexdigest()

    @cached_property
    def parameters(self) -> list[tuple[int, bool]]:
        """Each parameter's value number, and whether it is a pointer."""
        found = [each for each in self.body if each.op in ("pointer", "number")]
        return [(each.result, each.op == "pointer") for each in found if each.result is not None]

    @cached_property
    def written(self) -> set[int]:
        """The pointers that are stored through."""
        return {each.args[0] for each in walk(self.body) if each.op in ("store", "atomic")}


@dataclass(eq=False)
class Launch:
    """A kernel with its arguments, to run on `blocks` blocks."""

    code: Code
    arguments: list[Buffer | float]
    blocks: int
    # Node fields read at other nodes than the one being finished, and node fields written.
    gathers: list[Any] = field(default_factory=list)
    writes: list[Any] = field(default_factory=list)
    span: int = 0  # the nodes that each block finishes, if it finishes any
    first: int = 0  # the number of the first block on a CPU; a GPU's kernel has to add it by itself
    aside: bool = False  # whether a GPU may run it beside an earlier launch that it does not depend on


def walk(body: Sequence[Any]) -> Iterator[Any]:
    for each in body:
        yield each
        yield from walk(getattr(each, "body", ()))


def needed(roots: Sequence[Value]) -> set[Value]:
    """These values and all that they are computed from."""
    found: set[Value] = set()
    waiting = list(roots)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += value.args
    return found


def extract(
    name: str, body: Sequence[Value | Statement], threads: int, registers: int | None, shared_bytes: int
) -> tuple[Code, list[Value]]:
    """The code of a recording, and the parameters that it uses."""
    live = needed([arg for each in walk(body) if isinstance(each, Statement) for arg in each.args])
    numbers: dict[Value, int] = {}

    def convert(items: Sequence[Value | Statement]) -> Iterator[Instruction]:
        for item in items:
            if isinstance(item, Statement) or item in live:
                args = tuple(numbers.setdefault(arg, len(numbers)) for arg in item.args)
                if isinstance(item, Value):
                    yield Instruction(item.op, numbers.setdefault(item, len(numbers)), args, item.detail, ())
                else:
                    yield Instruction(item.op, None, args, item.detail, tuple(convert(item.body)))

    instructions = tuple(convert(body))
    types = tuple(value.type.char for value in numbers)
    varying = tuple(value.varying for value in numbers)
    code = Code(name, instructions, types, varying, threads, registers, shared_bytes)
    return code, [value for value in numbers if value.op in ("pointer", "number")]
