"""Where the numbers of a table's row lie in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from femgpu.kernel.builder import Kernel
from femgpu.kernel.target import Target
from femgpu.kernel.values import LONG, Value

ROW_PADDING = 32
_CACHE_LINE = 64
_MOST_NUMBERS_AN_ACCESS = 4


def round_up(size: Any, multiple: int) -> Any:
    return -(-size // multiple) * multiple


def padded_starts(sizes: np.ndarray, multiple: int) -> np.ndarray:
    """Where runs of these sizes start if each begins at a multiple, and lastly the rows that all take."""
    return np.concatenate([[0], np.cumsum(round_up(sizes, multiple), dtype=np.int64)])


def _in_runs(row: Any, run: int) -> tuple[Any, Any, int]:
    """Write a row as start + (runs + more) * run, so that a loop which steps by runs divides only once."""
    if run > 1 and isinstance(row, Value) and row.op == "add":
        rest, last = row.args
        if last.op == "constant" and last.detail % run == 0:
            start, runs, more = _in_runs(rest, run)
            return start, runs, more + last.detail // run
        if last.op == "mul" and last.args[1].op == "constant" and last.args[1].detail == run:
            return rest, last.args[0], 0
    return row, 0, 0


@dataclass(frozen=True)
class Layout:
    """Rows of `width` numbers, split into groups that one access moves.

    `interleave` rows are stored together, group after group. A warp's access to a group then coalesces, and
    all of a row is at constant offsets from one address. With an interleave of one this is C order.
    """

    width: int
    interleave: int = 1
    group: int = 1
    one_run: bool = False  # whether there are no more rows than `interleave`

    @classmethod
    def best(cls, target: Target, width: int, dtype: np.dtype) -> "Layout":
        return cls(
            width, target.interleave, min(target.access_bytes // dtype.itemsize, _MOST_NUMBERS_AN_ACCESS)
        )

    @cached_property
    def groups(self) -> list[tuple[int, int]]:
        """Each group's first column and size."""
        groups, column, size = [], 0, self.group
        while column < self.width:
            while column + size > self.width:
                size //= 2
            groups.append((column, size))
            column += size
        return groups

    def columns(self) -> np.ndarray:
        """For each column, its offset within an interleaved run and its stride from row to row."""
        places = [(first * self.interleave + k, size) for first, size in self.groups for k in range(size)]
        return np.array(places, np.int64).reshape(-1, 2)

    def index(self, k: Kernel, pointer: Value, row: Any, column: int) -> Any:
        first, size = max(group for group in self.groups if group[0] <= column)
        start, runs, more = (row, 0, 0) if self.one_run else _in_runs(row, self.interleave)
        run, within = (0, row) if self.one_run else (start // self.interleave, start % self.interleave)
        if pointer.detail == "large":
            run, within, runs = (k.cast(x, LONG) if isinstance(x, Value) else x for x in (run, within, runs))
        stride, offset = self.interleave * self.width, first * self.interleave + column - first
        return run * stride + within * size + runs * stride + (more * stride + offset)

    def _indices(self, k: Kernel, pointer: Value, row: Any) -> list[Any]:
        return [self.index(k, pointer, row, first) for first, _ in self.groups]

    def load(
        self, k: Kernel, pointer: Value, row: Any, fresh: bool = False, once: bool = False
    ) -> list[Value]:
        places = zip(self._indices(k, pointer, row), self.groups, strict=True)
        return [value for index, (_, size) in places for value in k.load(pointer, index, size, fresh, once)]

    def store(self, k: Kernel, pointer: Value, row: Any, values: list[Any]) -> None:
        for index, (first, size) in zip(self._indices(k, pointer, row), self.groups, strict=True):
            k.store(pointer, index, values[first : first + size])

    def prefetch(self, k: Kernel, pointer: Value, row: Any) -> None:
        indices = self._indices(k, pointer, row)
        if self.interleave == 1:
            columns = {*range(0, self.width, _CACHE_LINE // pointer.type.itemsize), self.width - 1}
            indices = [indices[0] + column for column in sorted(columns)] if indices else []
        for index in indices:
            k.prefetch(pointer, index)

    def combine_in_turn(
        self, k: Kernel, pointer: Value, row: Any, values: list[Any], hows: list[str]
    ) -> None:
        for first, size in self.groups:
            width = size if len(set(hows[first : first + size])) == 1 else 1
            for column in range(first, first + size, width):
                index = self.index(k, pointer, row, column)
                k.combine_in_turn(hows[column], pointer, index, values[column : column + width])

    def atomic(self, k: Kernel, pointer: Value, row: Any, values: list[Any], hows: list[str]) -> None:
        for column, (how, value) in enumerate(zip(hows, values, strict=True)):
            k.atomic(how, pointer, self.index(k, pointer, row, column), value)


class SharedTable:
    """Rows in a block's shared memory."""

    def __init__(self, k: Kernel, rows: int, width: int, dtype: np.dtype) -> None:
        self._layout = Layout.best(k.target, width, dtype)
        if self._layout.interleave > 1:
            self._layout = replace(self._layout, interleave=rows, one_run=True)
        self._pointer = k.shared(rows * width, dtype)

    def address(self, k: Kernel, row: Any, column: int) -> tuple[Value, Any]:
        return self._pointer, self._layout.index(k, self._pointer, row, column)

    def load(self, k: Kernel, row: Any) -> list[Value]:
        return self._layout.load(k, self._pointer, row)

    def store(self, k: Kernel, row: Any, values: list[Any]) -> None:
        self._layout.store(k, self._pointer, row, values)

    def combine_in_turn(self, k: Kernel, row: Any, values: list[Any], hows: list[str]) -> None:
        self._layout.combine_in_turn(k, self._pointer, row, values, hows)
