"""What a sweep gave: the coefficients of all walls together, as a table and a plot."""

import csv
import io
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from femgpu.arrays import Array
from femgpu.output.files import write_bytes, writing
from femgpu.output.folder import EARLIER
from femgpu.output.pictures import Chart, Panel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE, PICTURE = "polar.csv", "polar.png"
COLUMNS = ("mach", "angle_of_attack", "cl", "cd", "cm", "steps", "status", "folder")


@dataclass(frozen=True, eq=False)
class Polar:
    """`rows` has a dict for each point, with the keys of polar.csv. `femgpu.read_result` opens its folder."""

    folder: Path
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def table(self) -> dict[str, Array]:
        return {name: np.array([row[name] for row in self.rows]) for name in COLUMNS}

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] != "converged"]

    def chart(self) -> Chart:
        """Against the angle, with a curve for each Mach number; or against the Mach number, for one angle.

        A point that has not converged leaves a gap.
        """
        table = self.table
        for name in ("cl", "cd", "cm"):
            table[name] = np.where(table["status"] == "converged", table[name], np.nan)
        along, across = "angle_of_attack", "mach"
        if len(set(table[along])) == 1:
            along, across = across, along
        order = np.argsort(table[along], kind="stable")
        curves = {f"{across} {x:g}": order[table[across][order] == x] for x in np.unique(table[across])}
        panels = [
            Panel(
                x, y, {name: (table[x][rows], table[y][rows]) for name, rows in curves.items()}, marked=True
            )
            for x, y in ((along, "cl"), (along, "cd"), (along, "cm"), ("cd", "cl"))
        ]
        return Chart("Polar", panels)

    def plot(self) -> "Figure":
        from femgpu.output.figures import figure

        return figure(self.chart())

    def clear(self, *, keep: bool) -> None:
        """Take an earlier sweep's table and plot out of the way; to `keep` it, number the table."""
        path = self.folder / TABLE
        with writing(self.folder):
            if keep and path.exists():
                (self.folder / EARLIER).mkdir(exist_ok=True)
                names = (self.folder / EARLIER / f"polar-{n}.csv" for n in count(1))
                path.rename(next(name for name in names if not name.exists()))
            for name in (TABLE, PICTURE):
                (self.folder / name).unlink(missing_ok=True)

    def write_table(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows)
        write_bytes(self.folder / TABLE, text.getvalue().encode())
