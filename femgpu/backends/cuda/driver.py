"""The CUDA driver's calls, with errors as exceptions."""

from typing import Any

from cuda.bindings import driver as api


class CudaError(RuntimeError):
    pass


def call(name: str, *arguments: Any) -> Any:
    """Call the driver's function of this name, and return what it gives besides its status."""
    status, *results = getattr(api, name)(*arguments)
    if status == api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError(f"The GPU ran out of memory in {name}.")
    if status != api.CUresult.CUDA_SUCCESS:
        raise CudaError(f"{name} failed with {status.name}")
    return results[0] if len(results) == 1 else results


def attribute(device: Any, name: str) -> int:
    return int(
        call("cuDeviceGetAttribute", getattr(api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), device)
    )


class Owned:
    """A driver handle that is released with its last reference."""

    def __init__(self, handle: Any, release: str) -> None:
        self.handle, self._release = handle, getattr(api, release)

    def __del__(self) -> None:
        self._release(self.handle)
