"""Contributions kept between the threads that compute them and the threads that sum them."""

from collections.abc import Callable, Sequence
from typing import Any

from femgpu.assembly.strategies.lists import decoded
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.pointwise import where


def numbers_kept(work: Work) -> int:
    """How many numbers an entity stashes."""
    return sum(1 if signs else work.entities.receivers for signs in work.survey.signs)


class Stash:
    """A number that every corner gets up to its sign, such as a flux, is kept once; others once a corner.

    `table(runs, width)` gives room for that many runs of `stride` rows. Lists are padded with the first
    corner of a spare entity, which holds what changes no total.
    """

    def __init__(self, work: Work, table: Callable[[int, int], Any]) -> None:
        self._parts, self._signs, self._receivers = work.parts, work.survey.signs, work.entities.receivers
        self._common = [n for n, signs in enumerate(self._signs) if signs]
        self._separate = [n for n, signs in enumerate(self._signs) if not signs]
        self._commons, self._separates = (
            table(1, len(self._common)),
            table(self._receivers, len(self._separate)),
        )

    def store(self, k: Kernel, stride: Any, entity: Any, rows: Sequence[Sequence[Any]]) -> None:
        self._commons.store(k, entity, [rows[0][n] for n in self._common])
        for corner, row in enumerate(rows):
            self._separates.store(k, entity + corner * stride, [row[n] for n in self._separate])

    def store_spare(self, k: Kernel, entity: Any) -> None:
        with k.when(k.thread == 0):
            self.store(k, 0, entity, [self._parts.identity])

    def _load(self, k: Kernel, stride: Any, slot: Any) -> list[Any]:
        entity, corner = decoded(slot, self._receivers)
        row = dict(zip(self._separate, self._separates.load(k, entity + corner * stride), strict=True))
        for n, value in zip(self._common, self._commons.load(k, entity), strict=True):
            factor = 1.0
            for number, sign in enumerate(self._signs[n] or ()):
                factor = where(corner == number, -1.0, factor) if sign < 0 else factor
            row[n] = value * factor
        return [row[n] for n in sorted(row)]

    def summed(
        self, k: Kernel, stride: Any, first: Table, slots: Table, owner: Any, start: Sequence[Any]
    ) -> list[Any]:
        """`start` combined with the contributions in a list."""
        warp, (part, lane) = k.target.warp, k.leader(owner)
        total = k.variables(start, k.real)
        with k.loop(first.load(k, part)[0] + lane, first.load(k, part + 1)[0], warp, loose=True) as row:
            sums = total.get()
            for slot in slots.load(k, row):
                sums = self._parts.combined(sums, self._load(k, stride, slot))
            total.set(sums)
        return total.get()
