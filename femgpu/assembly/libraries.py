"""Arrays of NumPy, CuPy and PyTorch as a back end's buffers. Only the user imports a GPU library."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.backends import Backend
from femgpu.errors import InputError
from femgpu.kernel.target import Buffer


def on_host(name: str, array: Any, dtype: Any) -> Array:
    """A C-ordered NumPy array of this type: the same one if it is so already."""
    values = np.asarray(array)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name!r} must hold real numbers, not {values.dtype}.")
    return np.require(values, dtype, ["C", "A"])


class NumPy:
    """Host arrays. They are converted if need be, and copied if the back end is a GPU."""

    ordinal = 0

    def __init__(self, example: Any = None) -> None:
        self._example = example

    def on_device(self) -> AbstractContextManager[Any]:
        """Makes the arrays' GPU the current one."""
        return nullcontext()

    def stream(self) -> int | None:
        """The CUDA stream on which the library is working on the arrays, if any."""
        return None

    def buffer(self, name: str, array: Any, backend: Backend) -> Buffer:
        values = on_host(name, array, backend.real)
        return backend.borrow(values) or backend.upload(values)

    def empty(self, shape: tuple[int, ...], backend: Backend) -> Buffer:
        return backend.borrow(np.empty(shape, backend.real)) or backend.allocate(
            int(np.prod(shape)), backend.real
        )

    def array(self, buffer: Buffer, shape: tuple[int, ...], backend: Backend) -> Any:
        """What `empty` made, as an array of this library."""
        return backend.download(buffer).reshape(shape)


class _OnGpu(NumPy):
    """Arrays that kernels use in place. Nothing is converted, as that would be a hidden copy."""

    # How the library converts an array to a type, and to C order.
    conversion: str
    packing: str

    def buffer(self, name: str, array: Any, backend: Backend) -> Buffer:
        if backend.name != "cuda":
            raise InputError(
                f"{name!r} is on a GPU, but the back end is {backend.name}. "
                'Pass NumPy arrays, or use backend="cuda".'
            )
        if self.ordinal != (ordinal := getattr(backend, "ordinal", 0)):
            raise InputError(
                f"{name!r} is on GPU {self.ordinal}, but this loop runs on GPU {ordinal}. Move it there."
            )
        if (dtype := str(array.dtype).rpartition(".")[2]) != backend.real.name:
            raise InputError(
                f"{name!r} holds {dtype}, but {backend.precision} precision needs {backend.real}. "
                f"Pass {name}{self.conversion.format(backend.real)}, or choose the other precision."
            )
        if (buffer := backend.borrow(array)) is None:
            raise InputError(f"{name!r} is not contiguous in C order. Pass {self.packing.format(name)}.")
        return buffer

    def empty(self, shape: tuple[int, ...], backend: Backend) -> Buffer:
        return self.buffer("a result", self._empty(shape, backend.real.name), backend)

    def _empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        raise NotImplementedError

    def array(self, buffer: Buffer, shape: tuple[int, ...], backend: Backend) -> Any:
        return buffer.owner


class CuPy(_OnGpu):
    conversion, packing = ".astype(cupy.{})", "cupy.ascontiguousarray({})"

    def __init__(self, example: Any) -> None:
        super().__init__(example)
        self.ordinal = example.device.id

    def on_device(self) -> AbstractContextManager[Any]:
        return sys.modules["cupy"].cuda.Device(self.ordinal)

    def stream(self) -> int | None:
        return self._example.__cuda_array_interface__.get("stream")

    def _empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return sys.modules["cupy"].empty(shape, dtype)


class PyTorch(_OnGpu):
    conversion, packing = ".to(torch.{})", "{}.contiguous()"

    def __init__(self, example: Any) -> None:
        super().__init__(example)
        self.ordinal, self._torch = example.device.index, sys.modules["torch"]

    def on_device(self) -> AbstractContextManager[Any]:
        return self._torch.cuda.device(self.ordinal)

    def stream(self) -> int | None:
        # A tensor's CUDA array interface names no stream.
        return self._torch.cuda.current_stream(self.ordinal).cuda_stream

    def _empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self._example.device)


def _is(array: Any, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], kind))


def library_of(name: str, array: Any) -> NumPy:
    if _is(array, "torch", "Tensor"):
        if array.requires_grad:
            raise InputError(f"{name!r} requires a gradient, which loops do not give. Pass {name}.detach().")
        return PyTorch(array) if array.is_cuda else NumPy()
    if _is(array, "cupy", "ndarray"):
        return CuPy(array)
    if hasattr(array, "__cuda_array_interface__"):
        raise InputError(
            f"{name!r} is a GPU array of neither CuPy nor PyTorch. Pass cupy.asarray({name}), which shares "
            "its memory."
        )
    return NumPy()


def is_on_gpu(library: NumPy) -> bool:
    return isinstance(library, _OnGpu)
