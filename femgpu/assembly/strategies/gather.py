"""`gather`: a thread a node, which evaluates every entity that touches it and keeps its own share."""

from functools import partial
from typing import Any

import numpy as np

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher, at_node
from femgpu.assembly.spaces import Site
from femgpu.assembly.strategies.lists import decoded, sliced_lists
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.pointwise import where


def stores_by_node(entities: Entities) -> bool:
    """Whether the gathering node can always be the first corner. Its entities' data then follow its list."""
    return entities.reversible or entities.receivers == 1


class Gather(Plan):
    fuses_preludes = True

    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self._by_node = stores_by_node(entities)
        empty = -entities.receivers if self._by_node else 0
        lists = sliced_lists(entities.targets, entities.space.count, self.target.warp, empty)
        slots = lists.slots[:, 0]
        self._first, self._lengths = (
            Table.of(self.backend, lists.first),
            Table.of(self.backend, lists.lengths),
        )
        self._evaluations = int(lists.lengths.sum())
        if self._by_node:
            self.rows = (slots >> entities.reversible) + 1
            if entities.reversible:
                self.rows *= 1 - 2 * (slots & 1)
            self._nodes = Table.of(self.backend, self._placed_nodes(skip=1), spare=self.target.warp)
        else:
            self.rows = self._in_own_order()
            self._slots, self._nodes = Table.of(self.backend, slots), Table.of(self.backend, entities.nodes)

    @property
    def evaluations(self) -> int:
        return self._evaluations

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        return finisher.alone(partial(self._totals, work), work.name, light=False)

    def _totals(self, work: Work, k: Kernel, site: Site) -> dict[str, Any]:
        own, warp = {}, self.target.warp
        if prelude := work.loop.prelude:
            earlier = Work(prelude)
            own = self._totals(earlier, k, site)
            own = at_node(prelude.finish, k, site, own, prelude.data) if callable(prelude.finish) else own
            work.reads |= earlier.reads
        part, lane = k.leader(site.row)
        first = self._first.load(k, part)[0] + lane
        with k.loop(0, self._lengths.load(k, site.row)[0], hoist=True) as step:
            share = self._share(work, k, site, first + step * warp, own)
            with k.ahead():
                total = k.variables(work.parts.identity, k.real)
            total.set(work.parts.combined(total.get(), share))
        return own | work.parts.split(total.get())

    def _share(self, work: Work, k: Kernel, site: Site, place: Any, own: dict[str, Any]) -> list[Any]:
        if self._by_node:
            return work.contributions(k, self, place, [site.node, *self._nodes.load(k, place)], own)[0]
        entity, corner = decoded(self._slots.load(k, place)[0], self.entities.receivers)
        share, *others = work.contributions(k, self, entity, self._nodes.load(k, entity), own)
        for number, other in enumerate(others, 1):
            share = list(where(corner == number, np.array(other, object), np.array(share, object)))
        return share
