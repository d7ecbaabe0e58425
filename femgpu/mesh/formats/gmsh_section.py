"""The numbers in one $Section of a Gmsh file, taken in turn from text or binary."""

from functools import cached_property

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.formats.text import Rows, Text, whole
from femgpu.mesh.messages import SAVE_AGAIN


class Section:
    def __init__(self, name: str, text: Text, order: str, size_bytes: int) -> None:
        """`order` is the byte order of a binary file, "<" or ">", or "" for text."""
        self.name, self.text, self.order = name, text, order
        self._types = {"int": f"{order}i4", "size": f"{order}i{size_bytes}", "float": f"{order}f8"}
        self._taken = 0  # bytes or numbers

    @cached_property
    def rows(self) -> Rows:
        return self.text.integers() if self.name == "Elements" else self.text.floats()

    def take(self, count: int, kind: str) -> Array:
        """The next `count` numbers of the kind "int", "size" or "float"."""
        if self.order:
            values = self.records(count, np.dtype(self._types[kind]))
        else:
            values = self.rows.values[self._advance(count, len(self.rows.values))]
        if kind == "float":
            return values
        if values.dtype.kind == "f":
            return whole(values, f"a count or tag in ${self.name}")
        return values.astype(np.int64, copy=False)

    def count(self) -> int:
        return int(self.take(1, "size")[0])

    def records(self, count: int, record: np.dtype) -> Array:
        taken = self._advance(count * record.itemsize, self.text.stop - self.text.start)
        return np.frombuffer(self.text.data, record, count, self.text.start + taken.start)

    def count_line(self) -> int:
        """The count that opens a section of version 2, which is text even in a binary file."""
        data, start = self.text.data, self.text.start
        if not self.order:
            return self.count()
        self._taken = max(data.find(b"\n", start, self.text.stop) + 1 - start, 0)
        values = Text(data, start, start + self._taken).integers().values
        if len(values) != 1:
            raise self.mismatch()
        return int(values[0])

    def remaining(self) -> int:
        """Bytes or numbers."""
        return (self.text.stop - self.text.start if self.order else len(self.rows.values)) - self._taken

    def close(self) -> None:
        if (
            self.text.data[self.text.start + self._taken : self.text.stop].strip()
            if self.order
            else self.remaining()
        ):
            raise self.text.fault(
                self.text.start, f"${self.name} holds more than its header claims. {SAVE_AGAIN}"
            )

    def mismatch(self) -> InputError:
        return self.text.fault(
            self.text.start,
            f"${self.name} ends early: it is truncated, or its header claims more than it holds. "
            + SAVE_AGAIN,
        )

    def _advance(self, count: int, end: int) -> slice:
        if not 0 <= count <= end - self._taken:
            raise self.mismatch()
        self._taken += count
        return slice(self._taken - count, self._taken)
