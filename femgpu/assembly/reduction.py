"""Reductions over all nodes: many values a thread, then warp shuffles, a row a block, and one last block.

The order is fixed by the number of nodes alone, so a sum has the same bits on every run.
"""

from typing import Any

from femgpu.assembly.binding import COMBINE, Parts
from femgpu.assembly.tables import Table
from femgpu.kernel.builder import Kernel
from femgpu.kernel.layout import SharedTable
from femgpu.kernel.values import DOUBLE
from femgpu.pointwise import where

KEEPING_NAN = COMBINE | {
    "min": lambda a, b: where((b < a) | (b != b), b, a),
    "max": lambda a, b: where((b > a) | (b != b), b, a),
}


def _across_lanes(k: Kernel, parts: Parts, row: list[Any], lanes: int) -> list[Any]:
    while lanes := lanes // 2:
        row = parts.combined(row, [k.shuffle(value, lanes) for value in row], KEEPING_NAN)
    return row


def across_block(k: Kernel, parts: Parts, row: list[Any]) -> list[Any]:
    """Combine every thread's row. Thread zero holds the result."""
    warp = k.target.warp
    row = _across_lanes(k, parts, row, warp)
    if (warps := k.threads // warp) == 1:
        return row
    rows = SharedTable(k, warps, parts.width, DOUBLE)
    with k.when(k.thread % warp == 0):
        rows.store(k, k.thread // warp, row)
    k.barrier()
    found = rows.load(k, k.thread % warp % warps)
    row = [
        where(k.thread < warps, value, identity)
        for value, identity in zip(found, parts.identity, strict=True)
    ]
    return _across_lanes(k, parts, row, 1 << (warps - 1).bit_length())


class Running:
    """A thread's share of a reduction. Make it inside the loop whose values it takes."""

    def __init__(self, k: Kernel, parts: Parts, row: list[Any]) -> None:
        self._k, self.parts = k, parts
        with k.ahead():
            self._row = k.variables(parts.identity, DOUBLE)
        self._row.set(parts.combined(self._row.get(), [k.cast(value, DOUBLE) for value in row], KEEPING_NAN))

    def of_block(self) -> list[Any]:
        return across_block(self._k, self.parts, self._row.get())


def folded(k: Kernel, parts: Parts, partials: Table) -> dict[str, Any]:
    with k.spread(0, k.number(partials.rows)) as row:
        running = Running(k, parts, partials.load(k, row))
    return parts.split(running.of_block())
