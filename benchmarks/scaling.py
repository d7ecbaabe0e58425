"""How a run scales over MPI ranks of one thread each, and what that projects for many GPUs.

    python benchmarks/scaling.py [--side 100] [--ranks 1 4 8] [--gpu-ns NS] [--launcher "mpiexec FLAGS"]

The run is second-order explicit flow on an irregular box of (side + 1)^3 nodes in tetrahedra. A step's time
is the median in its history. Exits 1 if 8 ranks are under 6 times as fast as one, or if a rank that does not
read needs more memory on more ranks. With `--backend cuda` the ranks take the host's GPUs in turn, and
nothing is judged.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

import femgpu
from femgpu.backends.cuda import gpu_target
from femgpu.mesh import Mesh, generate
from femgpu.parallel.launcher import launched
from femgpu.topology import renumber
from femgpu.topology.partition import Cutter, Piece, partition

CASE = {
    "flow": {"mach": 0.5, "initial": {"density": "1.2 + 0.2 * sin(9 * x) * cos(7 * y + 5 * z)"}},
    "boundary": {"*": {"type": "far-field"}},
    "output": {"pictures": False, "format": "xdmf"},
}
LEAST_SPEEDUP_ON_8 = 6
PROJECTED_GPUS = (8, 64)
MESH_GROWTHS = (1, 8, 40)  # the last takes the default mesh to the most cells that can be read


def box(side: int) -> Mesh:
    return generate((side,) * 3, irregular=True)


def work(options: argparse.Namespace) -> None:
    """One rank's share of a run."""
    mesh = None if launched().rank else box(options.side)
    case = CASE | {"run": {"steps": options.steps}}
    threads = 1 if options.backend == "cpu" else None
    femgpu.run(
        case,
        mesh=mesh,
        threads=threads,
        backend=options.backend,
        strategy=options.strategy,
        output=options.worker,
    )


def measure(options: argparse.Namespace, ranks: int, side: int) -> dict:
    steps = options.steps * ranks if options.backend == "cpu" else 100 * options.steps
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--side", side, "--steps", steps, "--backend", options.backend, "--worker", folder]
        flags += ["--strategy", options.strategy]
        command = [*shlex.split(options.launcher), "-n", ranks, sys.executable, __file__, *flags]
        subprocess.run([str(each) for each in command], check=True, stdin=subprocess.DEVNULL)
        summary = json.loads(Path(folder, "summary.json").read_text())
        wall = np.genfromtxt(Path(folder, "history.csv"), delimiter=",", names=True)["wall_seconds"]
    return summary | {"step_seconds": float(np.median(np.diff(wall)))}


def show(runs: list[dict]) -> None:
    first = runs[0]
    print(f"{first['mesh']['nodes']:,} nodes, {first['backend']}, {first['device']['name']}")
    print("ranks  ms a step  speed-up  mean ms  ns a node  seconds in all  state")
    for run in runs:
        step, mean = run["step_seconds"], run["seconds"]["solve"] / run["steps"]
        print(
            f"{run['ranks']:5} {1e3 * step:10.3f} {first['step_seconds'] / step:9.2f} {1e3 * mean:8.3f} "
            f"{1e9 * step / run['mesh']['nodes']:10.2f} {run['seconds']['total']:15.1f}  "
            f"{run['state_sha256'][:8]} at step {run['steps']}"
        )
    print("\nranks  rank      nodes  halo nodes  neighbours  waiting s  peak MB")
    for run in runs:
        for rank, each in enumerate(run.get("by_rank", [])):
            print(
                f"{run['ranks']:5} {rank:5} {each['nodes']:10,} {each['halo_nodes']:11,} "
                f"{each['neighbours']:11} {each['waiting_seconds']:10.2f} "
                f"{each['peak_host_bytes'] / 1e6:8.0f}"
            )


def sizes(piece: Piece) -> tuple[int, int, int]:
    """Its own nodes, its halo, and the nodes whose work waits for the halo."""
    cells = piece.mesh.cells["tetra"]
    return piece.owned, len(piece.halo_owners), piece.owned - cells[(cells >= piece.owned).any(axis=1)].min()


