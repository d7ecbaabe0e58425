"""A sequence of launches on one rank: device programs, with messages between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from femgpu.assembly import Field, Launch
from femgpu.backends import Backend, Program
from femgpu.parallel.messages import Exchange, Pooling
from femgpu.parallel.ranks import Ranks


class FirstBlock(int):
    """The argument that a GPU's kernel adds to the number of its block."""


@dataclass(eq=False)
class Splittable(Launch):
    """A launch whose first `inner` blocks read nothing from the halo."""

    inner: int = 0

    @cached_property
    def halves(self) -> tuple[Launch, Launch]:
        shifted = [self.inner if isinstance(each, FirstBlock) else each for each in self.arguments]
        rest = replace(self, arguments=shifted, first=self.inner, blocks=self.blocks - self.inner)
        return replace(self, blocks=self.inner), rest


@dataclass(eq=False, kw_only=True)
class Pooled(Launch):
    """A launch that ends this rank's share of a reduction."""

    pooling: Pooling


class _Leg(NamedTuple):
    """Work, then a message, and the work that goes on while it travels."""

    before: Program
    message: Exchange | Pooling
    meanwhile: Program


class _Schedule(NamedTuple):
    legs: list[_Leg]
    last: Program
    current: dict[Field, bool]  # whether each field's halo is, afterwards
    purpose: str


class SharedProgram:
    """A halo is sent just before it is gathered, if its field has been written since it was last sent.

    Ranks send the same messages whatever their kernels do, even once a halt has made them all idle.
    """

    def __init__(
        self,
        ranks: Ranks,
        backend: Backend,
        exchange_of: Callable[[tuple[Field, ...]], Exchange],
        launches: Sequence[Launch],
    ) -> None:
        self._ranks, self._backend, self._exchange_of = ranks, backend, exchange_of
        self._launches = list(launches)
        self._gathered = list(dict.fromkeys(field for launch in launches for field in launch.gathers))
        self._schedules: dict[tuple[bool, ...], _Schedule] = {}
        self._programs: dict[tuple[Launch, ...], Program] = {}

    def _recorded(self, launches: Sequence[Launch]) -> Program:
        key = tuple(launch for launch in launches if launch.blocks)
        if key not in self._programs:
            self._programs[key] = self._backend.record(key) if key else lambda times: None
        return self._programs[key]

    def _planned(self, current: dict[Field, bool]) -> _Schedule:
        legs: list[_Leg] = []
        waiting: list[Launch] = []
        for launch in self._launches:
            if stale := tuple(field for field in dict.fromkeys(launch.gathers) if not current[field]):
                exchange = self._exchange_of(stale)
                *inner, outer = launch.halves if isinstance(launch, Splittable) else [launch]
                legs.append(_Leg(self._recorded([*waiting, exchange.pack]), exchange, self._recorded(inner)))
                waiting = [exchange.unpack, outer]
            else:
                waiting.append(launch)
            current |= dict.fromkeys(stale, True) | dict.fromkeys(launch.writes, False)
            if isinstance(launch, Pooled):
                legs.append(_Leg(self._recorded(waiting), launch.pooling, self._recorded([])))
                waiting = []
        purpose = f"program: {', '.join(leg.message.purpose for leg in legs)}"
        return _Schedule(legs, self._recorded(waiting), current, purpose)

    def schedule(self) -> _Schedule:
        """For the halos as they stand now."""
        key = tuple(field.halo_is_current for field in self._gathered)
        if key not in self._schedules:
            self._schedules[key] = self._planned(dict(zip(self._gathered, key, strict=True)))
        return self._schedules[key]

    def _travel(self, leg: _Leg) -> None:
        stage = leg.message.stage
        leg.before(1)
        stage.mark()
        if stage.queues:
            leg.meanwhile(1)
        stage.before_sending()
        requests = leg.message.start()
        if not stage.queues:
            leg.meanwhile(1)
        self._ranks.wait(requests)
        stage.after_receiving()

    def __call__(self, times: int = 1) -> None:
        with self._ranks.exchanging(f"{times} x {self.schedule().purpose}"):
            for _ in range(times):
                schedule = self.schedule()
                for leg in schedule.legs:
                    self._travel(leg)
                schedule.last(1)
                for field, current in schedule.current.items():
                    field.halo_is_current = current
