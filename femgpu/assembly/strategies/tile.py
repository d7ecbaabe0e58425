"""`tile`: a block takes a patch of nodes and every entity that touches it, and sums in its own memory.

An entity that touches several tiles is computed by each, so no block waits for another. Where it
suits, `edge_tile` takes over reversible edges.
"""

import numpy as np

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.strategies.edge_tile import EdgeTile
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.strategies.staging import ChunkLoop, Staging
from femgpu.assembly.strategies.tiling import tiling
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import SharedTable

_REGISTER_STEPS = (64, 80, 128, 255)  # four, three, two or one block of 256 threads a multiprocessor
_ROUNDS_AHEAD = 2
_NARROW = 4  # numbers a node
_CACHED_NUMBERS = 100_000
_SMALLEST = 256  # nodes a tile
_FEWEST = 15  # tiles


def _registers(work: Work, words: int) -> int:
    """Room for an entity's inputs and some arithmetic on them. More blocks at once hide more waiting."""
    inputs = len(work.survey.columns) * work.entities.arity
    need = max(32 + words * (inputs + max(work.survey.operations - 400, 0) // 8), 48 + 16 * words)
    return next((step for step in _REGISTER_STEPS if need <= step), _REGISTER_STEPS[-1])


class Tile(Plan):
    @classmethod
    def of(cls, entities: Entities) -> Plan:
        return EdgeTile(entities) if EdgeTile.suits(entities) else cls(entities)

    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        nodes, warp = self.target.tile_nodes, self.target.warp
        # Large tiles repeat less work, but a small mesh must still have enough of them for many cores.
        while nodes > _SMALLEST and entities.space.count < _FEWEST * nodes:
            nodes //= 2
        self._span = nodes
        tiles = tiling(entities.targets, entities.space.count, nodes, warp, entities.reversible)
        self.rows, self._tiles, self._staging = tiles.rows, len(tiles.sizes), None
        if not self.target.is_cpu:
            self._staging = Staging(entities, tiles, self._placed_nodes())
            self.rows = self._staging.rows
        else:
            self._bounds = Table.of(self.backend, np.column_stack([tiles.first, tiles.first + tiles.sizes]))
            self._nodes = Table.of(self.backend, self._placed_nodes(), spare=(_ROUNDS_AHEAD + 1) * warp)
            elsewhere = (nodes + np.arange(len(self.rows)) % warp).astype(np.int16)[:, None]
            self._owners = Table.of(
                self.backend, np.where(tiles.owners < 0, elsewhere, tiles.owners), np.uint16
            )

    @staticmethod
    def holds(work: Work) -> bool:
        """Whether a tile's totals leave enough of its memory for the rest."""
        target = work.entities.backend.target
        return 4 * target.tile_nodes * work.parts.width * target.real.itemsize <= 3 * target.shared_bytes

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        parts, largest = work.parts, self.target.tile_nodes
        if not self.holds(work):
            raise InputError(
                f"{work.name} gives {parts.width} numbers a node, which is too many for the strategy tile "
                "on this device. Use auto or gather."
            )
        registers = _registers(work, self.backend.real.itemsize // 4)
        with finisher.domain.kernel(work.name, self.target.tile_threads, registers) as k:
            if self._staging and self._staging.order:
                k.block = self._staging.order.load(k, k.block)[0]
            # On a CPU, a spare row for each lane takes what goes to the nodes of other tiles.
            nodes, spare = (largest, 0) if self._staging else (k.number(self._span), k.threads)
            totals, first = SharedTable(k, largest + spare, parts.width, k.real), k.block * nodes
            with k.spread(0, nodes + spare) as node:
                totals.store(k, node, parts.identity)
            if self._staging:
                ChunkLoop(k, self._staging, work, self, totals).emit(lambda: finisher.prefetch(k, largest))
            else:
                self._add_in_turn(k, work, totals)
            finisher.emit(
                k, nodes, self._tiles, lambda k, site: parts.split(totals.load(k, site.row - first))
            )
        return finisher.launches(k, self._tiles, self._span)

    def _add_in_turn(self, k: Kernel, work: Work, totals: SharedTable) -> None:
        """One warp has nobody to race with: its lanes compute together, and add one after another."""
        first, stop = self._bounds.load(k, k.block)
        # A round over wide rows is too long for the processor to reach the next one's loads by itself.
        width = len(work.survey.columns)
        uncached = width > _NARROW and width * self.entities.space.size > _CACHED_NUMBERS
        distant = dict(work.survey.columns) if uncached else {}
        with k.spread(first, stop, loose=True) as row:
            for node in self._nodes.load(k, row + _ROUNDS_AHEAD * k.threads)[self.entities.reversible :]:
                for field in distant:
                    field.table.prefetch(k, node)
            contributions = work.contributions(k, self, row, self._nodes.load(k, row))
            for owner, contribution in zip(self._owners.load(k, row), contributions, strict=True):
                totals.combine_in_turn(k, owner, contribution, work.parts.hows)
