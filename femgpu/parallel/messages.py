"""What ranks send each other between kernels: halos of fields, and their shares of reductions."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from mpi4py import MPI

from femgpu.arrays import Array
from femgpu.assembly import Field, Launch
from femgpu.assembly.spaces import Site
from femgpu.assembly.tables import Table
from femgpu.backends import Backend
from femgpu.kernel.builder import Kernel
from femgpu.kernel.values import DOUBLE
from femgpu.parallel.ranks import Ranks
from femgpu.parallel.staging import cuda_aware, stage
from femgpu.pointwise import minimum
from femgpu.topology.partition import Piece


def _message(backend: Backend, rows: int, width: int, dtype: Any) -> Table:
    """A table in C order, whatever the back end prefers, so that a run of rows is a run of bytes."""
    rows = max(rows, 1)
    return Table(backend, rows, (width,), dtype, borrowed=backend.allocate(rows * width, dtype))


def _runs(counts: Sequence[int] | Array) -> dict[int, tuple[int, int]]:
    """The first and the stop row of each rank that has any."""
    ends = pairwise([0, *np.cumsum(counts).tolist()])
    return {rank: (first, stop) for rank, (first, stop) in enumerate(ends) if stop > first}


class Halo:
    """The nodes that a rank sends and those that it receives, each listed neighbour after neighbour."""

    def __init__(self, ranks: Ranks, piece: Piece, backend: Backend) -> None:
        self.ranks, self.backend, self.owned, self.size = ranks, backend, piece.owned, len(piece.halo_owners)
        counts = np.bincount(piece.halo_owners, minlength=ranks.size)
        wanted = ranks.swap(np.split(piece.halo_places, np.cumsum(counts)[:-1]))
        self.sent = np.concatenate(wanted)
        self.sends, self.receives = _runs([len(each) for each in wanted]), _runs(counts)
        self.sent_table = Table.of(backend, self.sent)
        self.direct = backend.name == "cuda" and cuda_aware()

    def completed(self, values: Array) -> Array:
        """A copy of nodal values on the host, with the halo's rows from their owners."""
        rows = [values[self.sent[slice(*self.sends.get(rank, (0, 0)))]] for rank in range(self.ranks.size)]
        return np.concatenate([values[: self.owned], *self.ranks.swap(rows)])


class Exchange:
    """Refreshes the halos of some fields, with one message to each neighbour: pack, start, finish, unpack."""

    def __init__(self, halo: Halo, fields: Sequence[Field]) -> None:
        self._halo, self._fields = halo, fields
        width, dtype = sum(x.table.width for x in fields), np.result_type(*(x.dtype for x in fields))
        self.purpose = f"halo of {width} {dtype}"
        self.row_bytes = width * dtype.itemsize
        outgoing, incoming = (_message(halo.backend, n, width, dtype) for n in (len(halo.sent), halo.size))
        self.stage = stage(halo.backend, outgoing.buffer, incoming.buffer, halo.direct)
        self.pack, self.unpack = self._packing(outgoing), self._unpacking(incoming)
        self._receives = self._slices(self.stage.incoming, halo.receives)
        self._sends = self._slices(self.stage.outgoing, halo.sends)

    def _slices(self, memory: Any, runs: dict[int, tuple[int, int]]) -> list[tuple[Any, int]]:
        size = self.row_bytes
        return [([memory[a * size : b * size], MPI.BYTE], rank) for rank, (a, b) in runs.items()]

    def _over_rows(self, name: str, count: int, work: Any) -> Launch:
        target = self._halo.backend.target
        k = Kernel(name, target)
        first = k.block * target.span
        with k.spread(first, minimum(first + target.span, k.number(count))) as row:
            work(k, row)
        return k.launch(-(-count // target.span))

    def _packing(self, outgoing: Table) -> Launch:
        def pack(k: Kernel, row: Any) -> None:
            site = Site(self._halo.sent_table.load(k, row)[0])
            outgoing.store(k, row, [value for field in self._fields for value in field.load(k, site)])

        return self._over_rows("pack_halo", len(self._halo.sent), pack)

    def _unpacking(self, incoming: Table) -> Launch:
        def unpack(k: Kernel, row: Any) -> None:
            # A CPU's idle lanes load too, and may not look up a node past the last.
            node = k.number(self._halo.owned) + minimum(row, k.number(self._halo.size - 1))
            values = iter(incoming.load(k, row))
            for field in self._fields:
                field.store(k, Site(node), list(islice(values, field.table.width)))

        return self._over_rows("unpack_halo", self._halo.size, unpack)

    def start(self) -> list[Any]:
        comm, traffic = self._halo.ranks.comm, self._halo.ranks.traffic
        traffic["halo_exchanges"] += 1
        traffic["bytes_sent"] += self.row_bytes * len(self._halo.sent)
        return [comm.Irecv(*each) for each in self._receives] + [comm.Isend(*each) for each in self._sends]


class Pooling:
    """Gives every rank the row of every rank, so that all fold them in one order and get the same bits."""

    def __init__(self, ranks: Ranks, backend: Backend, width: int) -> None:
        self._ranks, self.purpose = ranks, f"reduction of {width}"
        self.mine, self.everyones = (_message(backend, rows, width, DOUBLE) for rows in (1, ranks.size))
        self.stage = stage(backend, self.mine.buffer, self.everyones.buffer, direct=False)

    def start(self) -> list[Any]:
        self._ranks.traffic["reductions"] += 1
        return [self._ranks.comm.Iallgather([self.stage.outgoing, MPI.BYTE], [self.stage.incoming, MPI.BYTE])]
