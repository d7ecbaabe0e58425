"""What a benchmark found, as rows of plain values, and its files."""

import csv
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from femgpu.bench.text import Row, Table, device_lines
from femgpu.output.files import write_bytes, write_json

PathLike = str | os.PathLike[str]


@dataclass
class Report:
    """Every row of `results` has a `status`: ok, wrong, skipped or failed. Only an ok one has `seconds`."""

    benchmark: str
    table: Table
    conclusions: dict[str, Table] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    devices: dict[str, Row] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # of the whole benchmark, by phase
    provenance: Row = field(default_factory=dict)

    @property
    def results(self) -> list[Row]:
        return self.table.rows

    @property
    def sound(self) -> bool:
        """Whether nothing was wrong and nothing failed."""
        return all(row["status"] in ("ok", "skipped") for row in self.results)

    def timed(self, **wanted: Any) -> list[Row]:
        """The rows that were timed and have these values."""
        return [
            row
            for row in self.results
            if row["status"] == "ok" and all(row.get(key) == value for key, value in wanted.items())
        ]

    def __str__(self) -> str:
        spent = ", ".join(f"{name} {seconds:.2f}" for name, seconds in self.seconds.items())
        parts: Iterable[list[str]] = (
            [line for name, facts in self.devices.items() for line in device_lines(name, facts)],
            *(part for table in (self.table, *self.conclusions.values()) for part in table.parts()),
            [*self.notes, f"Seconds spent: {spent}."],
        )
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def write_json(self, path: PathLike) -> None:
        tables = {name: table.rows for name, table in ({"results": self.table} | self.conclusions).items()}
        others = {"notes": self.notes, "devices": self.devices, "seconds": self.seconds, **self.provenance}
        write_json(Path(path), {"benchmark": self.benchmark} | tables | others)

    def write_csv(self, path: PathLike) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in self.results for key in row)))
        writer.writeheader()
        writer.writerows(self.results)
        write_bytes(Path(path), text.getvalue().encode())

    def plot(self, path: PathLike) -> None:
        """Draw the results, in the format of the path's suffix: png, svg or pdf."""
        from femgpu.bench.plots import drawn

        write_bytes(Path(path), drawn(self, Path(path).suffix.lower().lstrip(".")))
