"""What a kernel needs to know of the machine, and the memory that it works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

KEPT_FOR_REDUCTIONS = 4096  # bytes of a GPU block's memory, beyond `Target.shared_bytes`


@dataclass(frozen=True)
class Target:
    """A block of threads runs in lockstep a warp at a time. On a CPU it is one warp: a vector's lanes."""

    real: np.dtype
    warp: int
    threads: int  # in a block that walks nodes or entities
    span: int  # nodes or entities that such a block takes
    interleave: int  # rows of a table that lie side by side, so that a warp's loads coalesce
    access_bytes: int  # the widest load or store of one thread
    tile_threads: int
    tile_nodes: int
    tiled_from: int  # the nodes of the smallest mesh on which tiles pay
    tile_rows: int  # entities that such a block stages at once
    shared_bytes: int  # that a block may use
    fold_threads: int  # in the one block that ends a reduction
    copies_ahead: bool = False  # whether a copy into a block's memory runs while its thread goes on

    @property
    def is_cpu(self) -> bool:
        return self.threads == self.warp


@dataclass(frozen=True, eq=False)
class Buffer:
    """A flat array in a back end's memory. `owner` keeps it alive."""

    address: int
    size: int
    dtype: np.dtype
    owner: Any

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize
