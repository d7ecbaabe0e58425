"""Choosing a back end, and finding out why a GPU cannot be used."""

import ctypes
import os
import warnings
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from femgpu import timing
from femgpu.backends.base import PRECISIONS, Backend
from femgpu.errors import InputError, InputWarning
from femgpu.kernel.builder import Kernel

BACKENDS = ("auto", "cuda", "cpu")
_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"
_NO_DEVICE = 100


@dataclass(frozen=True)
class GpuReport:
    present: bool
    usable: bool
    device: dict[str, Any] | None = None
    problem: str = ""
    mend: str = ""


def _card_on_bus() -> bool:
    return any(
        (slot / "vendor").read_text().strip() == _NVIDIA_VENDOR
        and (slot / "class").read_text()[:4] == _DISPLAY_CLASS
        for slot in Path("/sys/bus/pci/devices").glob("*")
    )


def _ask_driver() -> tuple[int, int] | None:
    """The driver's status on starting and its CUDA version, or None if there is no driver."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    return library.cuInit(0), version.value


def _try_kernel(backend: Backend) -> None:
    buffer = backend.allocate(1, np.float64)
    k = Kernel("self_test", backend.target)
    with k.when(k.thread == 0):
        k.store(k.pointer(buffer), 0, [k.number(1.0, buffer.dtype)])
    backend.record([k.launch(1)])(1)
    if backend.download(buffer)[0] != 1:
        raise RuntimeError("a test kernel gave a wrong answer")


@timing.phase("startup")
def _open_gpu(precision: str, ordinal: int) -> Backend | GpuReport:
    if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
        from femgpu.backends.cuda.simulator import SimulatedBackend

        return SimulatedBackend(precision)
    if (answer := _ask_driver()) is None:
        if _card_on_bus():
            return GpuReport(True, False, None, "the NVIDIA driver is not installed", "Install the driver.")
        return GpuReport(False, False, None, "no NVIDIA GPU was found", "Use --backend cpu.")
    status, version = answer
    if status == _NO_DEVICE:
        mend = "Check CUDA_VISIBLE_DEVICES, ask the scheduler for a GPU, or use --backend cpu."
        return GpuReport(False, False, None, "the NVIDIA driver sees no GPU", mend)
    if status:
        problem = f"the NVIDIA driver failed to start (CUDA error {status})"
        return GpuReport(
            _card_on_bus(), False, None, problem, "See whether nvidia-smi works; reboot after an update."
        )
    extra = f"cuda{13 if version >= 13000 else 12}"
    mend = f"Install femgpu with its {extra} extra: pip install '.[{extra}]' in its folder."
    try:
        metadata.version("numba-cuda")
    except metadata.PackageNotFoundError:
        return GpuReport(True, False, None, "numba-cuda is not installed", mend)
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        problem = f"numba-cuda does not work with NumPy {np.__version__}"
        return GpuReport(True, False, None, problem, "Run: pip install 'numpy<2.5'")
    try:
        from femgpu.backends.cuda.device import CudaBackend

        backend = CudaBackend(precision, ordinal)
        _try_kernel(backend)
    except MemoryError:
        return GpuReport(True, False, None, "the GPU's memory is full", "See what holds it with nvidia-smi.")
    except Exception as error:  # a broken toolkit fails in ways of its own
        return GpuReport(True, False, None, f"a test kernel failed ({type(error).__name__}: {error})", mend)
    return backend


def diagnose_gpu() -> GpuReport:
    """Compile and run a small kernel, or say what stands in the way."""
    found = _open_gpu("double", 0)
    return found if isinstance(found, GpuReport) else GpuReport(True, True, found.describe())


def select_backend(name: str = "auto", precision: str = "double", ordinal: int = 0) -> Backend:
    """`auto` takes a GPU if one works. `ordinal` picks among several, wrapping around."""
    for option, value, known in (("back end", name, BACKENDS), ("precision", precision, PRECISIONS)):
        if value not in known:
            raise InputError(f"There is no {option} {value!r}. Use one of: {', '.join(known)}.")
    if name != "cpu":
        found = _open_gpu(precision, ordinal)
        if isinstance(found, Backend):
            return found
        if name == "cuda":
            raise InputError(f"The cuda back end cannot run: {found.problem}. {found.mend}")
        if found.present:
            message = f"There is a GPU, but {found.problem}, so this runs on the CPU. {found.mend}"
            warnings.warn(message, InputWarning, stacklevel=2)
    from femgpu.backends.cpu import CpuBackend

    return CpuBackend(precision)
