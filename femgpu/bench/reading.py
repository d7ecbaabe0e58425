"""A kernel that only reads and writes, in order or through an index, by each kind of load."""

from femgpu.backends import Backend
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer

_LOADS_IN_FLIGHT = 4
# The arguments of `Kernel.load` for each kind. A CPU has only the first.
LOADS = {"plain": {"fresh": True}, "read-only": {}, "read-only, past L1": {"once": True}}


def numbers_a_block(backend: Backend) -> int:
    return backend.target.threads * _LOADS_IN_FLIGHT


def reading(
    backend: Backend, target: Buffer, source: Buffer, index: Buffer | None = None, load: str = "plain"
) -> list[Launch]:
    """`target = source[index]`, for a size that is a multiple of `numbers_a_block`."""
    k = Kernel("reading", backend.target)
    first = k.block * numbers_a_block(backend) + k.thread
    rows = [first + turn * k.threads for turn in range(_LOADS_IN_FLIGHT)]
    places = [k.load(k.pointer(index), row)[0] for row in rows] if index else rows
    values = [k.load(k.pointer(source), place, 1, **LOADS[load]) for place in places]
    for row, value in zip(rows, values, strict=True):
        k.store(k.pointer(target), row, value)
    return [k.launch(source.size // numbers_a_block(backend))]
