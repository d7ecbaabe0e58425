"""`gather-stored`: one kernel computes each contribution once and stores it; in a second, each node sums."""

from typing import Any

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.spaces import Site
from femgpu.assembly.strategies.lists import corner_bits, sliced_lists
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.strategies.stash import Stash
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import ROW_PADDING, round_up


class GatherStored(Plan):
    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self.rows, self._nodes = self._in_own_order(), Table.of(self.backend, entities.nodes)
        empty = entities.count << corner_bits(entities.receivers)
        lists = sliced_lists(entities.targets, entities.space.count, self.target.warp, empty, batch=2)
        self._first, self._slots = Table.of(self.backend, lists.first), Table.of(self.backend, lists.slots)

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        count, domain = self.entities.count, finisher.domain
        stride = round_up(count + 1, ROW_PADDING)

        def table(runs: int, width: int) -> Table:
            return domain.scratch(
                ("stash", runs), Table, self.backend, runs * stride, (width,), self.backend.real
            )

        stash = Stash(work, table)
        with domain.kernel(work.name) as k:
            with k.when(k.block == 0):
                stash.store_spare(k, k.number(count))
            with self._each_row(k, 0, k.number(count)) as row:
                stash.store(
                    k, k.number(stride), row, work.contributions(k, self, row, self._nodes.load(k, row))
                )

        def totals(k: Kernel, site: Site) -> dict[str, Any]:
            sums = stash.summed(k, k.number(stride), self._first, self._slots, site.row, work.parts.identity)
            return work.parts.split(sums)

        return [k.launch(self._blocks(count)), *finisher.alone(totals, light=False)]
