"""Each node's list of the entities that it belongs to."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled

_MOST_ENTRIES = np.iinfo(np.int32).max


class Incidence(NamedTuple):
    """Node n's list is `entries[start[n]:start[n + 1]]`."""

    start: Array  # (nodes + 1,) int64
    entries: Array  # int32: entity * corners + corner, ascending within a list

    def of(self, wanted: Array) -> "Incidence":
        """With empty lists for the nodes that are not wanted."""
        if wanted.all():
            return self
        lengths = np.diff(self.start)
        return Incidence(np.append(0, np.cumsum(lengths * wanted)), self.entries[wanted.repeat(lengths)])


def indices(values: object) -> Array:
    """C-contiguous int32, the one layout that the compiled passes are built for."""
    return np.ascontiguousarray(values, np.int32)


@compiled
def _list_places(nodes: Array, start: Array, entries: Array) -> None:
    count = len(start) - 2
    for place in range(len(nodes)):
        if 0 <= nodes[place] < count:
            start[nodes[place] + 2] += 1
    for node in range(count):
        start[node + 2] += start[node + 1]
    for place in range(len(nodes)):
        node = nodes[place]
        if 0 <= node < count:
            entries[start[node + 1]] = place
            start[node + 1] += 1


def incidence(nodes: Array, count: int) -> Incidence:
    """Invert `nodes` (entities, corners). Nodes outside range(count) are left out."""
    if nodes.size > _MOST_ENTRIES:
        raise InputError(
            f"The mesh has {nodes.size:,} corners of one kind of entity, and the limit is {_MOST_ENTRIES:,}. "
            "Use a coarser mesh."
        )
    start, entries = np.zeros(count + 2, np.int64), np.empty(nodes.size, np.int32)
    _list_places(indices(nodes).ravel(), start, entries)
    return Incidence(start[:-1], entries[: start[-1]])
