"""`atomic`: a thread an entity, and atomic additions. Their order varies, and with it the last bits."""

from typing import Any

from femgpu.assembly.binding import Parts
from femgpu.assembly.entities import Entities
from femgpu.assembly.strategies.scatter import Scatter
from femgpu.assembly.tables import Table
from femgpu.kernel.builder import Kernel


class Atomic(Scatter):
    reproducible = False
    _one_by_one = True

    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self.rows, self._ranges = self._in_own_order(), [(0, entities.count)]
        self._nodes = Table.of(self.backend, entities.nodes)

    def _add(self, k: Kernel, sums: Table, row: Any, parts: Parts, contribution: list[Any]) -> None:
        sums.atomic(k, row, contribution, parts.hows)
