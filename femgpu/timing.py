"""Wall time by phase. Phases nest, and a moment counts towards the innermost one alone."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with the current phase, or None, whenever it changes.
listeners: list[Callable[[str | None], None]] = []


class _Account(threading.local):
    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.open: list[str] = []
        self.since = time.perf_counter()

    def settle(self) -> None:
        now = time.perf_counter()
        if self.open:
            self.seconds[self.open[-1]] += now - self.since  # type: ignore[assignment]
        self.since = now

    def announce(self) -> None:
        for listener in listeners:
            listener(self.open[-1] if self.open else None)


_account = _Account()


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Count the enclosed time as `name`: read, prepare, compile, transfer, solve, write..."""
    _account.settle()
    _account.open.append(name)
    _account.announce()
    try:
        yield
    finally:
        _account.settle()
        _account.open.pop()
        _account.announce()


def seconds() -> Counter[str]:
    """This thread's seconds in each phase so far. Subtract two readings to time a part."""
    _account.settle()
    return _account.seconds.copy()
