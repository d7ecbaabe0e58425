"""Back ends: where arrays live and kernels run."""

from femgpu.backends.base import PRECISIONS, Backend, Program
from femgpu.backends.choice import BACKENDS, GpuReport, diagnose_gpu, select_backend

__all__ = ["BACKENDS", "PRECISIONS", "Backend", "GpuReport", "Program", "diagnose_gpu", "select_backend"]
