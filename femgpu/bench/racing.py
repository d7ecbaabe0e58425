"""`bench assembly`: every strategy on the same loops."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from femgpu import timing
from femgpu.assembly import STRATEGIES
from femgpu.assembly.assembler import Assembler
from femgpu.bench import subjects, verdicts
from femgpu.bench.devices import MIB, Device
from femgpu.bench.problem import Problem
from femgpu.bench.reference import Reference
from femgpu.bench.report import PathLike, Report
from femgpu.bench.samples import PHYSICS
from femgpu.bench.session import Names, Session, chosen, session
from femgpu.bench.subjects import ORDERINGS, Subject
from femgpu.bench.text import RATE, TIME, Column, Row, Table, count, device_of, duration, in_units
from femgpu.bench.trial import rates, trial
from femgpu.case import Case, load_case
from femgpu.case.overrides import Overrides
from femgpu.errors import InputError
from femgpu.kernel.code import Launch
from femgpu.mesh import CELL_TYPES, Mesh, read_mesh
from femgpu.running.driver import read_inputs

COPY_BYTES = 256 * MIB
# By default, what a machine can race within a minute.
_CPU_SIZES, _GPU_SIZES = (64_000,), (8_000, 216_000)
SWEEP = (1_000, 8_000, 64_000, 512_000)
_FINALISTS = 2  # times as slow as the fastest, at most
_COLUMNS = (
    Column("strategy", "strategy"),
    *TIME,
    Column("entities_per_second", "M entities/s", in_units(1e6)),
    *RATE,
    Column("memory_bytes", "MB", in_units(1e6)),
    Column("colors", "colors", count),
    Column("redundancy", "work", "{:.2f}x".format),
    Column("plan_seconds", "planning", duration),
    Column("error", "error", "{:.0e}".format),
)


def _title(row: Row) -> str:
    parts = [f"{row['physics']} on {count(row['nodes'])} nodes"]
    parts += [f"{row['ordering']} order"] if "ordering" in row else []
    if "entities" in row:
        parts += [f"{row['loop']} over {count(row['entities'])} {row['formulation']}s"]
    return ", ".join(parts) + (f"; {device_of(row)}" if "backend" in row else "")


def _race_on(
    bench: Session, device: Device, labels: Row, problem: Problem, reference: Reference, strategies: list[str]
) -> None:
    """`auto` goes first. Its kernels are those of the strategy that it chooses, so the two share a trial.

    A CPU's speed drifts by more than good strategies differ, so its finalists are timed again, in turns.
    """
    rows: dict[str, list[Row]] = {}
    finalists: dict[str, list[Launch]] = {}
    for strategy in sorted(strategies, key=lambda name: name != "auto"):
        with bench.row(**device.labels, **labels, strategy=strategy) as row:
            row |= {"entities": len(problem.nodes), "calls_a_step": problem.calls_a_step}
            row["formulation"] = "edge" if problem.nodes.shape[1] == 2 else "element"
            if strategy in rows:
                row |= rows[strategy][0] | {"strategy": strategy}
            else:
                finalists[row["chosen"]] = trial(row, device, problem, reference, strategy)
            rows.setdefault(row["chosen"], []).append(row)
            limit = 0 if device.is_gpu else _FINALISTS * min(each[0]["seconds"] for each in rows.values())
            finalists = {name: x for name, x in finalists.items() if rows[name][0]["seconds"] <= limit}
    if len(finalists) > 1:
        for name, timed in zip(finalists, device.time_in_turns(list(finalists.values())), strict=True):
            for row in rows[name]:
                row |= rates(device, problem, reference, timed)


def _race(bench: Session, subject: Subject, ordering: str, strategies: list[str]) -> None:
    labels: Row = {"physics": subject.physics, "nodes": subject.nodes, "ordering": ordering}
    problems: list[Problem] = []
    with bench.row(users_input=subject.is_users, **labels), timing.phase("prepare"):
        problems = subject.loops(ordering)
    seen: Counter[str] = Counter()
    for problem in problems:
        seen[problem.name] += 1
        labels["loop"] = problem.name + f" {seen[problem.name]}" * (seen[problem.name] > 1)
        references: dict[Any, Reference] = {}
        for device in bench.devices:
            with bench.row(**device.labels, **labels):
                if (real := device.backend.real) not in references:
                    with timing.phase("check"):
                        references[real] = Reference(problem, real)
                _race_on(bench, device, labels, problem, references[real], strategies)
        if any(reference.is_blank for reference in references.values()):
            bench.report.notes.append(f"{labels['loop']} gave nothing but zeros, so its check proves little.")


def _own_subjects(source: Any, mesh: PathLike | Mesh | None, overrides: Overrides) -> list[Subject] | None:
    """A user's case or kernels, if that is what `source` is."""
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    if suffix == ".toml" or isinstance(source, Case | Mapping):
        return [subjects.of_case(*read_inputs(load_case(source, overrides), mesh))]
    if overrides:
        raise InputError("--set changes a case, and none is given.")
    if source is not None and mesh is not None:
        raise InputError("--mesh goes with a case or by itself; a script or another mesh does not take one.")
    if suffix == ".py":
        return subjects.of_script(Path(source))
    return [subjects.of_assembler(source)] if isinstance(source, Assembler) else None


