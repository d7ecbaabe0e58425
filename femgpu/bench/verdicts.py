"""What a race shows: the winners, how near `auto` comes, and from where a GPU pays."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from math import floor
from operator import itemgetter

from femgpu.bench.report import Report
from femgpu.bench.text import Column, Row, Table, count, device_of, duration
from femgpu.bench.trial import OVERHEADS

_FILLS_A_GPU = 100e6  # bytes
_SECONDS = itemgetter("seconds")
_CASE = Column("physics", "physics"), Column("nodes", "nodes", count), Column("ordering", "order")
_WINNERS = (
    *_CASE,
    Column("loop", "loop"),
    Column("winner", "fastest"),
    Column("best_reproducible", "with the same bits"),
    Column("seconds", "its time", duration),
    Column("auto", "auto takes"),
    Column("auto_over_best", "auto / best", "{:.2f}".format),
)
_BREAK_EVEN = (
    *_CASE,
    Column("cuda_step_seconds", "GPU step", duration),
    Column("cpu_step_seconds", "CPU step", duration),
    Column("cuda_overhead_seconds", "GPU overhead", duration),
    Column("cpu_overhead_seconds", "CPU overhead", duration),
    Column("steps", "GPU wins from step", lambda steps: count(steps) if steps else "never"),
)


def grouped(rows: Iterable[Row], *keys: str) -> list[tuple[Row, list[Row]]]:
    """The rows that agree in these keys, with their values of them."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return [(dict(zip(keys, values, strict=True)), members) for values, members in groups.items()]


def _winner(labels: Row, rows: list[Row]) -> Row:
    auto = next((row for row in rows if row["strategy"] == "auto"), None)
    found = labels | {"winner": min(rows, key=_SECONDS)["chosen"], "auto": auto and auto["chosen"]}
    if best := min((row for row in rows if row["reproducible"]), key=_SECONDS, default=None):
        found |= {"best_reproducible": best["chosen"], "seconds": best["seconds"]}
        found["auto_over_best"] = auto["seconds"] / best["seconds"] if auto and len(rows) > 1 else None
    return found


def _costs(report: Report, rows: list[Row]) -> tuple[float, float]:
    """The seconds of a step's loops, and all else. Each loop runs by `auto`, or else by its fastest."""
    step, overhead = 0.0, report.devices[rows[0]["backend"]]["startup_seconds"]
    for _, rivals in grouped(rows, "loop"):
        row = min(rivals, key=lambda row: (row["strategy"] != "auto", row["seconds"]))
        step += row["calls_a_step"] * row["seconds"]
        # Kernels serve every size, so only the first size that was raced paid for them.
        same = report.timed(
            **{key: row[key] for key in ("backend", "precision", "physics", "loop", "chosen")}
        )
        overhead += max(each["compile_seconds"] for each in same)
        overhead += sum(row[f"{name}_seconds"] for name in OVERHEADS if name != "compile")
    return step, overhead


def _break_even(report: Report, labels: Row, rows: list[Row]) -> Row | None:
    """`steps` is the length of the shortest run that the GPU wins, as it does every longer one; or zero."""
    on = {name: [row for row in rows if row["backend"] == name] for name in ("cuda", "cpu")}
    if {row["loop"] for row in on["cuda"]} != {row["loop"] for row in on["cpu"]}:
        return None
    (gpu_step, gpu_overhead), (cpu_step, cpu_overhead) = (_costs(report, each) for each in on.values())
    gain = cpu_step - gpu_step
    return labels | {
        "cuda_step_seconds": gpu_step,
        "cpu_step_seconds": cpu_step,
        "cuda_overhead_seconds": gpu_overhead,
        "cpu_overhead_seconds": cpu_overhead,
        "steps": max(floor((gpu_overhead - cpu_overhead) / gain) + 1, 1) if gain > 0 else 0,
    }


def _smallest_size(labels: Row, rows: list[Row], steps: int) -> Row:
    """The smallest size raced from which the GPU wins a run of this length at every size; or zero."""
    largest_first = sorted(rows, key=itemgetter("nodes"), reverse=True)
    winning = [row["nodes"] for row in takewhile(lambda row: 0 < row["steps"] <= steps, largest_first)]
    return labels | {"steps": steps, "from_nodes": min(winning, default=0)}


def conclude(report: Report, steps: int) -> None:
    timed = report.timed()
    if 0 < max((row["memory_bytes"] for row in report.timed(backend="cuda")), default=0) < _FILLS_A_GPU:
        report.notes.append("These sizes are too small to fill a large GPU, whose cache holds their data.")
    races = grouped(timed, "backend", "precision", "physics", "loop", "ordering", "nodes")
    winners = [_winner(*race) for race in sorted(races, key=lambda race: tuple(race[0].values()))]
    runs = grouped(timed, "precision", "physics", "ordering", "nodes")
    evens = [_break_even(report, *run) for run in sorted(runs, key=lambda run: tuple(run[0].values()))]
    even = [row for row in evens if row]
    sizes = [_smallest_size(*each, steps) for each in grouped(even, "precision", "physics", "ordering")]
    from_nodes = Column("from_nodes", "nodes", lambda nodes: count(nodes) if nodes else "none")
    report.conclusions = {
        "winners": Table(_WINNERS, lambda row: f"Winners: {device_of(row)}", winners),
        "break_even": Table(_BREAK_EVEN, lambda row: f"GPU against CPU, {row['precision']} precision", even),
        "crossover": Table(
            (_CASE[0], _CASE[2], Column("precision", "precision"), from_nodes),
            lambda row: f"The smallest size raced from which the GPU wins a run of {count(steps)} steps",
            sizes,
        ),
    }
    for labels, rows in grouped(
        (row for row in winners if row.get("auto_over_best")), "backend", "precision"
    ):
        worst = max(rows, key=itemgetter("auto_over_best"))
        report.notes.append(
            f"On {device_of(labels)}, auto takes at most {worst['auto_over_best']:.2f} times as long as the "
            f"best reproducible strategy: {worst['physics']}, {worst['loop']}, {count(worst['nodes'])} nodes."
        )
