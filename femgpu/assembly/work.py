"""A loop's function as strategies see it: node numbers in, a flat row of numbers a corner out."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from femgpu.assembly.binding import Parts, call, flattened, name_of, passed, shaped
from femgpu.assembly.entities import EntityField
from femgpu.assembly.fields import Field, Scalar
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

        rows, written = self._evaluate({}, placeholder)
        results = [each for row in (*rows, *written.values()) for each in row if isinstance(each, Value)]
        signs = [tuple(_sign(value, column[0]) for value in column) for column in zip(*rows, strict=True)]
        used = needed(results)
        wanted = {source for value, source in sources.items() if value in used}
        columns = [source for source in dict.fromkeys(sources.values()) if source in wanted]
        return Survey(
            sum(bool(x.args) for x in used), [each if all(each) else None for each in signs], columns
        )

    def contributions(
        self,
        k: Kernel,
        plan: Any,
        row: Any,
        nodes: Sequence[Any],
        own: Data | None = None,
        read: Callable[[Field, Any], list[Any]] | None = None,
    ) -> list[list[Any]]:
        """Evaluate the entity at this row of the plan, and write its fields.

        own : what a prelude gave the gathering node
        read : gives a field's numbers for one of `nodes`, if those are not plain node numbers
        """

        def fetch(name: str, item: Any) -> Any:
            if isinstance(item, EntityField) and item.entities is self.entities:
                return shaped(item.table(plan).load(k, row), item.shape)
            if isinstance(item, Field):
                return shaped(
                    [read(item, node) if read else item.load(k, Site(node)) for node in nodes],
                    (len(nodes), *item.shape),
                )
            return (
                shaped(item.load(k, None), item.shape) if isinstance(item, Scalar) else passed(k, name, item)
            )

        given = {name: np.array([value] * len(nodes), object) for name, value in (own or {}).items()}
        rows, written = self._evaluate(given, fetch)
        for name, values in written.items():
            self.loop.data[name].table(plan, to_write=True).store(k, row, values)
        return rows

    def prefetch(self, k: Kernel, plan: Any, row: Any) -> None:
        for item in self.reads.values():
            if isinstance(item, EntityField):
                item.table(plan).prefetch(k, row)

    def _evaluate(
        self, given: Data, fetch: Callable[[str, Any], Any]
    ) -> tuple[list[list[Any]], dict[str, list[Any]]]:
        def note(name: str, item: Any) -> Any:
            self.reads[name] = item
            return fetch(name, item)

        data, receivers = self.loop.data, self.entities.receivers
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

    def refuse_reading(self, name: str, written: Any) -> None:
        if any(written is item for item in self.reads.values()):
            raise InputError(
                f"{name!r} is written while {self.name} still reads it elsewhere. Write to a second field, "
                "and swap the two for the next step."
            )