def halos(side: int) -> dict[int, list[int]]:
    """The largest `sizes` of any part, for each projected number of GPUs."""
    mesh, found = renumber(box(side)).mesh, {}
    for parts in PROJECTED_GPUS:
        cutter = Cutter(mesh, partition(mesh, parts), parts, gpu_target(np.dtype(float)).tile_nodes)
        found[parts] = np.max([sizes(cutter.piece(part)) for part in range(parts)], axis=0).tolist()
    return found


def project(options: argparse.Namespace, run: dict) -> None:
    """A step costs its kernels, a latency for each message, and the halo's bytes, less what overlaps."""
    rank, nodes = run["by_rank"][-1], run["mesh"]["nodes"]
    # The look at the first state adds less than one step's worth.
    messages = (rank["halo_exchanges"] + rank["reductions"]) // run["steps"]
    node_bytes = rank["bytes_sent"] / rank["sent_nodes"] / (run["steps"] + 1 / 3)
    print(
        f"\nPROJECTION, not a measurement. Measured: halos of this mesh, {messages} messages a step, "
        f"{node_bytes:.0f} bytes a halo node a step.\nGiven: {options.gpu_ns:g} ns a node a step in kernels. "
        f"Assumed: {options.latency_us:g} us a message, {options.gb_per_second:g} GB/s."
    )
    print("GPUs   mesh nodes  nodes a GPU  largest halo  ms a step  speed-up  with no overlap")
    for parts, (owned, halo, outer) in halos(options.side).items():
        for growth in MESH_GROWTHS:
            # A halo is a surface, so it grows as the nodes to the power of two thirds.
            share, surface = owned * growth, halo * growth ** (2 / 3)
            travel = 1e3 * options.latency_us * messages + surface * node_bytes / options.gb_per_second
            kernels, alone = options.gpu_ns * share, options.gpu_ns * nodes * growth
            step = max(kernels, options.gpu_ns * outer * growth ** (2 / 3) + travel)
            print(
                f"{parts:4} {nodes * growth:12,} {share:12,} {surface:13,.0f} {step / 1e6:10.2f} "
                f"{alone / step:9.1f} {alone / (kernels + travel):16.1f}"
            )


def faults(runs: list[dict]) -> list[str]:
    found, times = [], {run["ranks"]: run["step_seconds"] for run in runs}
    if {1, 8} <= set(times) and times[1] / times[8] < LEAST_SPEEDUP_ON_8:
        found.append(f"8 ranks are only {times[1] / times[8]:.2f} times as fast as one")
    peaks = [max(each["peak_host_bytes"] for each in run["by_rank"][1:]) for run in runs if run["ranks"] > 1]
    if any(later >= earlier for earlier, later in pairwise(peaks)):
        found.append("the memory of a rank that does not read does not fall with its share")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--side", type=int, default=100)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 4, 8])
    parser.add_argument("--steps", type=int, default=6, help="on one CPU rank; more ranks and GPUs take more")
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--launcher", default="mpiexec")
    parser.add_argument("--gpu-ns", type=float, help="a GPU's time a node a step; --backend cuda measures it")
    parser.add_argument("--latency-us", type=float, default=50, help="for a message, with its copies")
    parser.add_argument("--gb-per-second", type=float, default=8, help="from one GPU's memory to another's")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        work(options)
        return
    measure(options, 2, side=4)  # compiles, which would count in a rank's peak memory
    runs = [measure(options, ranks, options.side) for ranks in sorted(options.ranks)]
    show(runs)
    if options.backend == "cuda" and runs[0]["ranks"] == 1:
        options.gpu_ns = options.gpu_ns or 1e9 * runs[0]["step_seconds"] / runs[0]["mesh"]["nodes"]
    if options.gpu_ns and runs[-1]["ranks"] > 1:
        project(options, runs[-1])
    if options.backend == "cpu" and (found := faults(runs)):
        sys.exit("; ".join(found))


if __name__ == "__main__":
    main()
