"""What this machine offers a run, and what is missing."""

import importlib.metadata
import os
import shutil

from femgpu import cache
from femgpu.backends import diagnose_gpu
from femgpu.output.provenance import provenance


def _packages(names: tuple[str, ...], extra: str) -> str:
    found = {}
    for name in names:
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            return f"{name} is not installed. To get it, install femgpu with its {extra} extra"
    return ", ".join(f"{name} {version}" for name, version in found.items())


def _gpu() -> dict[str, str]:
    report = diagnose_gpu()
    if report.usable:
        facts = ", ".join(f"{key} {value}" for key, value in (report.device or {}).items())
        return {"GPU": f"usable, and the default: {facts}"}
    state = "present but unusable" if report.present else "none"
    return {"GPU": f"{state}, so runs use CPU threads: {report.problem}. {report.mend}"}


def _cache() -> str:
    folder = cache.folder().absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return str(folder)
    return f"{folder} cannot be written, so every run compiles. Set FEMGPU_CACHE to a folder that can"


def diagnose() -> dict[str, str]:
    """Findings by subject, as `femgpu doctor` prints them."""
    record = provenance()
    host, versions = record["host"], record["versions"]
    launcher = shutil.which("mpiexec") or shutil.which("srun") or "no mpiexec or srun on the PATH"
    return {
        "femgpu": f"{versions['femgpu']}, on Python {versions['python']}, {host['system']}",
        "Packages": _packages(("numba", "numpy"), "default"),
        "CPU": f"{host['processor']}; {record['threads']} threads by default",
        **_gpu(),
        "CUDA packages": _packages(("numba-cuda", "cuda-bindings"), "cuda12 or cuda13"),
        "MPI": f"{_packages(('mpi4py', 'pymetis'), 'mpi')}; {launcher}",
        "Exodus files": _packages(("netCDF4",), "formats"),
        "Compile cache": _cache(),
    }
