"""Nodes' lists of slots, stored so that a warp reads them together (the sliced ELLPACK format).

A slot names a corner of an entity: `entity << bits | corner`. The lists of a warp's worth of nodes form a
slice, are padded to the longest of them, and lie interleaved, `batch` slots at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled
from femgpu.kernel.layout import padded_starts
from femgpu.threads import in_parallel
from femgpu.topology import incidence

_MOST_ROWS = np.iinfo(np.int32).max
_WORTH_SORTING = 0.9  # of the steps, since the nodes are then finished out of order


class Lists(NamedTuple):
    slots: Array  # (rows, batch) int32
    first: Array  # (slices + 1,): each slice's first row
    lengths: Array  # (lists,)


def corner_bits(receivers: int) -> int:
    return (receivers - 1).bit_length()


def decoded(slot: Any, receivers: int) -> tuple[Any, Any]:
    """A slot's entity and corner."""
    return slot // 2 ** corner_bits(receivers), slot % 2 ** corner_bits(receivers)


def by_length(owners: Array, count: int, warp: int, span: int) -> Array | None:
    """The first `count` lists, with each `span` of them sorted by length, if that saves enough padding."""
    lengths = np.bincount(owners.ravel(), minlength=count)[:count].clip(max=255).astype(np.uint8)
    spans = np.pad(lengths, (0, -count % span)).reshape(-1, span)
    # Longest first, so that the lists which fill up the last span stay last.
    order = (~spans).argsort(axis=1, kind="stable")
    steps = [x.reshape(-1, warp).max(axis=1).sum() for x in (spans, np.take_along_axis(spans, order, 1))]
    if steps[1] >= _WORTH_SORTING * steps[0]:
        return None
    return (order + np.arange(0, count, span)[:, None]).ravel()[:count]


def check_rows(rows: int) -> None:
    if rows > _MOST_ROWS:
        raise InputError(
            f"The nodes' lists need {rows:,} rows, and the limit is {_MOST_ROWS:,}. Use more ranks."
        )


def edge_rows(entries: Array) -> Array:
    """`Plan.rows` for slots of reversible edges, each turned to start at its own corner."""
    return (1 + (entries >> 1)) * (1 - 2 * (entries & 1))


@compiled
def sort_few(values: Array, count: int) -> None:
    """Sort the first `count`, some hundreds. Numba's own sort takes seconds to compile."""
    gap = 40
    while gap:
        for place in range(gap, count):
            value = values[place]
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


@compiled
def _interleave(
    begin: int, end: int, start: Array, entries: Array, shape: Array, first: Array, slots: Array
) -> None:
    receivers, bits, warp, empty, batch = shape[0], shape[1], shape[2], shape[3], slots.shape[1]
    for part in range(begin, end):
        for lane in range(warp):
            owner = min(part * warp + lane, len(start) - 1)
            place, stop = start[owner], start[min(owner + 1, len(start) - 1)]
            for row in range(first[part] + lane, first[part + 1], warp):
                for column in range(batch):
                    slot = empty
                    if place < stop:
                        entity = np.int64(np.uint32(entries[place]) // np.uint32(receivers))
                        slot = (entity << bits) + entries[place] - entity * receivers
                        place += 1
                    slots[row, column] = slot


def sliced_lists(owners: Array, count: int, warp: int, empty: int, batch: int = 1) -> Lists:
    """`owners` (entities, receivers) names the list of each corner; `empty` is the slot that pads."""
    start, entries = incidence(owners, count)
    lengths = np.diff(start)
    longest = np.pad(lengths, (0, -count % warp)).reshape(-1, warp).max(axis=1, initial=0)
    first = padded_starts(longest, batch) // batch * warp
    check_rows(first[-1])
    slots = np.empty((first[-1], batch), np.int32)
    shape = np.array([owners.shape[1], corner_bits(owners.shape[1]), warp, empty])
    in_parallel(_interleave, len(longest), start, entries, shape, first, slots, grain=512)
    return Lists(slots, first, lengths)
