"""A real GPU."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.arrays import Array
from femgpu.backends.arguments import packed
from femgpu.backends.base import Backend, Program
from femgpu.backends.cuda import gpu_target
from femgpu.backends.cuda.compiler import cubin, fill_cache
from femgpu.backends.cuda.driver import Owned, api, attribute, call
from femgpu.backends.cuda.graphs import waits
from femgpu.backends.cuda.timers import EventTimer, show_phases_to_profilers
from femgpu.kernel.code import Code, Launch
from femgpu.kernel.target import Buffer

_functions: dict[tuple[int, str], Any] = {}


def _wait(stream: Any, earlier: Any) -> None:
    """Make a stream's later work wait for what is now in another, without holding up the host."""
    event = Owned(call("cuEventCreate", api.CUevent_flags.CU_EVENT_DISABLE_TIMING), "cuEventDestroy")
    call("cuEventRecord", event.handle, earlier)
    call("cuStreamWaitEvent", stream, event.handle, 0)


def _parameters(launch: Launch) -> Array:
    """A pointer to each argument, and after those the arguments."""
    words = np.tile(packed(launch), 2)
    count = len(launch.arguments)
    words[:count] = words.ctypes.data + words.itemsize * np.arange(count, 2 * count)
    return words


class CudaBackend(Backend):
    """Works in the device's primary context, which CuPy and PyTorch share."""

    name = "cuda"

    def __init__(self, precision: str = "double", ordinal: int = 0) -> None:
        super().__init__(precision)
        call("cuInit", 0)
        self.ordinal = ordinal % call("cuDeviceGetCount")
        self.device = call("cuDeviceGet", self.ordinal)
        call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", self.device))
        major, minor = (attribute(self.device, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
        self.capability = major, minor
        self.target = gpu_target(
            self.real, attribute(self.device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"), major
        )
        # A blocking stream keeps its order with the default one, where other libraries work.
        self._stream = Owned(call("cuStreamCreate", 0), "cuStreamDestroy")
        self.stream = self._stream.handle
        self._pinned = np.empty(0, np.uint8)
        show_phases_to_profilers()

    def _allocate(self, size: int, dtype: np.dtype) -> Buffer:
        nbytes = max(size * dtype.itemsize, 1)
        try:
            memory = Owned(call("cuMemAlloc", nbytes), "cuMemFree")
        except MemoryError:
            free, total = call("cuMemGetInfo")
            raise MemoryError(
                f"This needs at least {(self.bytes_in_use + nbytes) / 1e9:.3g} GB of GPU memory, and "
                f"{(self.bytes_in_use + free) / 1e9:.3g} of the card's {total / 1e9:.3g} GB are to be had. "
                "Use --precision single, more GPUs under MPI, or --backend cpu."
            ) from None
        call("cuMemsetD8Async", memory.handle, 0, nbytes, self.stream)
        return Buffer(int(memory.handle), size, dtype, memory)

    def borrow(self, array: Any) -> Buffer | None:
        if (facts := getattr(array, "__cuda_array_interface__", None)) is None:
            return None
        shape, dtype = facts["shape"], np.dtype(facts["typestr"])
        dense = tuple(dtype.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))
        if facts.get("strides") not in (None, dense):
            return None
        return Buffer(facts["data"][0], int(np.prod(shape)), dtype, array)

    def fill(self, buffer: Buffer, write: Callable[[Array], object]) -> None:
        host = np.zeros(buffer.size, buffer.dtype)
        write(host)
        with timing.phase("transfer"):
            call("cuMemcpyHtoDAsync", buffer.address, host.ctypes.data, buffer.nbytes, self.stream)
            self.synchronize()

    def download(self, buffer: Buffer) -> Array:
        host = np.empty(buffer.size, buffer.dtype)
        self.synchronize()
        with timing.phase("transfer"):
            call("cuMemcpyDtoH", host.ctypes.data, buffer.address, buffer.nbytes)
        return host

    def pinned(self, nbytes: int) -> Array:
        """Page-locked host bytes, which the GPU copies to and from by itself."""
        memory = Owned(call("cuMemHostAlloc", nbytes, 0), "cuMemFreeHost")
        view: Any = (ctypes.c_uint8 * nbytes).from_address(int(memory.handle))
        view.memory = memory
        return np.ctypeslib.as_array(view)

    def fetch(self, parts: Sequence[tuple[Buffer, int]]) -> list[Array]:
        starts = np.cumsum([0] + [buffer.nbytes + -buffer.nbytes % 8 for buffer, _ in parts])
        if self._pinned.size < starts[-1]:
            self._pinned = self.pinned(int(starts[-1]))
        views = []
        for (buffer, size), start in zip(parts, starts, strict=False):
            views.append(self._pinned[start : start + size * buffer.dtype.itemsize].view(buffer.dtype))
            call("cuMemcpyDtoHAsync", views[-1].ctypes.data, buffer.address, views[-1].nbytes, self.stream)
        self.synchronize()
        return [view.copy() for view in views]

    def function(self, code: Code) -> Any:
        key = self.ordinal, code.digest
        if key not in _functions:
            with timing.phase("compile"):
                module = call("cuModuleLoadData", cubin(code, self.capability))
                (function,) = call("cuModuleEnumerateFunctions", 1, module)
                call("cuFuncLoad", function)
                limit = api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                call("cuFuncSetAttribute", function, limit, code.shared_bytes)
                _functions[key] = function
        return _functions[key]

    def launch(self, launch: Launch) -> None:
        if launch.blocks:
            code, parameters = launch.code, _parameters(launch)
            shape = launch.blocks, 1, 1, code.threads, 1, 1, code.shared_bytes
            call("cuLaunchKernel", self.function(code), *shape, self.stream, parameters.ctypes.data, 0)

    def compile_ahead(self, launches: Sequence[Launch]) -> None:
        codes = {launch.code.digest: launch.code for launch in launches}.values()
        with timing.phase("compile"):
            fill_cache((x for x in codes if (self.ordinal, x.digest) not in _functions), self.capability)
        for code in codes:
            self.function(code)

    def record(self, launches: Sequence[Launch]) -> Program:
        self.compile_ahead(launches)
        launches = [launch for launch in launches if launch.blocks]
        graph = Owned(call("cuGraphCreate", 0), "cuGraphDestroy")
        nodes: list[Any] = []
        for launch, earlier in zip(launches, waits(launches), strict=True):
            node, parameters = api.CUDA_KERNEL_NODE_PARAMS(), _parameters(launch)
            node.func, node.kernelParams = self.function(launch.code), parameters.ctypes.data
            node.gridDimX, node.blockDimX = launch.blocks, launch.code.threads
            node.gridDimY = node.gridDimZ = node.blockDimY = node.blockDimZ = 1
            node.sharedMemBytes = launch.code.shared_bytes
            before = [nodes[place] for place in earlier]
            nodes.append(call("cuGraphAddKernelNode", graph.handle, before, len(before), node))
        return _Graph(self, launches, graph)

    def enqueue(self, launches: Sequence[Launch], streams: Sequence[int] = ()) -> None:
        # Streams 0 and 1 are the legacy default one, with which ours keeps its order by itself.
        others = [api.CUstream(stream) for stream in streams if stream > 1]
        for other in others:
            _wait(self.stream, other)
        for launch in launches:
            self.launch(launch)
        for other in others:
            _wait(other, self.stream)

    def synchronize(self) -> None:
        call("cuStreamSynchronize", self.stream)

    def timer(self) -> timing.Timer:
        return EventTimer(self.stream, self.synchronize)

    def describe(self) -> dict[str, Any]:
        version = call("cuDriverGetVersion")
        return {
            "name": call("cuDeviceGetName", 256, self.device).split(b"\0")[0].decode(),
            "compute_capability": "{}.{}".format(*self.capability),
            "multiprocessors": attribute(self.device, "MULTIPROCESSOR_COUNT"),
            "memory_bytes": int(call("cuDeviceTotalMem", self.device)),
            "driver_cuda_version": f"{version // 1000}.{version % 1000 // 10}",
        }


class _Graph:
    def __init__(self, backend: CudaBackend, launches: Sequence[Launch], graph: Owned) -> None:
        self._backend, self._launches = backend, list(launches)  # they keep the buffers alive
        self._executable = Owned(call("cuGraphInstantiate", graph.handle, 0), "cuGraphExecDestroy")
        call("cuGraphUpload", self._executable.handle, backend.stream)

    def __call__(self, times: int = 1) -> None:
        for _ in range(times):
            call("cuGraphLaunch", self._executable.handle, self._backend.stream)
