"""Who works on a run: this process alone, or all the ranks that a launcher has started."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from femgpu import solvers, timing
from femgpu.backends import Backend, select_backend
from femgpu.case import Case
from femgpu.errors import InputError
from femgpu.mesh import Mesh
from femgpu.output.result import Result
from femgpu.parallel.launcher import SEPARATE_RUNS, Launched, launched
from femgpu.running.signals import Signals
from femgpu.solvers.base import Solver

_REFUSAL_SECONDS = 2.0


class Team:
    """One process. Of several, the one that `leads` reads, decides and writes, and the others `follow`."""

    leads, size = True, 1
    threads: int | None = None  # this process's share of the cores

    def __init__(self, backend: str, precision: str, strategy: str) -> None:
        self._choices, self._strategy = (backend, precision), strategy

    def agree_on(self, *request: object) -> None:
        """Refuse unless every rank was asked for the same run."""

    def build(self, case: Case, mesh: Mesh, signals: Signals) -> tuple[Backend, Solver]:
        device = select_backend(*self._choices)
        return device, solvers.build_solver(case, mesh, device, self._strategy)

    def describe(self) -> dict[str, Any]:
        """What the summary says of the ranks."""
        return {}

    def dismiss(self, result: Result) -> None:
        """The run is over, and saved."""

    def follow(self, signals: Signals) -> Result:
        raise NotImplementedError


def _refusal(place: Launched, cause: str) -> InputError:
    if place.rank:
        time.sleep(_REFUSAL_SECONDS)  # a launcher may kill all ranks once one exits, before the first speaks
    return InputError(f"femgpu was started on {place.size} ranks, but {cause} {SEPARATE_RUNS}")


def _start_mpi(place: Launched) -> None:
    try:
        import_module("pymetis")
        mpi = import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:  # mpi4py raises the second if it finds no MPI library
        cause = str(error).splitlines()[0]
        raise _refusal(
            place, f"cannot use them: {cause}. Install femgpu with its mpi extra, and load an MPI library."
        ) from None
    if mpi.COMM_WORLD.size != place.size:
        library = " ".join(mpi.Get_library_version().splitlines()[0].split(",")[0].split())
        raise _refusal(
            place,
            f"mpi4py's MPI ({library}) sees {mpi.COMM_WORLD.size}. Use that MPI's own mpiexec, or give srun "
            "the --mpi option that suits it.",
        )


@contextmanager
def joined(backend: str, precision: str, strategy: str) -> Iterator[Team]:
    """An exception inside, on any rank, is raised on all."""
    if (place := launched()).size == 1:
        yield Team(backend, precision, strategy)
        return
    with timing.phase("startup"):
        _start_mpi(place)
        from femgpu.parallel.ranks import Ranks
        from femgpu.running.leading import RankTeam

        ranks = Ranks()
    with ranks.failing_together():
        yield RankTeam(ranks, backend, precision, strategy)
