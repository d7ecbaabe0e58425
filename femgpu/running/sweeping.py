"""A steady flow at many angles of attack and Mach numbers, on one solver."""

import warnings
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from femgpu import timing
from femgpu.arrays import Array
from femgpu.backends import Backend
from femgpu.case import Case, FlowCase, load_case
from femgpu.case.load import CaseSource
from femgpu.case.overrides import Overrides
from femgpu.errors import RunWarning
from femgpu.mesh import Mesh
from femgpu.output.files import write_bytes
from femgpu.output.folder import CHECKPOINT, claim
from femgpu.output.painter import Painter
from femgpu.output.polar import PICTURE, Polar
from femgpu.output.result import Result
from femgpu.running.clock import Clock
from femgpu.running.display import Display, showing
from femgpu.running.driver import PathLike, begun, conclude, march, output_folder, read_inputs
from femgpu.running.memory import check_host_memory
from femgpu.running.pacing import WALL_TIME, Pacer
from femgpu.running.recording import Recorder
from femgpu.running.resuming import find_checkpoint
from femgpu.running.signals import Interrupted, Signals
from femgpu.running.team import Team, joined
from femgpu.solvers.flow.boundaries import WALLS

MOST_POINTS = 10_000
State = dict[str, Array]


def _values(given: Iterable[float] | None, own: float | None) -> list[Any]:
    return [own] if given is None else list(dict.fromkeys(islice(given, MOST_POINTS + 1)))


def _checked(case: Case, machs: list[Any], angles: list[Any]) -> None:
    if not 0 < len(machs) * len(angles) <= MOST_POINTS:
        raise case.error(f"a sweep needs from 1 to {MOST_POINTS:,} pairs of Mach number and angle.")
    if not all(machs):
        raise case.error("coefficients need a moving free stream. Give Mach numbers above zero.")
    for key, values in (("flow.mach", machs), ("flow.angle_of_attack", angles)):
        for value in values:
            load_case(case, {key: value})


def _sweepable(case: Case) -> FlowCase:
    if not isinstance(case, FlowCase) or not case.run.steady:
        raise case.error("a sweep needs a steady flow: a [flow] table, and steady = true in [run].")
    if not any(condition.type in WALLS for condition in case.boundary.values()):
        raise case.error("a sweep gives the forces on walls. Make a boundary a slip-wall or a no-slip-wall.")
    return case


def _at(case: FlowCase, mach: float, angle: float) -> FlowCase:
    flow = case.flow.model_copy(update={"mach": float(mach), "angle_of_attack": float(angle) + 0.0})
    return case.model_copy(
        update={"flow": flow, "output": case.output.model_copy(update={"pictures": False})}
    )


def _row(case: FlowCase, result: Result) -> dict[str, Any]:
    boundaries = result.summary["boundaries"]
    walls = [each for name, each in boundaries.items() if case.boundary[name].type in WALLS]
    totals = {
        key: sum(float("nan") if x[key] is None else x[key] for x in walls) for key in ("cl", "cd", "cm")
    }
    ending = {"steps": result.summary["steps"], "status": result.status, "folder": result.folder.name}
    return {"mach": case.flow.mach, "angle_of_attack": case.flow.angle_of_attack, **totals, **ending}


@dataclass
class _Points:
    """Solves one point after another. The first builds the solver, and the rest aim it anew."""

    team: Team
    signals: Signals
    mesh: Mesh
    folder: Path
    restart: bool
    overwrite: bool
    whole: Clock
    built: tuple[Backend, Any] | None = None

    def solve(self, case: FlowCase, nearby: State | None) -> tuple[Result, State | None]:
        """The result, and the state if it has converged."""
        clock = Clock(None)
        folder = self.folder / f"mach-{case.flow.mach!r}-angle-{case.flow.angle_of_attack!r}"
        with claim(folder):
            resumes = self.restart and (folder / CHECKPOINT).exists()
            checkpoint = find_checkpoint(folder, case, self.mesh) if resumes else None
            if self.built is None:
                self.built = self.team.build(case, self.mesh, self.signals)
                self.built[1].start(checkpoint.state if checkpoint else None)
            else:
                self.built[1].aim(case, checkpoint.state if checkpoint else nearby, not checkpoint)
            device, solver = self.built
            self.signals.defer()
            with closing(Recorder(folder, case, self.mesh, solver, clock)) as recorder:
                if checkpoint:
                    recorder.resume()
                else:
                    recorder.begin(overwrite=self.overwrite)
                last = march(case, solver, Pacer(case, solver, self.whole, self.signals), recorder, Display())
                result = conclude(
                    case, self.mesh, self.team, device, solver, recorder, last, Painter(apart=False)
                )
        return result, solver.state() if solver.status == "converged" else None

    def fill(self, polar: Polar, rows: list[list[FlowCase]], display: Display) -> Result:
        """Each point starts from the last that converged in its row, or else from a row's first."""
        first = None
        for row in rows:
            nearby = first
            for case in row:
                result, state = self.solve(case, nearby)
                nearby = state or nearby
                first = nearby if case is row[0] else first
                polar.rows.append(line := _row(case, result))
                polar.write_table()
                display.say(
                    "mach {mach:<6g} angle {angle_of_attack:<6g} cl {cl:9.5f}  cd {cd:9.6f}  cm {cm:9.5f}  "
                    "{status} at step {steps}".format(**line)
                )
                if result.status == "interrupted" or self.signals.received:
                    return result
        return result


def sweep(
    case: CaseSource,
    *,
    angles: Iterable[float] | None = None,
    machs: Iterable[float] | None = None,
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
) -> Polar:
    """Solve a steady flow at every angle of attack (degrees) for every Mach number, in the order given.

    Either defaults to the case's own. The rest is as for `run`, but the folder is CASE.sweep.out: it gets
    polar.csv, polar.png, and a run's folder for each point. Points that do not converge give a RunWarning.
    A signal, or the wall-time limit of the whole sweep, raises Interrupted.
    """
    clock = Clock(None)
    with ExitStack() as stack:
        team = stack.enter_context(joined(backend, precision, strategy))
        signals = stack.enter_context(
            begun(team, (case, overrides, output), mesh, threads, restart, overwrite)
        )
        if not team.leads:
            return Polar(team.follow(signals).folder.parent)
        with timing.phase("read"):
            case = _sweepable(load_case(case, overrides))
        machs, angles = _values(machs, case.flow.mach), _values(angles, case.flow.angle_of_attack)
        _checked(case, machs, angles)
        display = stack.enter_context(showing(progress))
        case, mesh = read_inputs(case, mesh)
        check_host_memory(mesh)
        polar = Polar(output_folder(case).with_suffix(".sweep.out") if output is None else Path(output))
        stack.enter_context(claim(polar.folder))
        polar.clear(keep=not (restart or overwrite))
        rows = [[_at(_sweepable(case), mach, angle) for angle in angles] for mach in machs]
        last = _Points(team, signals, mesh, polar.folder, restart, overwrite, clock).fill(
            polar, rows, display
        )
        team.dismiss(last)
        if case.output.pictures:
            write_bytes(polar.folder / PICTURE, Painter(apart=False).draw({PICTURE: polar.chart()})[PICTURE])
    if signals.received or last.status == "interrupted":
        raise Interrupted(signals.received or WALL_TIME, last)
    if polar.failures:
        note = f"{case.label()}: no convergence in {', '.join(row['folder'] for row in polar.failures)}."
        warnings.warn(note, RunWarning, stacklevel=2)
    return polar
