"""A loop's function as strategies see it: node numbers in, a flat row of numbers a corner out."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from femgpu.assembly.binding import Parts, call, flattened, name_of, passed, shaped
from femgpu.assembly.entities import EntityField
from femgpu.assembly.fields import Field, Scalar
from femgpu.assembly.finishing import at_node
from femgpu.assembly.loop import Data, Loop
from femgpu.assembly.spaces import Site
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import needed
from femgpu.kernel.values import INT, Value


class Survey(NamedTuple):
    """What one evaluation looks like."""

    operations: int
    # For each number of a contribution, its sign at each corner if all get one value up to sign; else None.
    signs: list[tuple[int, ...] | None]
    columns: list[tuple[Field, int]]  # of node fields, that the results depend on


def _sign(value: Any, first: Any) -> int:
    if value is first:
        return 1
    pairs = (value, first), (first, value)
    return -any(isinstance(a, Value) and a.op == "neg" and a.args[0] is b for a, b in pairs)


class Work:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.entities, self.name = loop, loop.entities, name_of(loop.function)
        self.reads: dict[str, Any] = {}
        self._parts: Parts | None = None
        self.prelude = Work(loop.prelude) if loop.prelude else None

    @property
    def parts(self) -> Parts:
        if self._parts is None:
            _ = self.survey
        assert self._parts
        return self._parts

    @cached_property
    def survey(self) -> Survey:
        k = Kernel(self.name, self.entities.backend.target)

        sources: dict[Value, tuple[Field, int]] = {}

        def placeholder(name: str, item: Any) -> Any:
            if not isinstance(item, Field | EntityField | Scalar):
                return passed(k, name, item)
            shape = (self.entities.arity, *item.shape) if isinstance(item, Field) else item.shape
            numbers = [k.number(0, INT if item.dtype.kind == "i" else k.real) for _ in range(prod(shape))]
            if isinstance(item, Field):
                sources.update({value: (item, n % prod(item.shape)) for n, value in enumerate(numbers)})
            return shaped(numbers, shape)

        own = {}
        if self.prelude:
            totals = [k.number(0, k.real) for _ in self.prelude.parts.hows]
            own = self.prelude.finished(k, Site(k.thread), self.prelude.parts.split(totals))
        rows, written = self._evaluate(own, placeholder)
        results = [each for row in (*rows, *written.values()) for each in row if isinstance(each, Value)]
        signs = [tuple(_sign(value, column[0]) for value in column) for column in zip(*rows, strict=True)]
        used = needed(results)
        wanted = {source for value, source in sources.items() if value in used}
        columns = [source for source in dict.fromkeys(sources.values()) if source in wanted]
        return Survey(
            sum(bool(x.args) for x in used), [each if all(each) else None for each in signs], columns
        )

    def finished(self, k: Kernel, site: Site, totals: dict[str, Any]) -> dict[str, Any]:
        """What a prelude makes of a node's totals."""
        finish = self.loop.finish
        return at_node(finish, k, site, totals, self.loop.data) if callable(finish) else totals

    def contributions(
        self, k: Kernel, plan: Any, row: Any, nodes: Sequence[Any], own: Data | None = None
    ) -> list[list[Any]]:
        """Evaluate the entity at this row of the plan, and write its fields.

        own : what a prelude gave the gathering node
        """
        readers = [partial(Field.load, k=k, site=Site(node)) for node in nodes]
        return self.contributions_of(k, plan, row, readers, own, self.entity_data(k, plan, row))

    def contributions_of(
        self,
        k: Kernel,
        plan: Any,
        row: Any,
        readers: Sequence[Callable[[Field], list[Any]]],
        own: Data | None,
        entity_data: dict[EntityField, list[Any]],
    ) -> list[list[Any]]:
        """The same, from numbers at hand: a reader gives a field's at a corner. No row, no writes."""

        def fetch(name: str, item: Any) -> Any:
            if isinstance(item, Field):
                return shaped([read(item) for read in readers], (len(readers), *item.shape))
            if isinstance(item, EntityField) and item in entity_data:
                return shaped(entity_data[item], item.shape)
            return (
                shaped(item.load(k, None), item.shape) if isinstance(item, Scalar) else passed(k, name, item)
            )

        rows, written = self._evaluate(own or {}, fetch)
        for name, values in written.items() if row is not None else ():
            self.loop.data[name].table(plan, to_write=True).store(k, row, values)
        return rows

    @cached_property
    def _entity_fields(self) -> list[EntityField]:
        _ = self.survey
        return [x for x in self.reads.values() if isinstance(x, EntityField) and x.entities is self.entities]

    def entity_data(self, k: Kernel, plan: Any, row: Any, once: bool = False) -> dict[EntityField, list[Any]]:
        return {item: item.table(plan).load(k, row, once=once) for item in self._entity_fields}

    def prefetch(self, k: Kernel, plan: Any, row: Any) -> None:
        for item in self._entity_fields:
            item.table(plan).prefetch(k, row)

    def _evaluate(
        self, own: Data, fetch: Callable[[str, Any], Any]
    ) -> tuple[list[list[Any]], dict[str, list[Any]]]:
        def note(name: str, item: Any) -> Any:
            self.reads[name] = item
            return fetch(name, item)

        data, receivers = self.loop.data, self.entities.receivers
        given = {name: np.array([value] * self.entities.arity, object) for name, value in own.items()}
        result = call(self.loop.function, given, data, note)
        arrays, written = {}, {}
        for name, value in (result if isinstance(result, dict) else {"total": result}).items():
            if isinstance(item := data.get(name), EntityField):
                self.refuse_reading(name, item)
                written[name] = flattened(name, value, item.shape)
            else:
                arrays[name] = np.array(value, object)
                if arrays[name].shape[:1] != (receivers,):
                    raise InputError(
                        f"{self.name} must return a row for each of {receivers} nodes, "
                        f"but {name!r} has the shape {arrays[name].shape}."
                    )
        parts = self._parts = Parts(
            {name: array.shape[1:] for name, array in arrays.items()}, self.loop.combine
        )
        return [
            parts.joined({name: array[n] for name, array in arrays.items()}) for n in range(receivers)
        ], written

    @property
    def all_reads(self) -> list[tuple[str, Any]]:
        """Those of the prelude too."""
        return [*self.reads.items(), *(self.prelude.all_reads if self.prelude else ())]

    def refuse_reading(self, name: str, written: Any) -> None:
        if any(written is item for _, item in self.all_reads):
            raise InputError(
                f"{name!r} is written while {self.name} still reads it elsewhere. Write to a second field, "
                "and swap the two for the next step."
            )
