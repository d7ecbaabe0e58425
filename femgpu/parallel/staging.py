"""How MPI reaches a back end's buffers: in place, or through pinned memory if it cannot see a GPU's."""

import ctypes
import os
from typing import Any

from mpi4py import MPI

from femgpu.backends.base import Backend, HostMemory
from femgpu.kernel.target import Buffer


def cuda_aware() -> bool:
    """Whether this MPI takes GPU addresses. FEMGPU_CUDA_AWARE, 0 or 1, overrules what it says of itself."""
    for name in ("FEMGPU_CUDA_AWARE", "MPICH_GPU_SUPPORT_ENABLED"):
        if name in os.environ:
            return os.environ[name] == "1"
    vendor, version = MPI.get_vendor()
    if vendor == "Open MPI" and version < (5,):
        return False  # it only knows how it was built, and says yes even where the support is switched off
    query = getattr(ctypes.CDLL(MPI.__file__), "MPIX_Query_cuda_support", None)
    return bool(query and query())


class Stage:
    """A buffer that kernels fill for MPI to send, and one that MPI fills for kernels to read."""

    # Whether launches return at once, so that more can be queued before the host turns to MPI.
    queues = False

    def __init__(self, outgoing: Buffer, incoming: Buffer) -> None:
        self._buffers = outgoing, incoming
        self.outgoing, self.incoming = (MPI.buffer.fromaddress(x.address, x.nbytes) for x in self._buffers)

    def mark(self) -> None:
        """Note that the launches so far fill the outgoing buffer, and are done with the incoming one."""

    def before_sending(self) -> None:
        """Wait for the marked launches, but not for later ones."""

    def after_receiving(self) -> None:
        """Let later launches see what has come in."""


class DirectStage(Stage):
    queues = True

    def __init__(self, backend: Any, outgoing: Buffer, incoming: Buffer) -> None:
        from femgpu.backends.cuda.driver import Owned, api, call

        super().__init__(outgoing, incoming)
        self._backend, self._call = backend, call
        self._event = Owned(
            call("cuEventCreate", api.CUevent_flags.CU_EVENT_DISABLE_TIMING), "cuEventDestroy"
        )

    def mark(self) -> None:
        self._call("cuEventRecord", self._event.handle, self._backend.stream)

    def before_sending(self) -> None:
        self._call("cuEventSynchronize", self._event.handle)


class PinnedStage(DirectStage):
    """Copies go by a stream of their own, beside the kernels that need no halo."""

    def __init__(self, backend: Any, outgoing: Buffer, incoming: Buffer) -> None:
        from femgpu.backends.cuda.driver import Owned

        super().__init__(backend, outgoing, incoming)
        self._stream = Owned(self._call("cuStreamCreate", 0), "cuStreamDestroy")
        self._pinned = [backend.pinned(each.nbytes) for each in self._buffers]
        self.outgoing, self.incoming = (MPI.buffer(each) for each in self._pinned)

    def before_sending(self) -> None:
        buffer, host, stream = self._buffers[0], self._pinned[0], self._stream.handle
        self._call("cuStreamWaitEvent", stream, self._event.handle, 0)
        self._call("cuMemcpyDtoHAsync", host.ctypes.data, buffer.address, buffer.nbytes, stream)
        self._call("cuStreamSynchronize", stream)

    def after_receiving(self) -> None:
        buffer, host, stream = self._buffers[1], self._pinned[1], self._stream.handle
        self._call("cuMemcpyHtoDAsync", buffer.address, host.ctypes.data, buffer.nbytes, stream)
        self._call("cuStreamSynchronize", stream)


def stage(backend: Backend, outgoing: Buffer, incoming: Buffer, direct: bool) -> Stage:
    if isinstance(backend, HostMemory):
        return Stage(outgoing, incoming)
    return (DirectStage if direct else PinnedStage)(backend, outgoing, incoming)
