"""A loop with all its data on the host, so that it can be run anywhere, in any way, again and again."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Entities, EntityField, Field, Launch, Loop, Scalar, Subset
from femgpu.assembly.binding import name_of
from femgpu.backends import Backend

Shapes = Mapping[str, tuple[int, ...]]


class OnNodes(NamedTuple):
    values: Array  # a row for every node
    members: Array | None = None  # if the field is kept on these nodes alone; the others hold `default`
    default: Any = 0


class OnEntities(NamedTuple):
    values: Array
    oriented: bool


class OnDevice(NamedTuple):
    """Numbers that a kernel loads, rather than gets at launch."""

    values: Array


Stored = OnNodes | OnEntities | OnDevice


class Placed(NamedTuple):
    domain: Domain
    entities: Entities
    launches: list[Launch]
    results: dict[str, Field | EntityField]


@dataclass(frozen=True, eq=False)
class Problem:
    """`loop` has no entities and no finish, and takes its data from `data`. A prelude keeps its finish."""

    size: int
    nodes: Array
    reversible: bool
    receivers: int
    loop: Loop
    data: dict[str, Any]
    calls_a_step: float = 1

    @property
    def name(self) -> str:
        return name_of(self.loop.function)

    def place(self, backend: Backend, strategy: str, shapes: Shapes) -> Placed:
        """The launches of one evaluation, which writes results of these names and shapes."""
        domain = Domain(self.size, backend, strategy)
        entities = domain.entities(self.nodes, reversible=self.reversible, receivers=self.receivers)
        data = {name: _placed(item, domain, entities) for name, item in self.data.items()}
        totals = {name: domain.zeros(shape) for name, shape in shapes.items() if name not in self.written}
        # A total may have the name of something that the loop reads.
        data |= {f"total {name}": field for name, field in totals.items()}

        def keep(**given: Any) -> dict[str, Any]:
            return {f"total {name}": given[name] for name in totals}

        prelude = self.loop.prelude and replace(self.loop.prelude, entities=entities, data=data)
        loop = replace(self.loop, entities=entities, data=data, finish=keep, prelude=prelude)
        results = totals | {name: data[name] for name in shapes if name in self.written}
        return Placed(domain, entities, domain.assemble(loop), results)

    @property
    def written(self) -> list[str]:
        """The names that, if the function returns them, are data of its entities rather than totals."""
        return [name for name, item in self.data.items() if isinstance(item, OnEntities)]

    def renumbered(self, order: Array) -> "Problem":
        """With node `order[i]` as node i, and the entities sorted by their lowest node."""
        number = np.argsort(order).astype(np.int32)
        nodes = number[self.nodes]
        rows = np.argsort(nodes.min(axis=1), kind="stable")

        def moved(item: Any) -> Any:
            if isinstance(item, OnNodes):
                members = None if item.members is None else np.sort(number[item.members])
                return OnNodes(item.values[order], members, item.default)
            return item._replace(values=item.values[rows]) if isinstance(item, OnEntities) else item

        return replace(self, nodes=nodes[rows], data={name: moved(x) for name, x in self.data.items()})


def _placed(item: Any, domain: Domain, entities: Entities) -> Any:
    if isinstance(item, OnNodes) and item.members is not None:
        return domain.field(item.values[item.members], domain.subset(item.members), default=item.default)
    if isinstance(item, OnNodes):
        return domain.field(item.values)
    if isinstance(item, OnEntities):
        return entities.field(item.values, item.oriented)
    return domain.scalars(value=item.values)["value"] if isinstance(item, OnDevice) else item


def _copied(item: Any, size: int) -> Any:
    if isinstance(item, Field) and isinstance(item.space, Subset):
        rows = item.table.read()
        return OnNodes(rows[item.space.rows_of(np.arange(size))], item.space.members, rows[-1])
    if isinstance(item, Field):
        return OnNodes(item.read())
    if isinstance(item, EntityField):
        return OnEntities(item.read(), item.oriented)
    if isinstance(item, Scalar):
        return OnDevice(next(x for name, x in item.owner.read().items() if item.owner[name] is item))
    return item


def problem_of(loop: Loop, calls_a_step: float = 1) -> Problem:
    """A copy of what a loop over all nodes reads and writes, as it stands now."""
    entities, prelude = loop.entities, loop.prelude
    functions = filter(callable, (loop.function, *((prelude.function, prelude.finish) if prelude else ())))
    taken = {name for function in functions for name in inspect.signature(function).parameters}
    data = {
        name: _copied(item, entities.space.size)
        for name, item in {**(prelude.data if prelude else {}), **loop.data}.items()
        if name in taken or (isinstance(item, EntityField) and item.entities is entities and item.changes)
    }
    nothing: Any = None
    prelude = prelude and replace(prelude, entities=nothing, data={})
    bare = replace(loop, entities=nothing, data={}, finish=None, prelude=prelude)
    shape = entities.space.size, entities.nodes, entities.reversible, entities.receivers
    return Problem(*shape, bare, data, calls_a_step)
