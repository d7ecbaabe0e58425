"""Moving numbers between the rows of a table and the lanes of vectors, in LLVM's terms."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir

LANES = 8
I32 = ir.IntType(32)


@dataclass(frozen=True)
class Ramp:
    """Integers that rise by a known stride from lane to lane; with a stride of one, memory is contiguous."""

    base: Any
    stride: int


class Lanes:
    """A varying integer is a Ramp or a list of scalars, since most end as addresses; the rest are vectors."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def shuffle(self, first: Any, second: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(picks)), picks))

    def scalars(self, value: Any) -> list[Any]:
        if isinstance(value, list):
            return value
        if isinstance(value, Ramp):
            steps = (value.base.type(lane * value.stride) for lane in range(LANES))
            return [self.builder.add(value.base, step, flags=["nsw"]) for step in steps]
        if isinstance(value.type, ir.VectorType):
            return [self.builder.extract_element(value, I32(lane)) for lane in range(LANES)]
        return [value] * LANES

    def _pack(self, scalars: list[Any]) -> Any:
        vector = ir.Constant(ir.VectorType(scalars[0].type, LANES), ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, I32(lane))
        return vector

    def vector(self, value: Any) -> Any:
        if isinstance(value, list):
            return self._pack(value)
        if isinstance(value, Ramp):
            base = self.vector(value.base)
            return self.builder.add(base, base.type([lane * value.stride for lane in range(LANES)]))
        if isinstance(value.type, ir.VectorType):
            return value
        first = self._pack([value])
        return self.shuffle(first, first, [0] * LANES)

    def _transpose(self, vectors: list[Any]) -> list[Any]:
        """Transpose each square block of n vectors by n lanes."""
        vectors, bit = list(vectors), 1
        while bit < len(vectors):
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            high = [LANES + lane if lane & bit else lane + bit for lane in range(LANES)]
            for row in (row for row in range(len(vectors)) if not row & bit):
                pair = vectors[row], vectors[row + bit]
                vectors[row], vectors[row + bit] = self.shuffle(*pair, low), self.shuffle(*pair, high)
            bit *= 2
        return vectors

    def _join(self, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        first, second = self._join(parts[: len(parts) // 2]), self._join(parts[len(parts) // 2 :])
        return self.shuffle(first, second, list(range(2 * first.type.count)))

    def several(self, address: Any, count: int) -> Any:
        return self.builder.bitcast(address, ir.VectorType(address.type.pointee, count).as_pointer())

    def load_rows(self, addresses: list[Any], count: int, align: int) -> list[Any]:
        """`count` vectors from as many adjacent numbers at each lane's address. Beats hardware gathers."""
        if count == 1:
            return [self._pack([self.builder.load(address) for address in addresses])]
        rows = [self.builder.load(self.several(address, count), align=align) for address in addresses]
        return self._transpose([self._join(rows[first::count]) for first in range(count)])

    def store_rows(self, addresses: list[Any], vectors: list[Any], align: int, combine: Any = None) -> None:
        """Lane after lane. `combine(old, new)` gives what to store, if that is not just the new row."""
        count, blocks = len(vectors), self._transpose(vectors)
        for lane, address in enumerate(addresses):
            block, first = blocks[lane % count], lane - lane % count
            row = self.shuffle(block, block, list(range(first, first + count)))
            place = self.several(address, count)
            self.builder.store(
                combine(self.builder.load(place, align=align), row) if combine else row, place, align=align
            )
