"""`tile`: a block takes a patch of nodes, stashes its entities' contributions in shared memory, and sums.

An entity that touches several tiles is computed by each, so no block waits for another. Node data come
through the cache. A tile with more entities than its memory holds takes them a chunk at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.strategies.lists import corner_bits
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.strategies.stash import Stash, numbers_kept
from femgpu.assembly.strategies.tiling import chunks, tiling
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import ROW_PADDING, SharedTable
from femgpu.kernel.values import INT

_SLOT_TYPE = np.uint16


class _ChunkTables(NamedTuple):
    first: Table
    bounds: Table
    first_slots: Table
    slots: Table


class Tile(Plan):
    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self._shape = entities.space.count, self.target.tile_nodes, self.target.warp
        self._tiling = tiling(entities.targets, *self._shape, entities.reversible)
        self.rows = self._tiling.rows
        self._nodes = Table.of(self.backend, self._placed_nodes(), spare=2 * self.target.tile_threads)
        self._chunks: dict[int, _ChunkTables] = {}

    def _capacity(self, work: Work) -> int:
        """Entities in a chunk: what fits, in whole rounds of the block's threads if possible."""
        fits = self.target.tile_bytes // (max(numbers_kept(work), 1) * self.backend.real.itemsize)
        fits = min(fits, int(np.iinfo(_SLOT_TYPE).max) >> corner_bits(self.entities.receivers))
        unit = self.target.tile_threads if fits >= self.target.tile_threads else self.target.warp
        return max(fits // unit, 1) * unit

    def _chunk_tables(self, capacity: int) -> _ChunkTables:
        if capacity not in self._chunks:
            found = chunks(self._tiling, self.entities.targets, *self._shape, capacity)
            tables = [Table.of(self.backend, each) for each in (found.first, found.bounds, found.lists.first)]
            self._chunks[capacity] = _ChunkTables(
                *tables, slots=Table.of(self.backend, found.lists.slots, _SLOT_TYPE)
            )
        return self._chunks[capacity]

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        capacity, parts, nodes = self._capacity(work), work.parts, self.target.tile_nodes
        tables, stride, tiles = self._chunk_tables(capacity), capacity + ROW_PADDING, len(self._tiling.sizes)
        with finisher.domain.kernel(work.name, self.target.tile_threads, self._registers(work)) as k:
            stash = Stash(work, lambda runs, width: SharedTable(k, runs * stride, width, k.real))
            stash.store_spare(k, capacity)
            # A node's row is only ever touched by one thread, so it needs no barrier.
            totals = SharedTable(k, nodes, parts.width, k.real)
            with k.spread(0, nodes, loose=True) as node:
                totals.store(k, node, parts.identity)
            with k.loop(tables.first.load(k, k.block)[0], tables.first.load(k, k.block + 1)[0]) as chunk:
                self._compute(k, work, stash, stride, *tables.bounds.load(k, chunk))
                k.barrier()
                with k.spread(0, nodes, loose=True) as node:
                    lists = tables.first_slots, tables.slots, chunk * nodes + node
                    totals.store(k, node, stash.summed(k, stride, *lists, totals.load(k, node)))
                k.barrier()
            finisher.emit(
                k, nodes, tiles, lambda k, site: parts.split(totals.load(k, site.row - k.block * nodes))
            )
        return finisher.launches(k, tiles)

    def _registers(self, work: Work) -> int:
        words = work.survey.operations * self.backend.real.itemsize // 4
        return 64 if words < 300 else 80 if words < 800 else 128 if words < 1600 else 255

    def _compute(self, k: Kernel, work: Work, stash: Stash, stride: int, first: Any, stop: Any) -> None:
        # A GPU thread asks for its next entity's nodes before it works on the present one.
        ahead = k.variables(self._nodes.load(k, first + k.thread), INT) if k.threads > k.target.warp else None
        with k.spread(first, stop, loose=True) as row:
            nodes = ahead.get() if ahead else self._nodes.load(k, row)
            if ahead:
                ahead.set(self._nodes.load(k, row + k.threads))
            stash.store(k, stride, row - first, work.contributions(k, self, row, nodes))
