"""Tables: rows of numbers in a back end's memory, laid out as that back end reads them fastest."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.backends import Backend
from femgpu.jit import compiled
from femgpu.kernel.builder import Kernel
from femgpu.kernel.layout import ROW_PADDING, Layout, round_up
from femgpu.kernel.target import Buffer
from femgpu.kernel.values import Value
from femgpu.pointwise import minimum
from femgpu.threads import in_parallel


@compiled
def _pack(
    first: int, stop: int, values: Array, rows: Array, sign: int, columns: Array, run: int, out: Array
) -> None:
    width = len(columns)
    for row in range(first, stop):
        if rows[row]:
            source, factor = abs(rows[row]) - 1, sign if rows[row] < 0 else 1
            within = row & (run - 1)
            base = (row - within) * width
            for column in range(width):
                out[base + columns[column, 0] + within * columns[column, 1]] = factor * values[source, column]


class Table:
    """Rows are padded, so that a whole warp may load where some of its threads have nothing to do."""

    def __init__(
        self, backend: Backend, rows: int, shape: tuple[int, ...], dtype: Any, borrowed: Buffer | None = None
    ) -> None:
        self.backend, self.rows, self.shape, self.dtype = backend, rows, shape, np.dtype(dtype)
        self.width, self._padded = prod(shape), borrowed is None
        self.layout = Layout.best(backend.target, self.width, self.dtype)
        if borrowed and self.layout.interleave > 1:
            self.layout = Layout(self.width)
        self.buffer = borrowed or backend.allocate(round_up(rows + 1, ROW_PADDING) * self.width, dtype)

    @classmethod
    def of(cls, backend: Backend, values: Array, dtype: Any = np.int32, spare: int = 0) -> "Table":
        table = cls(backend, len(values) + spare, values.shape[1:], dtype)
        table.write(values)
        return table

    @property
    def _in_c_order(self) -> bool:
        return self.layout.interleave == 1 or len(self.layout.groups) <= 1

    def write(self, values: Array, rows: Array | None = None, sign: int = 1) -> None:
        """Row r takes `values[abs(rows[r]) - 1]`, times `sign` if rows[r] is negative; zero marks padding."""
        if rows is None and self._in_c_order:
            self.backend.fill(
                self.buffer, lambda out: np.copyto(out[: values.size], values.ravel(), "unsafe")
            )
            return
        rows = np.arange(1, len(values) + 1, dtype=np.int32) if rows is None else rows
        source = np.require(values, np.float64 if self.dtype.kind == "f" else np.int32, ["C", "W"]).reshape(
            -1, self.width
        )
        arguments = source, rows, sign, self.layout.columns(), self.layout.interleave
        self.backend.fill(self.buffer, partial(in_parallel, _pack, len(rows), *arguments))

    def unpacked(self, flat: Array) -> Array:
        """The rows, from a host copy of the buffer."""
        if not self._in_c_order:
            run = self.layout.interleave
            runs = flat.reshape(-1, run * self.width)
            groups = [runs[:, run * at : run * (at + n)].reshape(-1, run, n) for at, n in self.layout.groups]
            flat = np.concatenate(groups, axis=2).ravel()
        return flat[: self.rows * self.width].reshape(self.rows, *self.shape)

    def read(self) -> Array:
        return self.unpacked(self.backend.download(self.buffer)).copy()

    def load(self, k: Kernel, row: Any, fresh: bool = False, once: bool = False) -> list[Value]:
        row = row if self._padded else minimum(row, k.number(self.rows - 1))
        return self.layout.load(k, k.pointer(self.buffer), row, fresh, once)

    def address(self, k: Kernel, row: Any, column: int) -> tuple[Value, Any]:
        return k.pointer(self.buffer), self.layout.index(k, k.pointer(self.buffer), row, column)

    def store(self, k: Kernel, row: Any, values: list[Any]) -> None:
        self.layout.store(k, k.pointer(self.buffer), row, values)

    def prefetch(self, k: Kernel, row: Any) -> None:
        self.layout.prefetch(k, k.pointer(self.buffer), row)

    def atomic(self, k: Kernel, row: Any, values: list[Any], hows: list[str]) -> None:
        self.layout.atomic(k, k.pointer(self.buffer), row, values, hows)
