"""Nodes with too many edges for one thread. Blocks of their own sum pieces of their lists beforehand."""

from typing import Any

import numpy as np

from femgpu.arrays import repeated
from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.loop import Data
from femgpu.assembly.reduction import Running
from femgpu.assembly.spaces import Site
from femgpu.assembly.strategies.lists import edge_rows
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import padded_starts
from femgpu.topology import Incidence

_MOST_PIECES = 64  # of one list, since one thread adds their totals


class Hubs:
    """Their edges take the plan's rows from `first_row` on."""

    def __init__(self, entities: Entities, lists: Incidence, first_row: int) -> None:
        self._backend, self._first_row = entities.backend, first_row
        lengths = np.diff(lists.start)
        counts = np.minimum(-(-lengths // self._backend.target.threads), _MOST_PIECES)
        nodes, within = repeated(counts)
        bounds = [lists.start[nodes] + lengths[nodes] * (within + n) // counts[nodes] for n in (0, 1)]
        self.rows = edge_rows(lists.entries)
        self._starts = Table.of(self._backend, padded_starts(counts, 1))
        self._pieces = Table.of(self._backend, np.column_stack([nodes, *bounds]))
        self._others = Table.of(self._backend, entities.nodes.ravel()[lists.entries ^ 1])

    def totals(self, work: Work, sums: dict[Work, Table], k: Kernel, node: Any) -> list[Any]:
        """A node's totals over its pieces, which only a hub has."""
        total = k.variables(work.parts.identity, k.real)
        with k.loop(self._starts.load(k, node)[0], self._starts.load(k, node + 1)[0]) as piece:
            total.set(work.parts.combined(total.get(), sums[work].load(k, piece)))
        return total.get()

    def launches(self, plan: Any, work: Work, finisher: Finisher, sums: dict[Work, Table]) -> list[Launch]:
        """Fill `sums` with the totals of each piece, for the loop and its prelude."""
        before = self.launches(plan, work.prelude, finisher, sums) if work.prelude else []
        sums[work] = Table(self._backend, self._pieces.rows, (work.parts.width,), self._backend.real)
        with finisher.domain.kernel(f"{work.name}_at_hubs") as k:
            node, first, stop = self._pieces.load(k, k.block)
            own: Data = {}
            if work.prelude:
                earlier = work.prelude.parts.split(self.totals(work.prelude, sums, k, node))
                own = work.prelude.finished(k, Site(node), earlier)
            with k.spread(first, stop) as entry:
                nodes = [node, *self._others.load(k, entry)]
                share, _ = work.contributions(k, plan, entry + k.number(self._first_row), nodes, own)
                running = Running(k, work.parts, share)
            total = running.of_block()
            with k.when(k.thread == 0):
                sums[work].store(k, k.block, total)
        return [*before, k.launch(self._pieces.rows)]
