"""Where the numbers of a table's row lie in memory."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Layout:
    """Rows of `width` numbers, split into groups that one access moves.

    `interleave` rows are stored together, group after group. A warp's access to a group then coalesces, and
    all of a row is at constant offsets from one address. With an interleave of one this is C order.
    """

    width: int
    interleave: int = 1
    group: int = 1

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

    def _indices(self, k: Kernel, pointer: Value, row: Any, shift: int = 0) -> list[Any]:
        run, within = row // self.interleave, row % self.interleave
        if pointer.detail == "large":
            run, within = (k.cast(each, LONG) if isinstance(each, Value) else each for each in (run, within))
        base = run * (self.interleave * self.width)
        return [base + within * size + (first * self.interleave + shift) for first, size in self.groups]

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
        for group, (first, size) in enumerate(self.groups):
            width = size if len(set(hows[first : first + size])) == 1 else 1
            for column in range(first, first + size, width):
                index = self._indices(k, pointer, row, column - first)[group]
                k.combine_in_turn(hows[column], pointer, index, values[column : column + width])

    def atomic(self, k: Kernel, pointer: Value, row: Any, values: list[Any], hows: list[str]) -> None:
        for group, (first, size) in enumerate(self.groups):
            for column in range(first, first + size):
                k.atomic(
                    hows[column],
                    pointer,
                    self._indices(k, pointer, row, column - first)[group],
                    values[column],
                )


class SharedTable:
    """Rows in a block's shared memory."""

    def __init__(self, k: Kernel, rows: int, width: int, dtype: np.dtype) -> None:
        self._layout = Layout.best(k.target, width, dtype)
        self._pointer = k.shared(round_up(rows, k.target.interleave) * width, dtype)

    def load(self, k: Kernel, row: Any) -> list[Value]:
        return self._layout.load(k, self._pointer, row)

    def store(self, k: Kernel, row: Any, values: list[Any]) -> None:
        self._layout.store(k, self._pointer, row, values)

    def combine_in_turn(self, k: Kernel, row: Any, values: list[Any], hows: list[str]) -> None:
        self._layout.combine_in_turn(k, self._pointer, row, values, hows)
