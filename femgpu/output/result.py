"""What a run gave, as arrays and plots."""

import io
import json
import os
import signal
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from femgpu.arrays import Array
from femgpu.case import Case, load_case
from femgpu.errors import InputError
from femgpu.mesh.mesh import Mesh
from femgpu.output import charts, hdf5
from femgpu.output.folder import HISTORY, SNAPSHOT, SUMMARY, SURFACE
from femgpu.output.pictures import Picture
from femgpu.output.report import headline, report_body
from femgpu.output.snapshots import read_stored_mesh
from femgpu.output.tables import read_history, read_surface
from femgpu.output.views import Scene, View, flow_walls, immersed_walls

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST_HISTORY_HELD = 64 << 20  # bytes
_ROWS_DRAWN = 10000


def moment(about: dict[str, Any]) -> str:
    return f"step {about['steps']}" if about["steady"] else f"t = {about['time'] or 0:.6g}"


def hold_history(folder: Path) -> bytes | Path:
    """A copy, which a later run in the folder cannot change; only a very long history stays on disk."""
    path = folder / HISTORY
    return path.read_bytes() if path.stat().st_size <= _LARGEST_HISTORY_HELD else path


def _figure(picture: Picture | None, lack: str) -> "Figure":
    from femgpu.output.figures import figure

    if picture is None:
        raise InputError(f"nothing to plot: this run has no {lack}.")
    return figure(picture)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's summary, mesh and final fields. Nodal arrays are in the order of `mesh.points`."""

    folder: Path
    summary: dict[str, Any]  # as in summary.json
    mesh: Mesh
    fields: dict[str, Array]  # (nodes,) or (nodes, components); after a divergence, the last good ones
    surface: dict[str, Array]  # the columns of surface.csv, if there is one
    _history: bytes | Path

    @property
    def status(self) -> str:
        """finished, converged, not-converged, diverged or interrupted; running if it has not ended."""
        return str(self.summary["status"])

    @property
    def message(self) -> str:
        """How the run ended, in a sentence."""
        return headline(self.summary)

    @property
    def exit_code(self) -> int:
        if self.status == "interrupted":
            return 128 + signal.Signals[self.summary["signal"]]
        return 0 if self.status in ("finished", "converged") else 3

    @cached_property
    def case(self) -> Case:
        return load_case(self.summary["case"])

    @cached_property
    def main_field(self) -> str:
        """What a picture shows by default. A body in 3-D is seen by its walls, where the gas may be still."""
        on_walls = self.mesh.dimension == 3 and immersed_walls(self.case, self.mesh)
        return "pressure" if on_walls else str(self.summary["main_field"])

    @cached_property
    def history(self) -> dict[str, Array]:
        """The columns of history.csv."""
        with self._open_history() as file:
            return read_history(file)

    @cached_property
    def _sampled_history(self) -> dict[str, Array]:
        with self._open_history() as file:
            return read_history(file, about_rows=_ROWS_DRAWN)

    def _open_history(self) -> BinaryIO:
        return io.BytesIO(self._history) if isinstance(self._history, bytes) else self._history.open("rb")

    def field_picture(self, view: View) -> Picture:
        scene = Scene(self.case, self.mesh, view, view.field or self.main_field, lambda: [self.fields])
        return scene.picture(self.fields, moment(self.summary))

    def _pressure_chart(self) -> Picture | None:
        return charts.pressure_chart(self.surface, self.mesh, flow_walls(self.case, self.mesh))

    def pictures(self) -> dict[str, Picture]:
        """The pictures that a run leaves, by name."""
        every = {
            "field": self.field_picture(View()),
            "cp": self._pressure_chart(),
            "load": charts.load_chart(self._sampled_history),
            "history": charts.history_chart(self._sampled_history, steady=self.summary["steady"]),
        }
        return {name: picture for name, picture in every.items() if picture}

    def plot(self, field: str | None = None, **view: Any) -> "Figure":
        """A field, by default the main one. Keywords: slice, boundary, angles, window, limits."""
        return _figure(self.field_picture(View(field, **view)), "fields")

    def plot_history(self, *columns: str) -> "Figure":
        chart = charts.history_chart(self._sampled_history, steady=self.summary["steady"], names=columns)
        return _figure(chart, "history")

    def plot_cp(self) -> "Figure":
        return _figure(self._pressure_chart(), "wall pressure coefficient")

    def plot_load(self) -> "Figure":
        return _figure(charts.load_chart(self._sampled_history), "reaction to set against a displacement")

    def __repr__(self) -> str:
        return f"<Result in {self.folder}: {self.message}>"

    def _repr_html_(self) -> str:
        return report_body(self.summary, {})


def read_result(folder: str | os.PathLike[str]) -> Result:
    """The result in an output folder. For a run that is going on, or was killed, its latest fields."""
    path = Path(folder)
    if not (path / SNAPSHOT).is_file():
        raise InputError(
            f"{path}: no results here. Give a run's output folder, once it has taken some steps."
        )
    try:
        fields, summary = hdf5.decode(path / SNAPSHOT)
        if (path / SUMMARY).exists():
            summary |= json.loads((path / SUMMARY).read_bytes())
        surface = read_surface(path / SURFACE) if (path / SURFACE).exists() else {}
        return Result(path, summary, read_stored_mesh(path), fields, surface, hold_history(path))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path}: the results are incomplete or damaged ({error}). Run the case again."
        ) from None
