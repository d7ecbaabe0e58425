"""CSV files of named columns: the history and the surface."""

import bisect
import csv
import io
import mmap
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic_core import to_json

from femgpu.arrays import Array
from femgpu.output.files import write_bytes, writing

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_RISKY_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def _cell(text: str) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(["'" + text if text.startswith(_RISKY_STARTS) else text])
    return line.getvalue().removesuffix("\r\n").encode(errors="replace")


def _header(names: Iterable[str]) -> bytes:
    return b",".join(map(_cell, names)) + b"\n"


def _number_lines(columns: Sequence[Array]) -> bytes:
    """A JSON encoder gives the shortest digits that read back exactly, several times faster than `repr`."""
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return to_json(rows, inf_nan_mode="constants")[2:-2].replace(b"],[", b"\n") + b"\n" if rows else b""


def write_surface(path: Path, columns: Mapping[str, Array]) -> None:
    """The first column holds names, and the others numbers."""
    names, *numbers = columns.values()
    cells = {name: _cell(str(name)) + b"," for name in set(names)}
    lines = _number_lines(numbers).splitlines(keepends=True)
    body = b"".join(cells[name] + line for name, line in zip(names, lines, strict=True))
    write_bytes(path, _header(columns) + body)


def read_surface(path: Path) -> dict[str, Array]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        (first, names), *others = ((column[0], column[1:]) for column in zip(*csv.reader(file), strict=True))
    numbers = {name: np.array(values, float) for name, values in others}
    return {first: np.array([name.removeprefix("'") for name in names]), **numbers}


def start_history(path: Path, columns: Sequence[str]) -> None:
    write_bytes(path, _header(columns))


def append_history(path: Path, rows: Array) -> None:
    """The first column is the step, which is written as an integer."""
    with writing(path), path.open("ab") as file:
        file.write(_number_lines([rows[:, 0].astype(np.int64), *rows.T[1:]]))


def sync_history(path: Path) -> None:
    with writing(path), path.open("ab") as file:
        os.fsync(file.fileno())


def _read_header(file: BinaryIO) -> list[str]:
    names = next(csv.reader(line.decode("utf-8-sig") for line in file), [])
    return [name.removeprefix("'") for name in names]


def rewind_history(path: Path, columns: Sequence[str], step: int) -> bool:
    """Drop the rows after `step`, and any half-written one. False if the file has other columns."""
    with writing(path), path.open("r+b") as file:
        try:
            if _read_header(file) != list(columns):
                return False
            start = file.tell()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:

                def step_at(offset: int) -> float:
                    line = text.rfind(b"\n", 0, offset) + 1
                    return float(text[line : text.find(b",", line)])

                end = bisect.bisect(range(text.rfind(b"\n") + 1), float(step), lo=start, key=step_at)
        except (ValueError, csv.Error):
            return False
        file.truncate(end)
    return True


def read_history(file: BinaryIO, *, about_rows: int | None = None) -> dict[str, Array]:
    """Columns by name. `about_rows` samples a long file evenly, in a time that its length does not affect."""
    names = _read_header(file)
    start, first = file.tell(), file.readline()
    end = file.seek(0, os.SEEK_END)
    file.seek(start)
    if about_rows is None or end - start <= 2 * about_rows * len(first):
        lines = file.readlines()
    else:
        lines = [first]
        tail = max(start, end - 64 * len(names))
        for offset in np.linspace(start, tail, about_rows).astype(int).tolist():
            file.seek(offset)
            file.readline()
            lines.append(file.readline())
        lines += file.readlines()
    # A run that is going on may have written half of its last line.
    lines = [line for line in lines if line.endswith(b"\n") and line.strip()]
    table = np.loadtxt(lines, delimiter=",", ndmin=2) if lines else np.empty((0, len(names)))
    columns = dict(zip(names, table.T, strict=True))
    return columns | {"step": columns["step"].astype(np.int64)}
