"""`gather`: a thread a node, which evaluates every entity that touches it and keeps its own share."""

from functools import partial, reduce
from typing import Any

import numpy as np

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.loop import Data
from femgpu.assembly.spaces import Site
from femgpu.assembly.strategies.lists import by_length, decoded, edge_rows, sliced_lists
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.values import INT
from femgpu.pointwise import where

_CHEAP_OPERATIONS = 100
_NARROW = 25  # totals a node


def stores_by_node(entities: Entities) -> bool:
    """Whether the gathering node can always be the first corner. Its entities' data then follow its list."""
    return entities.reversible or entities.receivers == 1


class Gather(Plan):
    fuses_preludes = True

    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self._by_node = stores_by_node(entities)
        empty = -entities.receivers if self._by_node else 0
        targets, self._order = entities.targets, None
        # A CPU's lanes gain little from neighbouring rows, so lists of like length share a slice.
        warp, count = self.target.warp, entities.space.count
        may_sort = self.target.is_cpu and entities.receivers > 1
        if may_sort and (order := by_length(targets, count, warp, self.target.span)) is not None:
            places = np.arange(entities.space.size, dtype=np.int32)
            places[order] = np.arange(len(order))
            targets, self._order = places[targets], Table.of(self.backend, order)
        lists = sliced_lists(targets, count, warp, empty)
        slots = lists.slots[:, 0]
        self._first, self._lengths = (
            Table.of(self.backend, lists.first),
            Table.of(self.backend, lists.lengths),
        )
        self._evaluations = int(lists.lengths.sum())
        if self._by_node:
            self.rows = edge_rows(slots) if entities.reversible else slots + 1
            self._nodes = Table.of(self.backend, self._placed_nodes(skip=1), spare=4 * self.target.warp)
        else:
            self.rows = self._in_own_order()
            self._slots, self._nodes = Table.of(self.backend, slots), Table.of(self.backend, entities.nodes)

    @property
    def evaluations(self) -> int:
        return self._evaluations

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        registers = 128 if work.prelude and self._is_cheap(work) else None
        return finisher.alone(
            partial(self._totals, work), work.name, light=False, registers=registers, order=self._order
        )

    @staticmethod
    def _is_cheap(work: Work) -> bool:
        """Whether a thread has the registers, and the idle time, for two entities at once."""
        survey = (work.prelude or work).survey
        return survey.operations < _CHEAP_OPERATIONS and len(survey.signs) <= _NARROW

    def _totals(self, work: Work, k: Kernel, site: Site) -> dict[str, Any]:
        own = work.prelude.finished(k, site, self._totals(work.prelude, k, site)) if work.prelude else {}
        part, lane = k.leader(site.turn)
        first, length = self._first.load(k, part)[0] + lane, self._lengths.load(k, site.turn)[0]
        walk = self._walk_ahead if self._by_node and not self.target.is_cpu else self._walk
        return own | work.parts.split(walk(work, k, site, first, length, own))

    def _walk(self, work: Work, k: Kernel, site: Site, first: Any, length: Any, own: Data) -> list[Any]:
        with k.loop(0, length, hoist=True) as step:
            share = self._share(work, k, site, first + step * self.target.warp, own)
            with k.ahead():
                total = k.variables(work.parts.identity, k.real)
            total.set(work.parts.combined(total.get(), share))
        return total.get()

    def _share(self, work: Work, k: Kernel, site: Site, place: Any, own: Data) -> list[Any]:
        if self._by_node:
            return work.contributions(k, self, place, [site.node, *self._nodes.load(k, place)], own)[0]
        entity, corner = decoded(self._slots.load(k, place)[0], self.entities.receivers)
        share, *others = work.contributions(k, self, entity, self._nodes.load(k, entity), own)
        for number, other in enumerate(others, 1):
            share = list(where(corner == number, np.array(other, object), np.array(share, object)))
        return share

    def _walk_ahead(self, work: Work, k: Kernel, site: Site, first: Any, length: Any, own: Data) -> list[Any]:
        """The same sums, for a GPU thread, which would otherwise wait for memory twice an entity."""
        warp, batch = self.target.warp, 2 if self.entities.arity > 1 and self._is_cheap(work) else 1
        upcoming = [k.variables(self._nodes.load(k, first + n * warp), INT) for n in range(batch)]

        def share(step: Any, others: list[Any]) -> list[Any]:
            return work.contributions(k, self, first + step * warp, [site.node, *others], own)[0]

        with k.loop(0, length - (batch - 1), batch, hoist=True) as step:
            present = [each.get() for each in upcoming]
            for n, each in enumerate(upcoming):
                each.set(self._nodes.load(k, first + (step + batch + n) * warp))
            shares = [share(step + n, others) for n, others in enumerate(present)]
            for n in range(0 if own else batch):  # a prelude has brought the lists near
                work.prefetch(k, self, first + (step + 2 * batch + n) * warp)
                self._nodes.prefetch(k, first + (step + 3 * batch + n) * warp)
            with k.ahead():
                total = k.variables(work.parts.identity, k.real)
            total.set(reduce(work.parts.combined, shares, total.get()))
        if batch == 2:
            with k.when(length % 2 == 1):
                total.set(work.parts.combined(total.get(), share(length - 1, upcoming[0].get())))
        return total.get()
