"""A run from end to end."""

import os
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from femgpu import threads as host_threads
from femgpu import timing
from femgpu.backends import Backend
from femgpu.case import Case, check_case, load_case
from femgpu.case.load import CaseSource
from femgpu.case.overrides import Overrides
from femgpu.errors import InputError, RunWarning
from femgpu.mesh import Mesh, read_mesh
from femgpu.output.folder import claim
from femgpu.output.painter import Painter
from femgpu.output.result import Result
from femgpu.running.clock import Clock
from femgpu.running.display import Display, Gauge, showing
from femgpu.running.memory import check_host_memory
from femgpu.running.pacing import Orders, Pacer
from femgpu.running.recording import Recorder
from femgpu.running.resuming import check_not_past_the_end, find_checkpoint
from femgpu.running.signals import Interrupted, Signals
from femgpu.running.summary import summarise
from femgpu.running.team import Team, joined
from femgpu.solvers.base import Solver

PathLike = str | os.PathLike[str]


def output_folder(case: Case, chosen: PathLike | None = None) -> Path:
    """By default CASE.out beside CASE.toml, or case.out in the working folder for a case with no file."""
    if chosen is not None:
        return Path(chosen)
    return (
        case.path.with_name(case.path.name.removesuffix(".toml") + ".out") if case.path else Path("case.out")
    )


def read_inputs(case: Case, mesh: PathLike | Mesh | None = None) -> tuple[Case, Mesh]:
    """The case's mesh, or the given one, and the case checked against it."""
    if mesh is not None:
        case = case.model_copy(update={"mesh": None if isinstance(mesh, Mesh) else Path(mesh).absolute()})
    if not isinstance(mesh, Mesh):
        if case.mesh is None:
            raise case.error('no mesh is named. Put mesh = "FILE" above the first table, or give --mesh.')
        with timing.phase("read"):
            mesh = read_mesh(case.mesh)
    with timing.phase("prepare"):
        return check_case(case, mesh), mesh


def _introduce(case: Case, mesh: Mesh, backend: Backend, solver: Solver, ranks: int) -> str:
    count = host_threads.count()
    where = backend.name + (f" ({count} thread{'s' * (count > 1)})" if backend.name == "cpu" else "")
    where = f"{ranks} ranks of {where}" if ranks > 1 else where
    cells = ", ".join(f"{len(cells):,} {kind}" for kind, cells in mesh.cells.items())
    how = f"{where}, {solver.strategy}, {backend.precision} precision"
    return f"{case.label()}: {case.physics} on {len(mesh.points):,} nodes ({cells}); {how}"


def march(case: Case, solver: Solver, pacer: Pacer, recorder: Recorder, display: Display) -> Orders:
    """Step until told to stop, and return those last orders."""
    gauge = Gauge(case.run, solver)
    while True:
        orders = pacer.orders()
        with timing.phase("write"):
            recorder.save(orders)
        if not orders.steps:
            return orders
        began = time.perf_counter()
        with timing.phase("solve"):
            rows = solver.advance(orders.steps)
        seconds = time.perf_counter() - began
        if len(rows):
            pacer.note(len(rows), seconds)
            with timing.phase("write"):
                recorder.add_rows(rows, seconds)
            gauge.add(rows)
            display.show(gauge)


def conclude(
    case: Case,
    mesh: Mesh,
    team: Team,
    device: Backend,
    solver: Solver,
    recorder: Recorder,
    last: Orders,
    painter: Painter,
) -> Result:
    """Write what a run leaves when it has stopped."""
    with timing.phase("write"):
        # The state just before a blow-up is a poor place to go on from, so the last checkpoint stays.
        if solver.status != "diverged":
            recorder.save_checkpoint()
        fields = solver.fields()
        summary = summarise(case, mesh, device, solver, fields, last.interruption) | team.describe()
        return recorder.finish(summary, fields, painter)


@contextmanager
def begun(
    team: Team,
    job: tuple[CaseSource, Overrides, PathLike | None],
    mesh: PathLike | Mesh | None,
    threads: int | None,
    restart: bool,
    overwrite: bool,
) -> Iterator[Signals]:
    """What every rank does before the first reads the case. `job` is the case, its changes and its folder."""
    with Signals() as signals:
        team.agree_on(*job, None if isinstance(mesh, Mesh) else mesh)
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}; give 1 or more.")
        if restart and overwrite:
            raise InputError(
                "--restart keeps the earlier results and --overwrite deletes them; give only one."
            )
        with host_threads.limited(threads or team.threads):
            yield signals


def _ended(result: Result, signals: Signals, label: str | None) -> Result:
    """Only the rank that has a `label` for the case warns."""
    if signals.received:
        raise Interrupted(signals.received, result)
    if result.exit_code and label is not None:
        warnings.warn(f"{label}: {result.message}", RunWarning, stacklevel=3)
    return result


def run(
    case: CaseSource,
    *,
    strategy: str = "auto",
    backend: str = "auto",
    precision: str = "double",
    threads: int | None = None,
    mesh: PathLike | Mesh | None = None,
    overrides: Overrides = (),
    output: PathLike | None = None,
    restart: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    process_start: float | None = None,
) -> Result:
    """Run a case, write its output folder, and return the result.

    case : a TOML file, a dict of the same shape, or what `load_case` gave
    mesh : a file or a Mesh, in place of the case's own
    overrides : values by dotted key, as in {"flow.mach": 0.5}
    restart : go on from the checkpoint in the output folder
    overwrite : delete an earlier run's results there, instead of moving them to earlier/N
    progress : show progress on standard output
    process_start : for a program that makes one run, `time.perf_counter()` when it began. Times count
        from there, and a second process draws the pictures, so that loading Matplotlib delays nothing.

    Bad input raises InputError. A run that diverges, does not converge or reaches its wall-time limit
    gives a RunWarning and a result with that status. A signal raises Interrupted, after a checkpoint.
    Under an MPI launcher every rank makes this call. The first alone reads the mesh, and gets the fields.
    """
    clock = Clock(process_start)
    with ExitStack() as stack:
        team = stack.enter_context(joined(backend, precision, strategy))
        signals = stack.enter_context(
            begun(team, (case, overrides, output), mesh, threads, restart, overwrite)
        )
        if not team.leads:
            result = team.follow(signals)
            stack.close()
            return _ended(result, signals, None)
        with timing.phase("read"):
            case = load_case(case, overrides)
        painter = stack.enter_context(Painter(apart=process_start is not None and case.output.pictures))
        display = stack.enter_context(showing(progress))
        case, mesh = read_inputs(case, mesh)
        check_host_memory(mesh)
        folder = output_folder(case, output)
        stack.enter_context(claim(folder))
        with timing.phase("read"):
            checkpoint = find_checkpoint(folder, case, mesh) if restart else None
        device, solver = team.build(case, mesh, signals)
        solver.start(checkpoint.state if checkpoint else None)
        check_not_past_the_end(folder, case, solver)
        display.say(_introduce(case, mesh, device, solver, team.size))

        signals.defer()
        recorder = stack.enter_context(closing(Recorder(folder, case, mesh, solver, clock)))
        with timing.phase("write"):
            if checkpoint:
                clock.earlier, checkpoint = checkpoint.wall_seconds, None
                recorder.resume()
                display.say(f"Going on from step {solver.steps}")
            elif archive := recorder.begin(overwrite=overwrite):
                display.say(f"The earlier results are now in {archive}")
        last = march(case, solver, Pacer(case, solver, clock, signals), recorder, display)
        result = conclude(case, mesh, team, device, solver, recorder, last, painter)
        team.dismiss(result)
    return _ended(result, signals, case.label())
