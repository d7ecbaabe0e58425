"""Foreseeing a shortage of host memory. Linux grants any allocation, and kills the process later."""

import resource
from collections.abc import Iterator
from pathlib import Path

from femgpu.mesh.mesh import Mesh

# Below the peak of every solver, leaving out what a GPU would hold, so that no run that would fit is refused.
_BYTES_A_NODE = 300
_BYTES_A_CORNER = 18


def _sizes(path: Path) -> dict[str, int]:
    """In bytes, the "Name: 12 kB" lines of a file in /proc."""
    rows = (line.split() for line in path.read_text(errors="replace").splitlines())
    return {row[0].rstrip(":"): 1024 * int(row[1]) for row in rows if row[2:] == ["kB"]}


def _group_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control groups and their parents, as Slurm and Docker set them."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            file = Path(controllers, level, "memory.limit_in_bytes" if controllers else "memory.max")
            try:
                yield int((root / "sys/fs/cgroup" / file).read_text())
            except (OSError, ValueError):
                continue  # this level sets none


def host_bytes_allowed(root: Path = Path("/")) -> int | None:
    """How large this process can grow, or None where the system does not say."""
    limits = list(_group_limits(root))
    if (root / "proc/meminfo").exists():
        system, own = _sizes(root / "proc/meminfo"), _sizes(root / "proc/self/status")
        if "MemAvailable" in system:
            limits.append(system["MemAvailable"] + system.get("SwapFree", 0) + own.get("VmRSS", 0))
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    return min(limits, default=None)


def check_host_memory(mesh: Mesh) -> None:
    """Raise MemoryError, naming the need, if a run on this mesh cannot fit."""
    need = _BYTES_A_NODE * len(mesh.points) + _BYTES_A_CORNER * sum(
        cells.size for cells in mesh.cells.values()
    )
    allowed = host_bytes_allowed()
    if allowed is not None and need > allowed:
        raise MemoryError(
            f"A run on {len(mesh.points):,} nodes needs at least {need / 1e9:.3g} GB of host memory, and "
            f"{allowed / 1e9:.3g} GB is available. Ask for more (--mem under Slurm), or use a coarser mesh."
        )
