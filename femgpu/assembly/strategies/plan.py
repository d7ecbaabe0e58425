"""What every strategy is: a plan, made once for a set of entities, and the kernels that follow it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.work import Work
from femgpu.jit import compiled
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.pointwise import minimum
from femgpu.threads import in_parallel


@compiled
def _place_nodes(first: int, stop: int, nodes: Array, rows: Array, skip: int, out: Array) -> None:
    arity = nodes.shape[1]
    for row in range(first, stop):
        if rows[row]:
            for corner in range(skip, arity):
                out[row, corner - skip] = nodes[
                    abs(rows[row]) - 1, corner if rows[row] > 0 else arity - 1 - corner
                ]


class Plan(ABC):
    reproducible: ClassVar[bool] = True
    fuses_preludes: ClassVar[bool] = False

    # The order in which entity data are stored: 1 + the entity, negated if it is reversed; 0 is padding.
    rows: Array
    colors = 0

    def __init__(self, entities: Entities) -> None:
        self.entities, self.backend, self.target = entities, entities.backend, entities.backend.target

    @classmethod
    def of(cls, entities: Entities) -> "Plan":
        """The strategy's plan for these entities."""
        return cls(entities)

    @abstractmethod
    def launches(self, work: Work, finisher: Finisher) -> list[Launch]: ...

    @property
    def evaluations(self) -> int:
        """How often a loop's function runs. More than there are entities is redundant work."""
        return int(np.count_nonzero(self.rows))

    def _in_own_order(self) -> Array:
        return np.arange(1, self.entities.count + 1, dtype=np.int32)

    def _placed_nodes(self, skip: int = 0) -> Array:
        """The nodes of each row, but for the first `skip`."""
        out = np.zeros((len(self.rows), self.entities.arity - skip), np.int32)
        in_parallel(_place_nodes, len(self.rows), self.entities.nodes, self.rows, skip, out)
        return out

    @contextmanager
    def _each_row(self, k: Kernel, first: Any, stop: Any) -> Iterator[Any]:
        start = first + k.block * self.target.span
        with k.spread(start, minimum(start + self.target.span, stop)) as row:
            yield row

    def _blocks(self, rows: int) -> int:
        return -(-rows // self.target.span)
