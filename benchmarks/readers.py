"""Time femgpu's readers against meshio's on a million tets, and on a tenth as many.

    python benchmarks/readers.py [--side 55] [--repeats 3]

Times are the least CPU seconds on one thread, after compilation. "read" gives what meshio gives; "checked"
adds the checking pass, which meshio has not. Memory is the peak that tracemalloc sees.
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import meshio

from femgpu import threads
from femgpu.mesh import generate, read_mesh, write_mesh
from femgpu.mesh.formats.foreign import silenced
from femgpu.mesh.reading import read_draft

# The name, the options of write_mesh, meshio's reader, and how many times faster ours must be.
FORMATS = [
    ("text-2.2.msh", {"version": "2.2"}, meshio.gmsh.read, 2),
    ("binary-2.2.msh", {"version": "2.2", "binary": True}, meshio.gmsh.read, 2),
    ("text-4.1.msh", {}, meshio.gmsh.read, 1),
    ("binary-4.1.msh", {"binary": True}, meshio.gmsh.read, 1),
    ("box.su2", {}, meshio.su2.read, 2),
    ("box.inp", {}, meshio.abaqus.read, 2),
]
MOST_GROWTH = 12  # for ten times the cells


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        with silenced():
            work()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(side: int, repeats: int) -> int:
    large, small = (generate((side, side, count), irregular=True) for count in (side, round(side / 10)))
    growth = len(large.cells["tetra"]) / len(small.cells["tetra"])
    print(f"{len(large.cells['tetra']):,} tets; growth is of the checked read, scaled to ten times the cells")
    print(
        f"{'':16}{'meshio':>9}{'read':>9}{'faster':>9}{'checked':>9}{'faster':>9}{'time x':>9}{'memory x':>9}"
    )
    missed = 0
    for name, options, theirs, wanted in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            big, little = Path(folder, name), Path(folder, f"small-{name}")
            write_mesh(large, big, **options)
            write_mesh(small, little, **options)
            read_mesh(little)
            peer, read, checked = (
                seconds(partial(each, big), repeats) for each in (theirs, read_draft, read_mesh)
            )
            slower = 10 / growth * checked / seconds(partial(read_mesh, little), repeats)
            larger = (
                10 / growth * peak_bytes(partial(read_mesh, big)) / peak_bytes(partial(read_mesh, little))
            )
        met = peer / read >= wanted and max(slower, larger) <= MOST_GROWTH
        missed += not met
        print(
            f"{name:16}{peer:9.3f}{read:9.3f}{peer / read:9.1f}{checked:9.3f}{peer / checked:9.1f}"
            f"{slower:9.1f}{larger:9.1f}{'' if met else '  missed'}",
            flush=True,
        )
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--side", type=int, default=55, help="cubes along each axis, of six tets each")
    parser.add_argument("--repeats", type=int, default=3)
    with threads.limited(1):
        raise SystemExit(main(**vars(parser.parse_args())))
