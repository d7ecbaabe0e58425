"""The cost of getting one kind of memory. Much of it falls on the first call, or on the first touch."""

from collections.abc import Callable
from typing import Any

from femgpu import timing
from femgpu.bench.devices import Device
from femgpu.bench.session import Session


def time_allocation(
    bench: Session,
    device: Device,
    kind: str,
    nbytes: int,
    get: Callable[[], Any],
    touch: Callable[[Any], Any],
) -> None:
    """`get` gives memory that is freed with its last reference. One allocation is held at a time."""

    def life() -> list[float]:
        held: list[Any] = []
        stages = lambda: held.append(get()), lambda: touch(held[0]), lambda: touch(held[0]), held.clear
        return [device.wall.seconds(stage) for stage in stages]

    labels = {**device.labels, "group": f"{kind} memory"}
    with bench.row(**labels, name="allocate"):
        device.wall.wait()
        with timing.phase("allocate"):
            first, *lives = (life() for _ in range(1 + device.repeats))
        with bench.row(**labels, name="allocate, first call") as row:
            row |= {"seconds": first[0], "repeats": 1}
        names = "allocate", "first touch", "second touch", "free"
        for name, samples in zip(names, zip(*lives, strict=True), strict=True):
            with bench.row(**labels, name=name) as row:
                row |= timing.summary(samples)
                row |= device.rates(nbytes, row) if "touch" in name else {}
