"""`gather-stored`: one kernel computes each contribution once and stores it; in a second, each node sums."""

from collections.abc import Sequence
from typing import Any

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.spaces import Site
from femgpu.assembly.strategies.lists import corner_bits, decoded, sliced_lists
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import ROW_PADDING, round_up
from femgpu.pointwise import where


class _Stash:
    """A number that every corner gets up to its sign, such as a flux, is kept once; others once a corner.

    Lists are padded with the first corner of one more entity, which holds what changes no total.
    """

    def __init__(self, work: Work, finisher: Finisher) -> None:
        backend, self._signs, self._receivers = (
            work.entities.backend,
            work.survey.signs,
            work.entities.receivers,
        )
        self._stride = round_up(work.entities.count + 1, ROW_PADDING)
        self._common = [n for n, signs in enumerate(self._signs) if signs]
        self._separate = [n for n, signs in enumerate(self._signs) if not signs]
        self._commons, self._separates = (
            finisher.domain.scratch(key, Table, backend, runs * self._stride, (len(columns),), backend.real)
            for key, runs, columns in (
                ("common", 1, self._common),
                ("separate", self._receivers, self._separate),
            )
        )

    def store(self, k: Kernel, entity: Any, rows: Sequence[Sequence[Any]]) -> None:
        self._commons.store(k, entity, [rows[0][n] for n in self._common])
        for corner, row in enumerate(rows):
            self._separates.store(
                k, entity + corner * k.number(self._stride), [row[n] for n in self._separate]
            )

    def load(self, k: Kernel, slot: Any) -> list[Any]:
        entity, corner = decoded(slot, self._receivers)
        separate = self._separates.load(k, entity + corner * k.number(self._stride))
        row = dict(zip(self._separate, separate, strict=True))
        for n, value in zip(self._common, self._commons.load(k, entity), strict=True):
            factor = 1.0
            for number, sign in enumerate(self._signs[n] or ()):
                factor = where(corner == number, -1.0, factor) if sign < 0 else factor
            row[n] = value * factor
        return [row[n] for n in sorted(row)]


class GatherStored(Plan):
    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        self.rows, self._nodes = self._in_own_order(), Table.of(self.backend, entities.nodes)
        empty = entities.count << corner_bits(entities.receivers)
        lists = sliced_lists(entities.targets, entities.space.count, self.target.warp, empty, batch=2)
        self._first, self._slots = Table.of(self.backend, lists.first), Table.of(self.backend, lists.slots)

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        count, parts, stash = self.entities.count, work.parts, _Stash(work, finisher)
        with finisher.domain.kernel(work.name) as k:
            with k.when((k.block == 0) & (k.thread == 0)):
                stash.store(k, k.number(count), [parts.identity])
            with self._each_row(k, 0, k.number(count)) as row:
                stash.store(k, row, work.contributions(k, self, row, self._nodes.load(k, row)))

        def totals(k: Kernel, site: Site) -> dict[str, Any]:
            part, lane = k.leader(site.row)
            first, stop = (self._first.load(k, part + n)[0] for n in (0, 1))
            total = k.variables(parts.identity, k.real)
            with k.loop(first + lane, stop, self.target.warp, loose=True) as row:
                sums = total.get()
                for slot in self._slots.load(k, row):
                    sums = parts.combined(sums, stash.load(k, slot))
                total.set(sums)
            return parts.split(total.get())

        return [k.launch(self._blocks(count)), *finisher.alone(totals, light=False)]
