"""Results as aligned text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

Row = dict[str, Any]


class Column(NamedTuple):
    key: str
    heading: str
    show: Callable[[Any], str] | None = None  # None is for words, which are aligned to the left


def figures(value: float) -> str:
    """Three figures, or more rather than an exponent."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if abs(seconds) >= size:
            return f"{figures(seconds / size)} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def in_units(size: float) -> Callable[[float], str]:
    return lambda value: figures(value / size)


count, percent = "{:,}".format, "{:.0%}".format
TIME = Column("seconds", "time", duration), Column("spread", "spread", "{:.1%}".format)
RATE = Column("bytes_per_second", "GB/s", in_units(1e9)), Column("share_of_copy", "of copy", percent)
# Of the benchmarks whose rows are named pieces of work.
NAMED = Column("group", ""), Column("name", ""), Column("bytes", "MB", in_units(1e6))


def device_of(row: Row) -> str:
    return f"{row['backend']}, {row['precision']} precision"


@dataclass
class Table:
    """Printed in parts: one for each run of rows with the same title."""

    columns: Sequence[Column]
    title: Callable[[Row], str] = device_of
    rows: list[Row] = field(default_factory=list)

    def parts(self) -> Iterator[list[str]]:
        for title, rows in groupby(self.rows, self.title):
            yield [title, *self._lines(list(rows))]

    def _lines(self, rows: list[Row]) -> list[str]:
        """Empty columns are left out. A row that was not timed ends with the reason."""
        padded = [[""] * (1 + len(rows))]
        for key, heading, show in self.columns:
            cells = ["" if row.get(key) is None else (show or str)(row[key]) for row in rows]
            if any(cells):
                width, align = max(map(len, (heading, *cells))), str.rjust if show else str.ljust
                padded.append([align(cell, width) for cell in (heading, *cells)])
        endings = [f"  {row['status'].upper()}: {row['reason']}" if "reason" in row else "" for row in rows]
        lines = ("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))
        return [line + ending for line, ending in zip(lines, ["", *endings], strict=True) if line + ending]


def device_lines(name: str, facts: Row) -> list[str]:
    threads = f", {facts['threads']} thread{'s' * (facts['threads'] > 1)}" if "threads" in facts else ""
    found = [f"timed by {facts['timer']}, whose overhead is {duration(facts['timer_overhead_seconds'])}"]
    if rate := facts.get("copy_bytes_per_second"):
        found.append(f"a copy moves {figures(rate / 1e9)} GB/s")
    if facts["startup_seconds"]:
        found.append(f"start-up took {duration(facts['startup_seconds'])}")
    return [f"{name}: {facts['name']}{threads}", f"  {'; '.join(found)}"]
