"""A run on several ranks. The reading rank runs as one process does; the others echo its solver calls."""

import platform
import resource
import signal
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from femgpu import solvers, threads, timing
from femgpu.backends import Backend, select_backend
from femgpu.case import Case
from femgpu.errors import InputError
from femgpu.mesh import Mesh
from femgpu.output.folder import HISTORY
from femgpu.output.result import Result
from femgpu.parallel.launcher import SEPARATE_RUNS
from femgpu.parallel.part import SharedPart
from femgpu.parallel.ranks import Ranks
from femgpu.running.signals import Signals
from femgpu.running.team import Team
from femgpu.solvers.base import Solver

_MOST_PLAIN_NUMBERS = 256


def _outline(argument: Any, lengths: set[int]) -> Any:
    """A state without the rows of its nodal and per-cell arrays, which the solver's part deals out."""
    if isinstance(argument, dict):
        return {name: _outline(each, lengths) for name, each in argument.items()}
    long = isinstance(argument, np.ndarray) and argument.size > _MOST_PLAIN_NUMBERS
    return argument[:0] if long and len(argument) in lengths else argument


class _Echoed:
    """A solver whose every method is called on all ranks."""

    def __init__(self, solver: Solver, team: "RankTeam") -> None:
        self._solver, self._team = solver, team

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._solver, name)
        return partial(self._team.order, name) if callable(found) else found


class RankTeam(Team):
    def __init__(self, ranks: Ranks, backend: str, precision: str, strategy: str) -> None:
        super().__init__(backend, precision, strategy)
        self._ranks, self.leads, self.size, self.threads = ranks, ranks.reads, ranks.size, ranks.threads

    def agree_on(self, *request: object) -> None:
        if len(set(self._ranks.of_each(repr((request, Path.cwd(), self._choices, self._strategy))))) > 1:
            raise InputError(
                f"The {self.size} ranks were given different cases, options or working folders, "
                f"but must all run the same. {SEPARATE_RUNS}"
            )

    def _device(self) -> Backend:
        device = select_backend(*self._choices, self._ranks.host_rank)
        if len(set(names := self._ranks.of_each(device.name))) > 1:
            raise InputError(
                f"Rank {names.index('cuda')} has a GPU, and rank {names.index('cpu')} has none that works. "
                "Give every rank one (--backend cuda says what is wrong), or use --backend cpu."
            )
        return device

    def build(self, case: Case, mesh: Mesh | None, signals: Signals) -> tuple[Backend, Solver]:
        self._signals, case, device = signals, self._ranks.of_reader(case), self._device()
        self._lengths = {len(each) for each in (mesh.points, *mesh.cells.values())} if mesh else set()
        with timing.phase("prepare"):
            self._part = SharedPart(self._ranks, mesh, device, self._strategy, case.run.ordering)
            self._solver = solvers.solver_on(case, self._part)
        return device, cast(Solver, _Echoed(self._solver, self))

    def order(self, name: str, *arguments: Any) -> Any:
        self._ranks.of_reader((name, [_outline(each, self._lengths) for each in arguments]))
        return self._obey(name, *arguments)

    def _obey(self, name: str, *arguments: Any) -> Any:
        """Call a method of the solver, or of the team. Afterwards the leader hears of any rank's signal."""
        result = getattr(self if name.startswith("_") else self._solver, name)(*arguments)
        received = next(filter(None, self._ranks.of_each(self._signals.received)), None)
        if self.leads and received and not self._signals.received:
            signal.raise_signal(received)
        return result

    def _facts(self) -> list[dict[str, Any]]:
        halo = self._part.halo
        facts = {
            "host": platform.node(),
            "threads": threads.count(),
            "gpu": getattr(halo.backend, "ordinal", None),
            "nodes": halo.owned,
            "halo_nodes": halo.size,
            "sent_nodes": len(halo.sent),
            "neighbours": len(halo.receives),
            **self._ranks.traffic,
            "device_bytes": halo.backend.bytes_in_use,
            "peak_host_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        }
        return self._ranks.collect(facts)

    def describe(self) -> dict[str, Any]:
        return {"ranks": self.size, "cuda_aware_mpi": self._part.halo.direct, "by_rank": self.order("_facts")}

    def dismiss(self, result: Result) -> None:
        self._ranks.of_reader((None, (result.folder, result.summary, self._signals.received)))

    def follow(self, signals: Signals) -> Result:
        """The result has the summary and the history, this rank's piece of the mesh, and no fields."""
        signals.defer()
        self.build(cast(Case, None), None, signals)
        name, arguments = self._ranks.of_reader(None)
        while name:
            self._obey(name, *arguments)
            name, arguments = self._ranks.of_reader(None)
        folder, summary, signals.received = cast(tuple[Path, dict, signal.Signals | None], arguments)
        return Result(folder, summary, self._part.mesh, {}, {}, folder / HISTORY)