def assembly(
    source: PathLike | Case | Mapping[str, Any] | Mesh | Assembler | None = None,
    *,
    mesh: PathLike | Mesh | None = None,
    overrides: Overrides = (),
    physics: Names | None = None,
    nodes: Sequence[int] | None = None,
    cell: str | None = None,
    strategy: Names = "all",
    ordering: Names | None = None,
    steps: int = 1000,
    **options: Any,
) -> Report:
    """Race the strategies.

    source : a case; an `Assembler` with all its data, or a script that makes some; or a mesh, on which the
        samples in `physics` run. With none they run on generated boxes of `cell`s, of about `nodes` nodes.
    mesh, overrides : for a case, as in `femgpu.run`
    ordering : file, random, rcm or curve; by default the one that a run would use
    steps : the length of run for which to say from what size a GPU pays
    For the other options, see `femgpu.bench.session.session`.
    """
    strategies = chosen("strategy", strategy, [*STRATEGIES, "auto"])
    orderings = chosen("ordering", ordering, ORDERINGS) if ordering else []
    samples = chosen("physics", physics or "all", PHYSICS)
    if (cell := cell and cell.lower()) not in (None, *CELL_TYPES, "mixed"):
        raise InputError(f"There is no cell {cell!r}. Use one of: {', '.join(CELL_TYPES)}, mixed.")
    if min([steps, *(nodes or ())]) < 1:
        raise InputError("Sizes and steps must be 1 or more.")
    if (nodes or cell) and (source is not None or mesh is not None):
        raise InputError(
            "--nodes, --sweep and --cell generate meshes. Give no case, script or mesh with them."
        )
    found: Iterable[Subject] | None = _own_subjects(source, mesh, overrides)
    if found and physics:
        raise InputError("--physics chooses among the samples. A case or a script brings its own.")
    given: Any = mesh if source is None else source
    if found is None and given is not None:
        found = subjects.of_samples(samples, given if isinstance(given, Mesh) else read_mesh(given))
    with session(Report("assembly", Table(_COLUMNS, _title)), **options) as bench:
        for device in {device.backend.name: device for device in bench.devices}.values():
            with bench.row(**device.labels, physics="a copy", nodes=0):
                device.measure_copy(COPY_BYTES)
        sizes = nodes or (_GPU_SIZES if any(device.is_gpu for device in bench.devices) else _CPU_SIZES)
        for subject in found or subjects.of_boxes(bench, samples, sizes, cell or "tetra"):
            for each in orderings or [subject.ordering]:
                _race(bench, subject, each, strategies)
        verdicts.conclude(bench.report, steps)
    return bench.report
