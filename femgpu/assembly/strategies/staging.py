"""How a GPU block sums its tile. For each chunk of rows, between barriers:

1. a thread a node copies what the loop reads to shared memory, while the chunk before is summed;
2. a thread a row computes, and puts each corner's contribution into its slot;
3. a thread a run of slots adds them to the node's total.

The plan has arranged these accesses to avoid bank conflicts, and every index is loaded a phase ahead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.binding import COMBINE
from femgpu.assembly.entities import Entities
from femgpu.assembly.strategies.chunks import NO_SLOT, Room, chunks
from femgpu.assembly.strategies.staged import Reader, Staged
from femgpu.assembly.strategies.tiling import Tiling
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel, Variables
from femgpu.kernel.layout import SharedTable
from femgpu.kernel.values import INT
from femgpu.pointwise import where

_SLOW = 3  # times the usual number of chunks, as around a node of very high valence


def _room(entities: Entities) -> Room:
    """In a few classes only, since a kernel is compiled for its room. A chunk ends when any part is full."""
    unit, arity = entities.backend.target.tile_rows // 8, entities.arity
    crowding = entities.count / max(entities.space.size, 1)
    if arity == 4 and crowding > 3:  # tetrahedra
        rows, nodes = (8, 3) if entities.backend.real.itemsize == 8 else (12, 4)
    elif arity <= 2:
        rows, nodes = 8, 3 if crowding > 5 else 6
    else:
        rows, nodes = 8 if arity <= 4 else 4, 8
    slots = min(rows * entities.receivers * 7 // 8, 3 * max(rows, 8))
    return Room(rows * unit, max(nodes * unit, 2 * arity), max(slots * unit, 4 * arity))


def _words(numbers: Array) -> Array:
    """Pairs of 16-bit numbers. A thread that split them on loading would wait for the load."""
    return (np.pad(numbers, [(0, 0), (0, 1)]) if numbers.shape[1] % 2 else numbers).view(np.int32)


def _halves(words: list[Any]) -> list[Any]:
    return [half for word in words for half in (word % 2**16, word // 2**16)]


class Staging:
    """The chunks of all tiles, on the device. `order` starts very slow tiles first, if there are any."""

    def __init__(self, entities: Entities, tiles: Tiling, nodes: Array) -> None:
        backend, target = entities.backend, entities.backend.target
        self.backend, self.room, self.arity = backend, _room(entities), entities.arity
        plan = chunks(tiles, nodes, self.room, target.tile_nodes, target.warp)
        self.rows, self.order, counts = plan.rows, None, np.diff(plan.first)
        slow = counts * len(counts) > _SLOW * counts.sum()
        # A rank's tiles keep their order, in which those that wait for its halo come last.
        if slow.any() and entities.space.count == entities.space.size:
            self.order = Table.of(backend, np.argsort(~slow, kind="stable"))
        tables = plan.first, plan.bounds, plan.nodes, _words(plan.corners), _words(plan.runs)
        spare = 2 * max(*self.room, target.tile_nodes)  # since threads load ahead
        self.first, self.bounds, self.nodes, self.corners, self.runs = (
            Table.of(backend, each, spare=spare) for each in tables
        )


class ChunkLoop:
    """The part of a kernel that fills `totals`."""

    def __init__(self, k: Kernel, staging: Staging, work: Work, plan: Any, totals: SharedTable) -> None:
        self._k, self._staging, self._work, self._plan, self._totals = k, staging, work, plan, totals
        room = staging.room

        def columns_that_fit(rows: int) -> int:
            return (k.target.shared_bytes - k.shared_bytes) // (rows * k.real.itemsize)

        # What is too wide for shared memory is read in place, or computed and summed a part at a time.
        self._staged = Staged(k, room.nodes, work.survey.columns, columns_that_fit(room.nodes) // 2)
        self._width = max(min(work.parts.width, columns_that_fit(room.slots)), 1)
        self._slots = SharedTable(k, room.slots, self._width, k.real)
        # The last threads copy nodes, while the first are still summing the chunk before.
        self._places = [start + k.threads - 1 - k.thread for start in range(0, room.nodes, k.threads)]

    def emit(self, before_last_chunk: Callable[[], None]) -> None:
        k, staging, width, warp = self._k, self._staging, self._work.parts.width, self._k.target.warp
        first, stop = (staging.first.load(k, k.block + n)[0] for n in (0, 1))
        opening = staging.bounds.load(k, first)
        bounds = k.variables(opening, INT)
        corners = k.variables(self._approach(opening[0]), INT)
        count = where(first < stop, opening[3] - opening[2], first - stop)  # a tile may have no chunk
        self._stage(self._node_numbers(opening[2]), count)
        with k.loop(first, stop) as chunk:
            first_row, stop_row, first_node, stop_node, first_run, stop_run = bounds.get()
            bounds.set(staging.bounds.load(k, chunk + 1))
            nodes = self._node_numbers(stop_node)
            runs = [
                staging.runs.load(k, first_run + n + k.thread)
                for n in range(0, k.target.tile_nodes, k.threads)
            ]
            with k.when(chunk + 1 == stop):
                before_last_chunk()
            for start in range(0, max(width, 1), self._width):
                columns = range(start, min(start + self._width, width))
                following = (stop_row + (warp - 1)) // warp * warp if columns.stop == width else first_row
                k.await_copies()
                k.barrier()
                self._compute(first_row, stop_row, following, corners, first_node, columns)
                k.barrier()
                if columns.stop == width:
                    with k.when(chunk + 1 < stop):
                        self._stage(nodes, bounds.get()[3] - stop_node)
                self._sum(runs, stop_run - first_run, columns)
        k.barrier()

    def _approach(self, first_row: Any) -> list[Any]:
        """Ask for a round's entity data, and load its corners."""
        self._work.prefetch(self._k, self._plan, first_row + self._k.thread)
        return self._staging.corners.load(self._k, first_row + self._k.thread)

    def _node_numbers(self, first: Any) -> list[Any]:
        return [self._staging.nodes.load(self._k, first + place)[0] for place in self._places]

    def _stage(self, nodes: list[Any], count: Any) -> None:
        k = self._k
        for node, place in zip(nodes, self._places, strict=True):
            with k.when(place < count):
                self._staged.fetch(place, node)

    def _compute(
        self, first: Any, stop: Any, following: Any, corners: Variables, first_node: Any, columns: range
    ) -> None:
        k, staging, work, plan = self._k, self._staging, self._work, self._plan

        def reader(local: Any) -> Reader:
            return self._staged.reader(local, staging.nodes.load(k, first_node + local)[0])

        with k.loop(first, stop, k.threads) as start:
            row, numbers = start + k.thread, _halves(corners.get())
            corners.set(self._approach(where(start + k.threads < stop, start + k.threads, following)))
            with k.when(row < stop):
                data, readers = work.entity_data(k, plan, row), list(map(reader, numbers[: staging.arity]))
                rows = work.contributions_of(k, plan, row, readers, None, data)
                for slot, contribution in zip(numbers[staging.arity :], rows, strict=False):
                    with k.when(slot != NO_SLOT):
                        values = [contribution[column] for column in columns]
                        self._slots.store(k, slot, values + [0] * (self._width - len(values)))

    def _sum(self, runs: list[list[Any]], count: Any, columns: range) -> None:
        k, hows = self._k, self._work.parts.hows
        for turn, words in enumerate(runs):
            with k.when(k.thread + turn * k.threads < count):
                node, first, stop, _ = _halves(words)
                total = k.variables(self._totals.load(k, node), k.real)
                with k.loop(first, stop) as slot:
                    sums = total.get()
                    for column, value in zip(columns, self._slots.load(k, slot), strict=False):
                        sums[column] = COMBINE[hows[column]](sums[column], value)
                    total.set(sums)
                self._totals.store(k, node, total.get())
