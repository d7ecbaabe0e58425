"""A rank's nodes on its back end. Loops and reductions give what they would on the whole mesh."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import STRATEGIES, Domain, Entities, Field, Launch, Loop
from femgpu.assembly.binding import Parts
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.loop import Data, Function
from femgpu.assembly.reduction import folded
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.backends import Program
from femgpu.kernel.builder import Kernel
from femgpu.kernel.values import DOUBLE
from femgpu.parallel.messages import Exchange, Halo, Pooling
from femgpu.parallel.program import FirstBlock, Pooled, SharedProgram, Splittable
from femgpu.topology.edges import sorted_edges

# These sum at each node in the order of the entities.
_ORDERED_STRATEGIES = ("gather", "gather-stored")


class SharedDomain(Domain):
    def __init__(self, halo: Halo, whole_numbers: Array, strategy: str) -> None:
        super().__init__(halo.owned + halo.size, halo.backend, strategy, halo.owned)
        self.halo, self._whole_numbers = halo, whole_numbers
        self._exchanges: dict[tuple[Field, ...], Exchange] = {}

    @contextmanager
    def kernel(self, *arguments: Any, **options: Any) -> Iterator[Kernel]:
        with super().kernel(*arguments, **options) as k:
            if self.backend.name == "cuda":
                k.block = k.block + k.number(FirstBlock())
            yield k

    def plan(self, entities: Entities, strategy: str) -> Plan:
        """Edges are taken in the order and direction that one process has, so that sums keep their bits."""
        if entities.reversible and strategy in _ORDERED_STRATEGIES and strategy not in entities.plans:
            rows, turned = sorted_edges(self._whole_numbers[entities.nodes])
            nodes = np.where(turned[:, None], entities.nodes[rows, ::-1], entities.nodes[rows])
            plan = STRATEGIES[strategy](Entities(nodes, entities.space, True, entities.receivers))
            signed = np.concatenate([[0], np.where(turned, -1 - rows, 1 + rows)]).astype(np.int32)
            plan.rows = signed[np.abs(plan.rows)] * np.sign(plan.rows)
            entities.plans[strategy] = plan
        return super().plan(entities, strategy)

    def _launches(self, loop: Loop, finisher: Finisher) -> list[Launch]:
        launches, entities = super()._launches(loop, finisher), loop.entities
        for place, launch in enumerate(launches):
            if entities.arity == 1:
                launch.gathers = []  # a node reads only itself
            elif launch.gathers and launch.span and not isinstance(launch, Splittable):
                launches[place] = Splittable(**vars(launch), inner=entities.inner // launch.span)
        return launches

    def conclusion(
        self, parts: Parts, partials: Table, conclude: Function | None, data: Data
    ) -> list[Launch]:
        pooling = Pooling(self.halo.ranks, self.backend, parts.width)
        with self.kernel("fold", self.backend.target.fold_threads, real=DOUBLE) as k:
            row = parts.joined(folded(k, parts, partials))
            with k.when(k.thread == 0):
                pooling.mine.store(k, 0, row)
        share = Pooled(**vars(k.launch(1)), pooling=pooling)
        return [share, *super().conclusion(parts, pooling.everyones, conclude, data)]

    def _exchange_of(self, fields: tuple[Field, ...]) -> Exchange:
        if fields not in self._exchanges:
            self._exchanges[fields] = Exchange(self.halo, fields)
        return self._exchanges[fields]

    def record(self, launches: Sequence[Launch]) -> Program:
        program = SharedProgram(self.halo.ranks, self.backend, self._exchange_of, launches)
        program.schedule()  # compiles now, as any back end does
        return program
