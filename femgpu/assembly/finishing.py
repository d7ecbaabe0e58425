"""The node-wise end of a loop, which each strategy places in the kernel where totals are complete."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from femgpu.assembly.binding import COMBINE, IDENTITY, Parts, call, flattened, name_of, passed, shaped
from femgpu.assembly.fields import Field, Log, Scalar
from femgpu.assembly.loop import Data, Finish, Function, Loop
from femgpu.assembly.reduction import Running
from femgpu.assembly.spaces import Nodes, Site
from femgpu.assembly.tables import Table
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.layout import round_up
from femgpu.kernel.values import DOUBLE
from femgpu.pointwise import minimum

if TYPE_CHECKING:
    from femgpu.assembly.domain import Domain

# Gives the totals of a node inside a kernel.
Totals = Callable[[Kernel, Site], dict[str, Any]]
# An earlier loop's totals of one name, and how they combine.
Carried = tuple[str, Field, str]

_MOST_LIGHT_BLOCKS = 4096


def at_node(function: Function, k: Kernel, site: Site | None, given: Data, data: Data) -> dict[str, Any]:
    """Call a function of one node or, with no site, of scalars alone."""

    def fetch(name: str, item: Any) -> Any:
        if isinstance(item, Scalar) or (site and isinstance(item, Field)):
            return shaped(item.load(k, site), item.shape)  # type: ignore[arg-type]
        return passed(k, name, item)

    results = call(function, given, data, fetch)
    if not isinstance(results, dict):
        raise InputError(f"{name_of(function)} must return a dict of what to write.")
    return results


def write(k: Kernel, site: Site | None, results: Data, data: Data) -> None:
    kinds = (Field, Log) if site else (Scalar, Log)
    # A log finds its row from a scalar, which must not have changed yet.
    for name in sorted(results, key=lambda name: not isinstance(data.get(name), Log)):
        if not isinstance(item := data.get(name), kinds):
            raise InputError(
                f"{name!r} is returned, but there is no {kinds[0].__name__.lower()} of that name."
            )
        item.store(k, site, flattened(name, results[name], item.shape))  # type: ignore[arg-type]


def _parameters(function: Function, data: Data) -> list[Any]:
    return [data.get(name) for name in inspect.signature(function).parameters]


class Finisher:
    def __init__(
        self,
        domain: Domain,
        space: Nodes,
        finish: Function | Finish,
        data: Data,
        carried: Sequence[Carried] = (),
    ) -> None:
        self.domain, self.space, self.data, self._carried = domain, space, data, carried
        self.finish = finish if isinstance(finish, Finish) else Finish(finish)
        self.name = name_of(self.finish.function)
        self.written: dict[str, Any] = {}
        self._partials: tuple[Parts, Table] | None = None

    def _write(self, k: Kernel, site: Site, results: Data) -> None:
        write(k, site, results, self.data)
        self.written = {name: self.data[name] for name in results}

    def prefetch(self, k: Kernel, span: int, prelude: Loop | None = None) -> None:
        """Ask for what `emit` will read, and a prelude's finish before it."""
        wanted = _parameters(self.finish.function, self.data) + [field for _, field, _ in self._carried]
        if prelude and callable(prelude.finish):
            wanted += _parameters(prelude.finish, prelude.data)
        tables = [field.table_at(self.space) for field in wanted if isinstance(field, Field)]
        for start in range(0, span, k.threads):
            for table in filter(None, dict.fromkeys(tables)):
                table.prefetch(k, k.block * span + k.thread + start)

    def emit(self, k: Kernel, span: Any, blocks: int, totals: Totals, order: Table | None = None) -> None:
        """Finish this block's `span` nodes, whose rows `order` may list."""
        first, running = k.block * span, None
        with k.spread(first, minimum(first + span, k.number(self.space.count))) as turn:
            row = order.load(k, turn)[0] if order else turn
            site = Site(self.space.node_of(k, row), self.space, row, turn)
            given = totals(k, site)
            for name, field, how in self._carried:
                value = shaped(field.load(k, site), field.shape)
                given[name] = COMBINE[how](given[name], value) if name in given else value
            results = at_node(self.finish.function, k, site, given, self.data)
            reduced = {name: results.pop(name) for name in self.finish.reduce if name in results}
            self._write(k, site, results)
            if self.finish.reduce:
                parts = Parts(
                    {name: np.array(v, object).shape for name, v in reduced.items()}, self.finish.reduce
                )
                running = Running(k, parts, parts.joined(reduced))
        if running:
            self._partials = running.parts, Table(self.space.backend, blocks, (running.parts.width,), DOUBLE)
            values = running.of_block()
            with k.when(k.thread == 0):
                self._partials[1].store(k, k.block, values)

    def launches(self, k: Kernel, blocks: int, span: int) -> list[Launch]:
        """The kernel that `emit` went into, and the end of its reductions."""
        launch = k.launch(blocks)
        launch.span = span
        launch.writes = [item for item in self.written.values() if isinstance(item, Field)]
        if self._partials:
            return [launch, *self.domain.conclusion(*self._partials, self.finish.conclude, self.data)]
        return [
            launch,
            *(self.domain.control(self.finish.conclude, self.data) if self.finish.conclude else ()),
        ]

    def alone(
        self,
        totals: Totals,
        name: str = "",
        light: bool = True,
        registers: int | None = None,
        order: Table | None = None,
    ) -> list[Launch]:
        """A kernel that walks the nodes. A `light` one that reduces gives each thread many of them."""
        target = self.space.backend.target
        span = target.span
        if light and self.finish.reduce:
            span = max(span, round_up(-(-self.space.count // _MOST_LIGHT_BLOCKS), span))
        blocks = -(-self.space.count // span)
        with self.domain.kernel(name or self.name, registers=registers) as k:
            self.emit(k, k.number(span) if light else span, blocks, totals, order)
        return self.launches(k, blocks, span)


class Spiller(Finisher):
    """Puts what its function returns into scratch fields, for a later kernel."""

    def __init__(
        self, domain: Domain, space: Nodes, finish: Any, data: Data, key: object, combine: Data
    ) -> None:
        super().__init__(domain, space, finish, data)
        self._key, self._combine = key, combine
        self.fields: dict[str, Field] = {}

    def _write(self, k: Kernel, site: Site, results: Data) -> None:
        for name, value in results.items():
            recipe = (
                self.space,
                np.array(value, object).shape,
                k.real,
                IDENTITY[self._combine.get(name, "sum")],
            )
            self.fields[name] = self.domain.scratch((self._key, name), Field, *recipe)
        write(k, site, results, self.fields)
