"""What summary.json holds."""

import signal
from dataclasses import asdict
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.backends import Backend
from femgpu.case import Case
from femgpu.mesh.mesh import Mesh
from femgpu.output.files import plain
from femgpu.output.folder import FINAL_FIELDS
from femgpu.output.provenance import provenance
from femgpu.running.pacing import WALL_TIME
from femgpu.solvers.base import Solver


def outline(case: Case, solver: Solver) -> dict[str, Any]:
    """The part that is known at every step, and that is stored with each snapshot of the fields."""
    return {
        "status": "running",
        "steps": int(solver.steps),
        "time": float(solver.time),
        "steady": case.run.steady,
        "physics": case.physics,
        "main_field": solver.main_field,
        "case_file": case.path and str(case.path.absolute()),
        "case": case.resolved(),
    }


def _ending(case: Case, solver: Solver, interruption: signal.Signals | None) -> dict[str, Any]:
    if interruption:
        cause = "the wall-time limit was reached" if interruption == WALL_TIME else f"got {interruption.name}"
        reason = f"{cause}. The checkpoint is saved; go on with --restart"
        return {"status": "interrupted", "reason": reason, "signal": interruption.name}
    if solver.status == "diverged":
        failure = solver.failure()
        place = ", ".join(f"{each:.6g}" for each in failure.place)
        mend = failure.mend[:1].upper() + failure.mend[1:].rstrip(".")
        reason = (
            f"{failure.quantity} at {failure.entity} {failure.number} ({place}). {mend}. "
            f"The last good state is in {FINAL_FIELDS[case.output.format]}"
        )
        return {"status": "diverged", "reason": reason, "failure": asdict(failure)}
    return {"status": solver.status, "reason": solver.reason}


def _range(values: Array) -> list[Any]:
    """The least and the greatest of each column. NumPy is several times faster on a column at a time."""
    if values.ndim == 1:
        return [values.min(), values.max()]
    return [[bound(column) for column in values.T] for bound in (np.min, np.max)]


def summarise(
    case: Case,
    mesh: Mesh,
    backend: Backend,
    solver: Solver,
    fields: dict[str, Array],
    interruption: signal.Signals | None,
) -> dict[str, Any]:
    """All of the summary but `seconds`."""
    places = mesh.points + fields["displacement"] if "displacement" in fields else mesh.points
    known = outline(case, solver)
    del known["status"]
    resolved = known.pop("case")
    return plain(
        {
            **_ending(case, solver, interruption),
            **known,
            "backend": backend.name,
            "strategy": solver.strategy,
            "precision": backend.precision,
            "ranks": 1,
            "seconds": {},
            "state_sha256": solver.state_sha256(),
            "bounds": _range(places),
            "fields": {
                name: dict(zip(("min", "max"), _range(each), strict=True)) for name, each in fields.items()
            },
            "boundaries": {},
            "probes": {},
            **solver.report(),
            "mesh": {
                "nodes": len(mesh.points),
                "cells": {kind: len(each) for kind, each in mesh.cells.items()},
            },
            "device": backend.describe(),
            "device_bytes": backend.bytes_in_use,
            **provenance(),
            "case": resolved,
        }
    )
