"""The ranks of a run, and how they keep in step whatever goes wrong.

Every exchange begins with a roll call. A rank that fails answers the next roll call with its error, so the
others raise it too, where they would have waited for ever. Only a failure inside an exchange has to abort.
"""

import os
import pickle
import sys
import time
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from femgpu import threads
from femgpu.errors import InputError, OutputError

Item = TypeVar("Item")
READER = 0
_SPIN_SECONDS, _NAP_SECONDS = 0.05, 0.001
_ABORT_DELAY_SECONDS = 2.0


def _portable(error: BaseException, rank: int) -> BaseException:
    """The error in a form that another rank can raise."""
    trace = f"On rank {rank}:\n{''.join(traceback.format_exception(error))}"
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:  # an exception's class may refuse in any way
        return RuntimeError(trace)
    if not isinstance(error, InputError | OutputError | MemoryError | KeyboardInterrupt):
        copy.add_note(trace)
    return copy


class Ranks:
    """Every rank must make the same calls in the same order."""

    def __init__(self) -> None:
        self.comm = MPI.COMM_WORLD.Dup()
        self.rank, self.size = self.comm.rank, self.comm.size
        self.reads = self.rank == READER
        self.traffic = {"halo_exchanges": 0, "bytes_sent": 0, "reductions": 0, "waiting_seconds": 0.0}
        self._objects = pkl5.Intracomm(self.comm)  # has no limit of 2 GB on a message
        self._exchanging = self._failed = False
        host = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        self.host_rank = host.rank
        cores = threads.cores()
        sharers = Counter(core for each in host.allgather(cores) for core in each)
        self.threads = max(int(sum(Fraction(1, sharers[core]) for core in cores)), 1)
        host.Free()

    @staticmethod
    def _wait(requests: Sequence[Any]) -> float:
        """MPI's own wait spins, which would starve a rank that shares the core, and it ignores signals."""
        began = time.perf_counter()
        while not MPI.Request.Testall(requests):
            if time.perf_counter() - began < _SPIN_SECONDS:
                os.sched_yield()
            else:
                time.sleep(_NAP_SECONDS)
        return time.perf_counter() - began

    def wait(self, requests: Sequence[Any]) -> None:
        self.traffic["waiting_seconds"] += self._wait(requests)

    def _call_roll(self, purpose: str, error: BaseException | None = None) -> None:
        """Raise the lowest rank's error, if any has one."""
        self._exchanging = True
        tag = zlib.crc32(purpose.encode())
        words = np.array([error is not None, tag, -tag], np.int64)
        self._wait([self.comm.Iallreduce(MPI.IN_PLACE, words, MPI.MAX)])
        if words[0]:
            errors = self._objects.allgather(error and _portable(error, self.rank))
            first = next(rank for rank, each in enumerate(errors) if each is not None)
            self._exchanging, self._failed = False, True
            raise error if error and first == self.rank else errors[first]
        if words[1] != -words[2]:
            purposes = self._objects.allgather(purpose)
            self._exchanging, self._failed = False, True
            raise RuntimeError(f"The ranks are out of step, which is a fault in femgpu: {purposes}")

    @contextmanager
    def exchanging(self, purpose: str) -> Iterator[None]:
        """Enclose messages between ranks. All are here, alive and of one purpose, before any is sent."""
        self._call_roll(purpose)
        yield
        self._exchanging = False

    def meet(self, purpose: str) -> None:
        with self.exchanging(purpose):
            pass

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """An exception on any rank inside is raised on all."""
        try:
            yield
            self.meet("end")
        except BaseException as error:
            try:
                if not (self._exchanging or self._failed):
                    self._call_roll("", error)
            finally:
                if self._exchanging:
                    self._abort(error)
            raise
        finally:
            if not self._exchanging:
                self.comm.Free()

    def _abort(self, error: BaseException) -> None:
        # Where several ranks fail at once, the lowest ends the others before they speak.
        time.sleep(_ABORT_DELAY_SECONDS * self.rank.bit_length())
        stopped = isinstance(error, KeyboardInterrupt)
        cause = str(error) if stopped else f"error: rank {self.rank} failed: {type(error).__name__}: {error}"
        print(cause, file=sys.__stderr__, flush=True)
        time.sleep(_SPIN_SECONDS)  # lets the launcher pass the message on
        self.comm.Abort(128 + getattr(error, "cause", 2) if stopped else 1)

    def of_each(self, item: Item) -> list[Item]:
        with self.exchanging("of_each"):
            return self._objects.allgather(item)

    def of_reader(self, item: Any) -> Any:
        with self.exchanging("of_reader"):
            return self._objects.bcast(item, READER)

    def swap(self, items: list[Item]) -> list[Item]:
        """Give an item to each rank, and get one from each."""
        with self.exchanging("swap"):
            return self.comm.alltoall(items)

    def deal(self, make: Callable[[int], Item]) -> Item:
        """The reading rank makes an item for each rank, and holds one at a time."""
        for rank in reversed(range(self.size)):
            item = make(rank) if self.reads else None
            with self.exchanging("deal"):
                if self.reads and rank != READER:
                    self._objects.send(item, rank)
                elif self.rank == rank:
                    mine = item if self.reads else self._objects.recv(None, READER)
        return mine  # type: ignore[return-value]

    def collect(self, item: Item) -> list[Item]:
        """All ranks' items on the reading rank; none on the others."""
        with self.exchanging("collect"):
            return self._objects.gather(item, READER) or []
