"""What each rank runs in these tests: `python rank_program.py JOBS.json`, or `--sabotage WAY ARGUMENTS`."""

import json
import os
import signal
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

import femgpu
from femgpu import cli
from femgpu.parallel import messages, part
from femgpu.parallel.launcher import launched
from femgpu.solvers.marching import Marcher


def with_an_island(mesh, parts, compact):
    """The last rank gets the few nodes nearest the centre, and so no boundary face."""
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    place = (mesh.points - low) / (high - low)
    owners = np.minimum(place[:, 0] * (parts - 1), parts - 2).astype(np.int32)
    owners[np.argsort(np.linalg.norm(place - 0.5, axis=1))[:3]] = parts - 1
    assert not any((owners[faces] == parts - 1).any() for faces in mesh.faces.values())
    return owners


def run_job(job):
    with ExitStack() as stack:
        if job.pop("island", False):
            stack.enter_context(patch.object(part, "partition", with_an_island))
        if direct := job.pop("pretend_gpu", None):
            from pretend_gpu import pretending

            stack.enter_context(pretending(direct == "direct"))
        result = femgpu.run(**job)
    assert bool(result.fields) == (launched().rank == 0)
    assert result.summary["ranks"] == launched().size
    assert len(result.history["step"]) == result.summary["steps"]


def sabotage(way):
    """Make the last rank alone go wrong, in its third batch of steps or its tenth message."""
    owner, name, turn = (messages.Exchange, "start", 10) if way == "in-message" else (Marcher, "advance", 3)
    original, calls = getattr(owner, name), []

    def faulty(*arguments):
        calls.append(None)
        if len(calls) == turn and way == "signal":
            os.kill(os.getpid(), signal.SIGTERM)
        elif len(calls) == turn:
            raise MemoryError("One rank ran short.")
        return original(*arguments)

    if launched().rank == launched().size - 1:
        setattr(owner, name, faulty)


if __name__ == "__main__":
    if sys.argv[1] == "--sabotage":
        sabotage(sys.argv[2])
        del sys.argv[1:3]
        cli.main()
    warnings.simplefilter("ignore", femgpu.RunWarning)
    for each in json.loads(Path(sys.argv[1]).read_text()):
        run_job(each)
