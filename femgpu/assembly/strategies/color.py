"""`color`: a launch for each set of entities that share no node, so plain additions are safe."""

from typing import Any

import numpy as np

from femgpu.assembly.binding import Parts
from femgpu.assembly.entities import Entities
from femgpu.assembly.strategies.scatter import Scatter
from femgpu.assembly.tables import Table
from femgpu.kernel.builder import Kernel
from femgpu.kernel.layout import ROW_PADDING, padded_starts
from femgpu.topology import color_entities, incidence


class Color(Scatter):
    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        colors = color_entities(entities.targets, entities.space.count)
        self.colors = int(colors.max(initial=-1)) + 1
        members = incidence(colors[:, None], self.colors)
        sizes = np.diff(members.start)
        starts = padded_starts(sizes, ROW_PADDING)
        firsts, self.rows = starts[:-1], np.zeros(starts[-1], np.int32)
        self.rows[np.arange(entities.count) + np.repeat(firsts - members.start[:-1], sizes)] = (
            members.entries + 1
        )
        self._ranges = list(zip(firsts.tolist(), (firsts + sizes).tolist(), strict=True))
        self._nodes = Table.of(self.backend, self._placed_nodes())

    def _add(self, k: Kernel, sums: Table, row: Any, parts: Parts, contribution: list[Any]) -> None:
        sums.store(k, row, parts.combined(sums.load(k, row, fresh=True), contribution))
