"""A thread that writes while the solver steps."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_LARGE_JOBS_WAITING = 3


class Background:
    """Runs jobs in order. After a failure it runs no more, so no checkpoint gets ahead of its history."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="femgpu-output")
        self._large: deque[Future[None]] = deque()
        self._error: Exception | None = None

    def _attempt(self, job: Callable[..., Any], *arguments: Any) -> None:
        if self._error is None:
            try:
                job(*arguments)
            except Exception as error:
                self._error = error

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future[None]:
        """Queue a job; raise an earlier job's error."""
        if self._error:
            raise self._error
        return self._thread.submit(self._attempt, job, *arguments)

    def submit_large(self, job: Callable[..., Any], *arguments: Any) -> None:
        """Queue a job that holds whole fields. A slow disk makes this wait, rather than fill the memory."""
        while len(self._large) >= _LARGE_JOBS_WAITING:
            self._large.popleft().result()
        self._large.append(self.submit(job, *arguments))

    def wait(self) -> None:
        self.submit(lambda: None).result()
        if self._error:
            raise self._error

    def close(self) -> None:
        self._thread.shutdown()
