"""A report as a figure."""

import io
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from femgpu.assembly import STRATEGIES
from femgpu.bench.text import Row, count, device_of, duration, figures
from femgpu.bench.verdicts import grouped

if TYPE_CHECKING:
    from femgpu.bench.report import Report

_MOST_ACROSS = 3


def _bars(axes: Axes, names: list[str], values: list[float], texts: list[str], colors: list[str]) -> None:
    axes.bar_label(axes.barh(range(len(names)), values, color=colors), texts, padding=3, fontsize=8)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.margins(x=0.15)


def _named(axes: Axes, rows: list[Row], copy: float | None) -> None:
    """Rates against the copy's or, given no such rate, times."""
    groups = list(dict.fromkeys(row["group"] for row in rows))
    names = [f"{row['group']}: {row['name']}" for row in rows]
    colors = [f"C{groups.index(row['group'])}" for row in rows]
    if copy:
        rates = [row["bytes_per_second"] / 1e9 for row in rows]
        _bars(axes, names, rates, list(map(figures, rates)), colors)
        axes.axvline(copy / 1e9, color="0.3", linestyle=":", zorder=0)
        axes.set_xlabel(f"GB/s (dotted: a copy, {figures(copy / 1e9)})")
    else:
        seconds = [row["seconds"] for row in rows]
        axes.set(xscale="log", xlabel="seconds")
        _bars(axes, names, seconds, list(map(duration, seconds)), colors)
        axes.set_xlim(min(seconds) / 3, max(seconds) * 10)
        axes.xaxis.set_minor_formatter(NullFormatter())


def _color(strategy: str) -> str:
    return f"C{list(STRATEGIES).index(strategy)}" if strategy in STRATEGIES else "0.2"


def _race(axes: Axes, rows: list[Row]) -> None:
    """Bars for one size, and curves for several."""
    label = f"million {rows[0]['formulation']}s a second"
    if len({row["nodes"] for row in rows}) == 1:
        names = [row["strategy"] for row in rows]
        rates = [row["entities_per_second"] / 1e6 for row in rows]
        _bars(axes, names, rates, list(map(figures, rates)), list(map(_color, names)))
        axes.set_xlabel(f"{label}, on {count(rows[0]['nodes'])} nodes")
        return
    for labels, members in grouped(sorted(rows, key=itemgetter("nodes")), "strategy"):
        name = labels["strategy"]
        style: dict[str, Any] = (
            {"linestyle": "", "fillstyle": "none", "markersize": 10} if name == "auto" else {}
        )
        points = [(row["nodes"], row["entities_per_second"] / 1e6) for row in members]
        axes.plot(*zip(*points, strict=True), marker="o", color=_color(name), label=name, **style)
    axes.set(xscale="log", xlabel="nodes", ylabel=label, ylim=(0, 1.1 * axes.dataLim.ymax))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.9")


def _races(report: "Report") -> Figure:
    races = grouped(report.timed(), "backend", "precision", "ordering", "physics", "loop")
    races.sort(key=lambda race: tuple(race[0].values()))
    across = min(len(races), _MOST_ACROSS)
    down = -(-len(races) // across)
    figure = Figure((max(4.4 * across, 7), 3 * down + 0.8), layout="constrained")
    legend: dict[Any, Any] = {}
    for place, (labels, rows) in enumerate(races, 1):
        axes = figure.add_subplot(down, across, place)
        _race(axes, rows)
        axes.set_title(
            f"{labels['physics']}: {labels['loop']}\n{device_of(labels)}, {labels['ordering']} order"
        )
        legend |= {line.get_label(): line for line in axes.lines}
    if legend:
        figure.legend(
            list(legend.values()), list(legend), loc="outside lower center", ncols=len(legend), frameon=False
        )
    return figure


def _lists(report: "Report") -> Figure:
    panels = []
    for labels, rows in grouped(report.timed(), "backend", "precision"):
        copy = report.devices[labels["backend"]].get("copy_bytes_per_second")
        rates = [row for row in rows if copy and "bytes" in row]
        times = [row for row in rows if row not in rates]
        panels += [(labels, some, rate) for some, rate in ((rates, copy), (times, None)) if some]
    heights = [0.25 * len(rows) for _, rows, _ in panels]
    figure = Figure((9, sum(heights) + 0.9 * len(panels) + 0.5), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for place, (labels, rows, copy) in enumerate(panels):
        _named(figure.add_subplot(grid[place], title=device_of(labels)), rows, copy)
    return figure


def drawn(report: "Report", file_format: str) -> bytes:
    """The content of a picture file."""
    with rc_context({"font.size": 9, "axes.titlesize": 10}):
        if not report.timed():
            figure = Figure()
            figure.text(0.5, 0.5, "Nothing was timed.", ha="center")
        else:
            figure = _races(report) if report.benchmark == "assembly" else _lists(report)
        names = " and ".join(facts["name"] for facts in report.devices.values())
        figure.suptitle(f"femgpu bench {report.benchmark} on {names}")
        figure.savefig(stream := io.BytesIO(), format=file_format, dpi=110)
    return stream.getvalue()
