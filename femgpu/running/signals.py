"""Turning signals into a clean stop."""

import signal
import threading
import time
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from femgpu.output.result import Result

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
_ECHO_SECONDS = 1.0  # launchers often deliver one signal twice


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run. `result` is what it saved, or None if it was cut off without saving."""

    def __init__(self, cause: signal.Signals, result: "Result | None" = None) -> None:
        super().__init__(result.message if result else f"Stopped by {cause.name}, with nothing new saved.")
        self.cause, self.result = cause, result

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.cause, self.result)


class Signals:
    """Until `defer`, a signal raises Interrupted at once. After it, a signal is only noted in `received`."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._deferring = False
        self._first_at = 0.0
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self._handle) for number in STOPPING}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def defer(self) -> None:
        self._deferring = True

    def _handle(self, number: int, _frame: object) -> None:
        if self.received is None:
            self.received, self._first_at = signal.Signals(number), time.monotonic()
            if not self._deferring:
                raise Interrupted(self.received)
        elif number == signal.SIGINT and time.monotonic() - self._first_at > _ECHO_SECONDS:
            raise Interrupted(signal.SIGINT)
