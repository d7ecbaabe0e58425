"""Everything that a run writes. Calls on the solver stay on this thread; the disk gets another."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.case import Case
from femgpu.errors import InputWarning
from femgpu.mesh.mesh import Mesh
from femgpu.output import folder as names
from femgpu.output import snapshots, tables
from femgpu.output.background import Background
from femgpu.output.checkpoint import Checkpoint, fingerprint, write_checkpoint
from femgpu.output.files import write_json, writing
from femgpu.output.painter import Painter
from femgpu.output.plotting import write_pngs, write_report
from femgpu.output.result import Result, hold_history
from femgpu.output.vtu import write_vtu
from femgpu.running.clock import Clock
from femgpu.running.pacing import Orders
from femgpu.running.resuming import continue_history
from femgpu.running.summary import outline
from femgpu.solvers.base import Solver

_WALL_COLUMN = 3  # after step, time and dt


def _copied(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A CPU solver may hand out views of arrays that its next step changes."""
    return {name: np.array(values) for name, values in arrays.items()}


class Recorder:
    def __init__(self, folder: Path, case: Case, mesh: Mesh, solver: Solver, clock: Clock) -> None:
        self._folder, self._case, self._mesh, self._solver, self._clock = folder, case, mesh, solver, clock
        self._background = Background()
        self._series = snapshots.Series(folder, mesh)
        self._columns = (*solver.columns[:_WALL_COLUMN], "wall_seconds", *solver.columns[_WALL_COLUMN:])

    def close(self) -> None:
        self._background.close()

    def begin(self, *, overwrite: bool) -> Path | None:
        """Start afresh; return where an earlier run's results went."""
        archive = names.clear(self._folder, overwrite=overwrite)
        tables.start_history(self._folder / names.HISTORY, self._columns)
        snapshots.write_mesh(self._folder, self._mesh)
        return archive

    def resume(self) -> None:
        """Go on from the solver's step, dropping whatever an earlier run recorded after it."""
        with writing(self._folder):
            for name in names.ENDINGS:
                (self._folder / name).unlink(missing_ok=True)
        continue_history(self._folder, self._columns, self._solver.steps)
        if snapshots.frame_paths(self._folder):
            self._series.resume(self._solver.steps, self._solver.fields())
        snapshots.write_mesh(self._folder, self._mesh)

    def add_rows(self, rows: Array, seconds: float) -> None:
        """The rows of a batch that has just taken `seconds`, which its steps share equally."""
        wall = self._clock.accumulated() - seconds * np.arange(len(rows))[::-1] / len(rows)
        kept = rows[:, 0] % self._case.output.history_every == 0
        kept[-1] |= self._solver.status != "running"
        table = np.insert(rows[kept].astype(float), _WALL_COLUMN, wall[kept].round(6), axis=1)
        self._background.submit(tables.append_history, self._folder / names.HISTORY, table)

    def save(self, orders: Orders) -> None:
        if orders.frame or orders.preview:
            fields, about = _copied(self._solver.fields()), outline(self._case, self._solver)
            if orders.frame:
                self._background.submit_large(self._series.add, fields, about)
            if orders.preview:
                self._save_snapshot(fields, about)
        if orders.checkpoint:
            self.save_checkpoint()

    def _save_snapshot(self, fields: dict[str, Array], about: dict[str, Any]) -> None:
        self._background.submit_large(snapshots.write_snapshot, self._folder / names.SNAPSHOT, fields, about)
        self._background.submit(self._series.write_index)

    @cached_property
    def _fingerprint(self) -> dict[str, int]:
        return fingerprint(self._mesh)

    def save_checkpoint(self) -> None:
        self._background.submit_large(
            self._checkpoint, _copied(self._solver.state()), self._clock.accumulated()
        )

    def _checkpoint(self, state: dict[str, Array], wall_seconds: float) -> None:
        tables.sync_history(self._folder / names.HISTORY)
        checkpoint = Checkpoint(
            state, self._case.physics, self._fingerprint, self._case.resolved(), wall_seconds
        )
        write_checkpoint(self._folder / names.CHECKPOINT, checkpoint)

    def finish(self, summary: dict[str, Any], fields: dict[str, Array], painter: Painter) -> Result:
        """The summary goes out before the pictures, in case the job is killed, and again after them."""
        surface, folder = self._solver.surface(), self._folder
        summary["seconds"] = self._clock.seconds()
        self._background.wait()
        write_json(folder / names.SUMMARY, summary)
        self._background.submit(self._write_fields, fields, summary)
        self._save_snapshot(fields, summary)
        if surface:
            self._background.submit(tables.write_surface, folder / names.SURFACE, surface)
        result = Result(folder, summary, self._mesh, fields, surface, hold_history(folder))
        pngs = self._draw(result, painter) if self._case.output.pictures else None
        self._background.wait()
        write_pngs(folder, pngs or {})
        summary["seconds"] = self._clock.seconds()
        if pngs is not None:
            write_report(folder, summary, pngs)
        write_json(folder / names.SUMMARY, summary)
        return result

    def _write_fields(self, fields: dict[str, Array], summary: dict[str, Any]) -> None:
        path, time = self._folder / names.FINAL_FIELDS[self._case.output.format], summary["time"] or 0.0
        if self._case.output.format == "vtu":
            write_vtu(path, self._mesh, fields, main_field=summary["main_field"], time=time)
        else:
            snapshots.write_xdmf(path, self._mesh, fields, names.SNAPSHOT, time)

    def _draw(self, result: Result, painter: Painter) -> dict[str, bytes]:
        try:
            return painter.draw(result.pictures())
        except Exception as error:  # hours of results must not be reported as a failure for want of a picture
            note = f"{self._folder}: the results are saved, but drawing them failed: {error!r}"
            warnings.warn(note, InputWarning, stacklevel=1)
            return {}
