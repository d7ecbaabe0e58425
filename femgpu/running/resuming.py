"""Picking up an earlier run."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from femgpu.case import Case
from femgpu.errors import InputWarning
from femgpu.mesh.mesh import Mesh
from femgpu.output import tables
from femgpu.output.checkpoint import Checkpoint, check_match, read_checkpoint
from femgpu.output.files import writing
from femgpu.output.folder import CHECKPOINT, HISTORY, OLDER_HISTORY
from femgpu.output.report import flattened
from femgpu.solvers.base import Solver

# Changing these is what a restart is for.
_EXPECTED_CHANGES = (
    "mesh",
    "output.",
    "run.end_time",
    "run.steps",
    "run.max_steps",
    "run.wall_time",
    "run.tol",
)


def _note(text: str) -> None:
    warnings.warn(text, InputWarning, stacklevel=2)


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    old, new = dict(flattened(before)), dict(flattened(after))
    for key in old | new:
        if old.get(key) != new.get(key) and not key.startswith(_EXPECTED_CHANGES):
            yield f"{key} was {old.get(key, 'unset')} and is {new.get(key, 'unset')}"


def find_checkpoint(folder: Path, case: Case, mesh: Mesh) -> Checkpoint | None:
    """The checkpoint to go on from. A job killed before its first one starts again, so None is no error."""
    path = folder / CHECKPOINT
    if not path.exists():
        _note(f"{path}: there is no checkpoint, so the run starts from the beginning")
        return None
    checkpoint = read_checkpoint(path)
    check_match(path, checkpoint, case.physics, mesh)
    if changes := list(_changes(checkpoint.case, case.resolved())):
        _note(f"{case.label()}: the case has changed since the checkpoint: {'; '.join(changes)}")
    return checkpoint


def check_not_past_the_end(folder: Path, case: Case, solver: Solver) -> None:
    """A run cannot go backwards, and its later state must not pass for the one that was asked for."""
    for key, end, reached in (
        ("steps", case.run.steps, solver.steps),
        ("end_time", case.run.end_time, solver.time),
    ):
        if end and reached > end:
            raise case.error(
                f"run.{key} is {end:.10g}, but {folder / CHECKPOINT} has already reached {reached:.10g}. "
                "Raise it, or leave out --restart to begin again."
            )


def continue_history(folder: Path, columns: Sequence[str], step: int) -> None:
    """Leave the history ready for the step after `step`."""
    path = folder / HISTORY
    if path.exists():
        if tables.rewind_history(path, columns, step):
            return
        with writing(path):
            older = path.replace(folder / OLDER_HISTORY.format(step))
        _note(f"{path}: the columns have changed, so the rows so far are now in {older.name}")
    else:
        _note(f"{path}: the history is missing, so a new one begins after step {step}")
    tables.start_history(path, columns)
