"""The host threads that preparation and the CPU back end share."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

_PIECES_A_THREAD = 4
_limit: int | None = None


def cores() -> set[int]:
    """The cores that this process may run on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def available() -> int:
    return len(cores())


def count() -> int:
    return _limit or available()


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Use this many threads for the enclosed work; None keeps the present number."""
    global _limit
    before, _limit = _limit, threads or _limit
    try:
        yield
    finally:
        _limit = before


@cache
def pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="femgpu")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def in_parallel(work: Callable[..., Any], size: int, *arguments: Any, grain: int = 16384) -> None:
    """Call `work(start, stop, *arguments)` on pieces of range(size), each of at least `grain` items.

    Pieces vary with the thread count, so results must not depend on where they are cut.
    """
    pieces = min(count() * _PIECES_A_THREAD, size // grain)
    if count() == 1 or pieces < 2:
        work(0, size, *arguments)
        return
    work(0, 0, *arguments)  # compiles here, where the time is counted
    cuts = [size * piece // pieces for piece in range(pieces + 1)]
    list(pool(count()).map(lambda start, stop: work(start, stop, *arguments), cuts, cuts[1:]))
