"""What a loop runs over, and the data that belong to it."""

from functools import cached_property
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.spaces import Nodes
from femgpu.assembly.tables import Table
from femgpu.errors import InputError


class Entities:
    """Edges, cells of one type or boundary faces: rows of node numbers. Made by `Domain.entities`."""

    def __init__(self, nodes: Array, space: Nodes, reversible: bool, receivers: int) -> None:
        self.nodes, self.space, self.backend = nodes, space, space.backend
        self.reversible, self.receivers = reversible, receivers
        self.count, self.arity = nodes.shape
        self.plans: dict[str, Any] = {}

    @property
    def targets(self) -> Array:
        """(entities, receivers): rows of `space`. Those from `space.count` on belong to another rank."""
        return self.space.rows_of(self.nodes[:, : self.receivers])

    @cached_property
    def inner(self) -> int:
        """How many of the first rows of `space` have no entity that reads another rank's node."""
        at_halo = (self.nodes >= self.space.first_halo_node).any(axis=1)
        return int(self.targets[at_halo].min(initial=self.space.count))

    def field(self, values: Any, oriented: bool = False, dtype: Any = None) -> "EntityField":
        """Data for each entity. An `oriented` field of a reversible edge changes sign with its direction."""
        values = np.asarray(values)
        if values.shape[:1] != (self.count,):
            raise InputError(
                f"There are {self.count} entities, but their data have the shape {values.shape}."
            )
        whole = values.dtype.kind in "biu"
        return EntityField(
            self, values, oriented, np.dtype(dtype or (np.int32 if whole else self.backend.real))
        )


class EntityField:
    """An array of one shape for each entity. Each plan that uses it keeps a copy in its own order."""

    def __init__(self, entities: Entities, values: Array, oriented: bool, dtype: np.dtype) -> None:
        self.entities, self.shape, self.dtype = entities, values.shape[1:], dtype
        self._values, self._sign = values, -1 if oriented else 1
        self.tables: dict[Any, Table] = {}
        self.oriented, self.changes = oriented, False

    def table(self, plan: Any, to_write: bool = False) -> Table:
        self.changes |= to_write
        if plan not in self.tables:
            self.tables[plan] = Table(self.entities.backend, len(plan.rows), self.shape, self.dtype)
            self.tables[plan].write(self._values, plan.rows, self._sign)
        if self.changes and len(self.tables) > 1:
            raise InputError("Loops that share a field that one of them writes must use the same strategy.")
        return self.tables[plan]

    def write(self, values: Array) -> None:
        self._values = np.broadcast_to(values, self._values.shape)
        for plan, table in self.tables.items():
            table.write(self._values, plan.rows, self._sign)

    def read(self) -> Array:
        values = self._values.astype(self.dtype)
        for plan, table in self.tables.items():
            stored = table.read()
            stored[plan.rows < 0] *= self._sign
            values[abs(plan.rows[plan.rows != 0]) - 1] = stored[plan.rows != 0]
        return values
