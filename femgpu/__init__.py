"""Compressible flow, solid dynamics and heat conduction on unstructured meshes, on GPUs and CPU threads."""

from importlib import import_module
from typing import Any

# Each public name and its module. They load on first use, so that `femgpu --help` needs no Numba.
_EXPORTS = {
    "InputError": "errors",
    "InputWarning": "errors",
    "OutputError": "errors",
    "RunWarning": "errors",
    "Mesh": "mesh",
    "read_mesh": "mesh",
    "make_mesh": "mesh",
    "write_mesh": "mesh",
    "load_case": "case",
    "starter_case": "case.starter",
    "diagnose": "running.diagnosis",
    "run": "running.driver",
    "sweep": "running.sweeping",
    "Polar": "output.polar",
    "Interrupted": "running.signals",
    "Result": "output.result",
    "read_result": "output.result",
    "plot": "output.plotting",
    "Assembler": "assembly.assembler",
    "PerEntity": "assembly.inputs",
    "Domain": "assembly",
    "Loop": "assembly",
    "Finish": "assembly",
    "select_backend": "backends",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("bench", "pointwise", "topology"):
        return import_module(f"{__name__}.{name}")
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
