"""What every back end offers: memory, and recorded sequences of kernels."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.arrays import Array
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer, Target

PRECISIONS: dict[str, np.dtype] = {"double": np.dtype(np.float64), "single": np.dtype(np.float32)}

# Runs its launches in order, the given number of times. It may return before they have finished.
Program = Callable[[int], None]


class Backend(ABC):
    name: str
    target: Target

    def __init__(self, precision: str) -> None:
        self.precision, self.real = precision, PRECISIONS[precision]
        self.bytes_in_use = 0

    def allocate(self, size: int, dtype: Any) -> Buffer:
        """A buffer of zeros, freed with its last reference. Raises MemoryError, naming the need."""
        with timing.phase("allocate"):
            buffer = self._allocate(size, np.dtype(dtype))
        self._count(buffer.nbytes)
        weakref.finalize(buffer, self._count, -buffer.nbytes)
        return buffer

    def _count(self, nbytes: int) -> None:
        self.bytes_in_use += nbytes

    @abstractmethod
    def _allocate(self, size: int, dtype: np.dtype) -> Buffer: ...

    @abstractmethod
    def borrow(self, array: Any) -> Buffer | None:
        """The memory of a C-ordered array that kernels can use in place; None if it lies elsewhere."""

    @abstractmethod
    def fill(self, buffer: Buffer, write: Callable[[Array], object]) -> None:
        """Give the buffer the contents that `write` puts into a host array of its size."""

    @abstractmethod
    def download(self, buffer: Buffer) -> Array:
        """The buffer's contents on the host, valid until the next launch."""

    @abstractmethod
    def fetch(self, parts: Sequence[tuple[Buffer, int]]) -> list[Array]:
        """Copies of the first numbers of some small buffers, with one wait for the device."""

    @abstractmethod
    def record(self, launches: Sequence[Launch]) -> Program:
        """Compile what is new, and fix the sequence so that running it costs no Python a kernel."""

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Facts about the device, for summaries."""

    def enqueue(self, launches: Sequence[Launch], streams: Sequence[int] = ()) -> None:
        """Run launches once: after the work now in other libraries' `streams`, and before any later."""
        self.record(launches)(1)

    def timer(self) -> timing.Timer:
        return timing.Timer(self.synchronize)

    def compile_ahead(self, launches: Sequence[Launch]) -> None:  # noqa: B027
        """Told of launches that will be recorded in several programs, which may then compile at once."""

    def note_loop(self, loop: Any, launch: Launch) -> None:  # noqa: B027
        """Told of each loop and its first launch. Benchmarks find a solver's loops this way."""

    def upload(self, values: Array) -> Buffer:
        buffer = self.allocate(values.size, values.dtype)
        self.fill(buffer, lambda host: np.copyto(host, values.ravel()))
        return buffer


class HostMemory(Backend):
    """A back end whose buffers are NumPy arrays."""

    _ALIGNMENT = 64

    def _allocate(self, size: int, dtype: np.dtype) -> Buffer:
        raw = np.zeros(size * dtype.itemsize + self._ALIGNMENT, np.uint8)
        array = raw[-raw.ctypes.data % self._ALIGNMENT :][: size * dtype.itemsize].view(dtype)
        return Buffer(array.ctypes.data, size, dtype, array)

    def borrow(self, array: Any) -> Buffer | None:
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            return None
        return Buffer(array.ctypes.data, array.size, array.dtype, array.reshape(-1))

    def fill(self, buffer: Buffer, write: Callable[[Array], object]) -> None:
        write(buffer.owner)

    def download(self, buffer: Buffer) -> Array:
        return buffer.owner

    def fetch(self, parts: Sequence[tuple[Buffer, int]]) -> list[Array]:
        return [buffer.owner[:size].copy() for buffer, size in parts]

    def synchronize(self) -> None:
        """Nothing runs in the background."""
