"""What `color` and `atomic` share: entities add into a table of totals, which a last kernel empties."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from femgpu.assembly.binding import Parts
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.spaces import Nodes, Site
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch


def _sums(space: Nodes, identity: tuple[float, ...], one_by_one: bool) -> Table:
    table = Table(space.backend, space.size, (len(identity),), space.backend.real)
    if one_by_one and table.layout.interleave > 1:
        table.layout = replace(table.layout, group=1)
    table.write(np.tile(identity, (space.size, 1)))
    return table


class Scatter(Plan):
    _one_by_one = False  # whether `_add` takes a number at a time, so that like numbers should lie together
    _nodes: Table
    _ranges: list[tuple[int, int]]  # of rows, a launch each

    @abstractmethod
    def _add(self, k: Kernel, sums: Table, row: Any, parts: Parts, contribution: list[Any]) -> None: ...

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        space, parts, domain = self.entities.space, work.parts, finisher.domain
        sums = domain.scratch("sums", _sums, space, tuple(parts.identity), self._one_by_one)
        with domain.kernel(work.name) as k:
            bounds = k.number(0), k.number(0)
            with self._each_row(k, *bounds) as row:
                nodes = self._nodes.load(k, row)
                for node, contribution in zip(nodes, work.contributions(k, self, row, nodes), strict=False):
                    target = space.row_of(k, node)
                    with k.when(space.count == space.size or target < k.number(space.count)):
                        self._add(k, sums, target, parts, contribution)

        def totals(k: Kernel, site: Site) -> dict[str, Any]:
            found = sums.load(k, site.row, fresh=True)
            sums.store(k, site.row, parts.identity)
            return parts.split(found)

        scatters = [
            k.launch(self._blocks(b - a), dict(zip(bounds, (a, b), strict=True))) for a, b in self._ranges
        ]
        return scatters + finisher.alone(totals)
