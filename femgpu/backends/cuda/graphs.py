"""The shape of a recorded graph: a chain of launches, with small ones beside it."""

from collections.abc import Iterator, Sequence
from itertools import product

from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer


def _memory(launch: Launch) -> Iterator[tuple[int, int, bool]]:
    """The range of addresses of each buffer, and whether it is written. Borrowed arrays may overlap."""
    for (number, _), argument in zip(launch.code.parameters, launch.arguments, strict=True):
        if isinstance(argument, Buffer):
            yield argument.address, argument.address + argument.nbytes, number in launch.code.written


def _independent(one: Launch, other: Launch) -> bool:
    return not any(
        (writes or other_writes) and start < other_end and other_start < end
        for (start, end, writes), (other_start, other_end, other_writes) in product(
            _memory(one), _memory(other)
        )
    )


def waits(launches: Sequence[Launch]) -> list[list[int]]:
    """For each launch, the places of those that must end before it starts."""
    found: list[list[int]] = []
    chain: list[int] = []  # the chain's last launch so far
    side: list[int] = []  # the last of those beside it
    for place, launch in enumerate(launches):
        if launch.aside and chain and _independent(launch, launches[chain[0]]):
            found.append(side or found[chain[0]])
            side = [place]
        else:
            found.append(chain + side)
            chain, side = [place], []
    return found
