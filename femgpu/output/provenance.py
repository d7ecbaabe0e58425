"""What ran, where and when: the record that goes with every result and timing."""

import importlib.metadata
import os
import platform
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from femgpu import threads

_LIBRARIES = ("numpy", "numba", "llvmlite", "numba_cuda", "scipy", "h5py", "mpi4py")
_SLURM = ("JOB_ID", "JOB_NAME", "JOB_PARTITION", "JOB_NODELIST", "ARRAY_TASK_ID", "RESTART_COUNT")


def version() -> str:
    return importlib.metadata.version("femgpu")


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    if listing.exists():
        with listing.open() as lines:
            for line in lines:
                if line.startswith("model name"):
                    return line.partition(":")[2].strip()
    return platform.machine()


def provenance() -> dict[str, Any]:
    """The date, the versions of the libraries in use, the host, the threads, and the Slurm job or None."""
    used = {
        name: getattr(sys.modules[name], "__version__", None) for name in _LIBRARIES if name in sys.modules
    }
    job = {key.lower(): os.environ[f"SLURM_{key}"] for key in _SLURM if f"SLURM_{key}" in os.environ}
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"femgpu": version(), "python": platform.python_version(), **used},
        "host": {
            "name": platform.node(),
            "system": f"{platform.system()} {platform.release()}",
            "processor": _processor(),
            "cores": threads.available(),
        },
        "threads": threads.count(),
        "slurm": job or None,
    }
