"""A CPU back end that is as lazy as a GPU may be: nothing runs until the host waits for it.

With a stand-in for the driver's streams and events, it shows that staging waits for all that it must.
"""

import ctypes
import sys
from collections import deque
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock, patch

import numpy as np

from femgpu.backends.cpu import CpuBackend
from femgpu.parallel import messages, staging
from femgpu.running import leading


def drain(stream, until=None):
    while stream and not (until and until.reached):
        stream.popleft()()


def record(event, stream):
    event.stream, event.point = stream, SimpleNamespace(reached=False)
    stream.append(partial(setattr, event.point, "reached", True))


def copy(target, source, size, stream):
    stream.append(partial(ctypes.memmove, target, source, size))


DRIVER = {
    "cuStreamCreate": lambda flags: deque(),
    "cuStreamSynchronize": drain,
    "cuStreamWaitEvent": lambda stream, event, flags: stream.append(
        partial(drain, event.stream, event.point)
    ),
    "cuEventCreate": lambda flags: SimpleNamespace(),
    "cuEventRecord": record,
    "cuEventSynchronize": lambda event: drain(event.stream, event.point),
    "cuMemcpyDtoHAsync": copy,
    "cuMemcpyHtoDAsync": copy,
}


class LazyBackend(CpuBackend):
    def __init__(self):
        super().__init__()
        self.stream = deque()

    def record(self, launches):
        program = super().record(launches)
        return lambda times=1: self.stream.append(partial(program, times))

    def synchronize(self):
        drain(self.stream)

    def pinned(self, nbytes):
        return np.zeros(nbytes, np.uint8)

    def fill(self, buffer, write):
        self.synchronize()
        super().fill(buffer, write)

    def download(self, buffer):
        self.synchronize()
        return super().download(buffer)

    def fetch(self, parts):
        self.synchronize()
        return super().fetch(parts)


@contextmanager
def pretending(direct):
    driver = SimpleNamespace(
        api=Mock(),
        call=lambda name, *arguments: DRIVER[name](*arguments),
        Owned=lambda handle, release: SimpleNamespace(handle=handle),
    )
    kind = staging.DirectStage if direct else staging.PinnedStage
    with (
        patch.dict(sys.modules, {"femgpu.backends.cuda.driver": driver}),
        patch.object(leading, "select_backend", lambda *choices: LazyBackend()),
        patch.object(messages, "stage", lambda backend, out, into, direct: kind(backend, out, into)),
    ):
        yield
