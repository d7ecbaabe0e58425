"""What a run asks of a solver, whatever its physics. Arrays are on the host, in the mesh file's order."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from femgpu.arrays import Array

Status = Literal["running", "finished", "converged", "not-converged", "diverged"]


@dataclass(frozen=True)
class Failure:
    """Where a run broke down."""

    quantity: str  # such as "pressure is -3.2e+04"
    entity: Literal["node", "element"]
    number: int  # as in the mesh file
    place: tuple[float, ...]
    mend: str


class Solver(Protocol):
    """A case on a back end. Building one checks the case against the mesh, and compiles no kernel."""

    status: Status
    reason: str  # why a steady run stopped, such as "the residual fell by 1e-06"; else empty
    steps: int
    time: float
    columns: tuple[str, ...]  # of the history: step, time, dt, residual, then monitors and probes
    main_field: str  # the field that a picture shows by default
    strategy: str  # what assembled the main loop

    def start(self, state: dict[str, Array] | None = None) -> None:
        """Compile and load the initial state, or one that `state()` gave, on any back end or precision."""

    def advance(self, steps: int) -> Array:
        """Take up to `steps` steps, stopping when `status` changes; return a row of `columns` for each.

        Bits do not depend on how a run is cut into calls.
        """

    def state(self) -> dict[str, Array]:
        """All that is needed to go on with the same bits; after a divergence, the last good state."""

    def state_sha256(self) -> str:
        """A hash of the nodal state."""

    def fields(self) -> dict[str, Array]:
        """Nodal results in the user's units, (nodes,) or (nodes, components); the last good ones."""

    def report(self) -> dict[str, Any]:
        """The `boundaries` and `probes` of the summary."""

    def surface(self) -> dict[str, Array]:
        """The columns of surface.csv, the first being `boundary`; empty where the physics has none."""

    def failure(self) -> Failure:
        """What went wrong, once `status` is diverged."""
