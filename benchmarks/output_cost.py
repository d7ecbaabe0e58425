"""What the default output, checkpoint, pictures and report cost a one-minute run. Exits 1 above 5%.

    python benchmarks/output_cost.py [--side 40] [--seconds 60] [--backend auto]

The run is second-order flow in a box of side^3 nodes. Its cost is the summary's `write` time, which is all
the wall time that the solver spends waiting on output, over its `total`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from femgpu.mesh import generate, write_mesh

CASE = """mesh = "box.xdmf"
[flow]
mach = 0.5
[flow.initial]
density = "1.2 + 0.2 * sin(9 * x) * cos(7 * y + 5 * z)"
[boundary."*"]
type = "far-field"
[run]
steps = 1e9
[probes]
middle = [0.5, 0.5, 0.5]
"""
OUT_OF_TIME = 142
MOST = 0.05


def run(folder: Path, backend: str, seconds: float) -> dict:
    flags = ["--backend", backend, "--overwrite", "--set", f"run.wall_time={seconds}"]
    done = subprocess.run(
        [sys.executable, "-m", "femgpu", "run", folder / "box.toml", *flags], capture_output=True
    )
    if done.returncode != OUT_OF_TIME:
        sys.exit(done.stderr.decode())
    return json.loads((folder / "box.out/summary.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_mesh(generate((options.side - 1,) * 3), folder / "box.xdmf")
        (folder / "box.toml").write_text(CASE)
        run(folder, options.backend, 1e-3)  # fills the compile cache
        summary = run(folder, options.backend, options.seconds)
        size = sum(path.stat().st_size for path in (folder / "box.out").iterdir())
    seconds = summary["seconds"]
    share = seconds["write"] / seconds["total"]
    print(f"{summary['mesh']['nodes']:,} nodes on {summary['backend']}, {summary['steps']:,} steps")
    print(f"{size / 1e6:.0f} MB took {seconds['write']:.2f} s of {seconds['total']:.1f} s: {share:.1%}")
    sys.exit(share > MOST)


if __name__ == "__main__":
    main()
