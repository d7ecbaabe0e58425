"""What is passed to an `Assembler`: numbers, arrays with a row a node, and arrays with a row an entity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.entities import Entities, EntityField
from femgpu.assembly.libraries import on_host
from femgpu.assembly.tables import Table
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.target import Buffer
from femgpu.pointwise import maximum, where

NODES = "nodes"
_MOST_NUMBERS = 256


@dataclass(frozen=True, eq=False)
class PerEntity:
    """Marks an array as having a row for each edge or cell, rather than for each node.

    values : an array or, for cells of several types, a dict of arrays by type
    oriented : the values change sign when a reversible edge is turned round, as a normal does
    """

    values: Any
    oriented: bool = False


class Form(NamedTuple):
    """What a compiled kernel depends on: the shape of a row in each block, but no values."""

    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    oriented: bool


@dataclass(frozen=True, eq=False)
class Input:
    """A checked array: `blocks` has the one key NODES, or a key for each block of entities."""

    blocks: dict[str, Any]
    oriented: bool = False

    @property
    def form(self) -> Form:
        shapes = tuple((block, tuple(array.shape[1:])) for block, array in self.blocks.items())
        return Form(shapes, self.oriented)


def checked(name: str, value: Any, size: int, rows: Mapping[str, Array]) -> Input | Array:
    """An `Input`, or numbers that are the same everywhere."""
    if isinstance(value, PerEntity):
        return Input(_entity_blocks(name, value.values, rows), value.oriented)
    if getattr(value, "ndim", 0):
        if len(value) != size:
            raise InputError(
                f"{name!r} has {len(value)} rows, but there are {size} nodes. Wrap data of edges or cells in "
                "femgpu.PerEntity, and pass a vector that is the same everywhere as a tuple."
            )
        return Input({NODES: value})
    numbers = on_host(name, value.item() if hasattr(value, "item") else value, np.float64)
    if numbers.size > _MOST_NUMBERS:
        raise InputError(
            f"{name!r} is a list of {numbers.size} numbers; at most {_MOST_NUMBERS} can be the same "
            "everywhere. Pass data of nodes as an array."
        )
    return numbers


def _entity_blocks(name: str, values: Any, rows: Mapping[str, Array]) -> dict[str, Any]:
    if not isinstance(values, Mapping) and len(rows) == 1:
        values = dict.fromkeys(rows, values)
    if not isinstance(values, Mapping) or values.keys() != rows.keys():
        raise InputError(f"{name!r} must be a dict with an array for each of: {', '.join(rows)}.")
    blocks = {key: values[key] if hasattr(values[key], "ndim") else np.asarray(values[key]) for key in rows}
    for key, array in blocks.items():
        if tuple(array.shape[:1]) != (len(rows[key]),):
            raise InputError(
                f"{name!r} has the shape {tuple(array.shape)}, but needs a row for each of "
                f"{len(rows[key])} entities ({key})."
            )
    return blocks


class BorrowedEntityField(EntityField):
    """Entity data that stay where and in the order that the user has them. Plans look their rows up."""

    def __init__(self, entities: Entities, shape: tuple[int, ...], oriented: bool, buffer: Buffer) -> None:
        super().__init__(entities, np.empty((0, *shape)), oriented, buffer.dtype)
        self._source = Table(entities.backend, entities.count, shape, buffer.dtype, buffer)

    def table(self, plan: Any, to_write: bool = False) -> Any:
        if to_write:
            raise InputError("A result has the name of an entity's data. Give it another name.")
        if plan not in self.tables:
            self.tables[plan] = Table.of(plan.backend, plan.rows)
        return _Lookup(self.tables[plan], self._source, self._sign)


class _Lookup(NamedTuple):
    rows: Table
    source: Table
    sign: int

    def load(self, k: Kernel, row: Any, once: bool = False) -> list[Any]:
        (signed,) = self.rows.load(k, row, once=once)
        values = self.source.load(k, maximum(maximum(signed, -signed), 1) - 1)
        return [where(signed < 0, self.sign * value, value) for value in values]

    def prefetch(self, k: Kernel, row: Any) -> None:
        self.rows.prefetch(k, row)
