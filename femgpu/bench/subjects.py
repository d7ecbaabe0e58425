"""What `bench assembly` races: the loops of a case, of a user's assemblers, or of sample physics."""

import runpy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from femgpu import timing
from femgpu.assembly.assembler import Assembler
from femgpu.assembly.binding import name_of
from femgpu.bench.capture import assembler_loops, solver_loops
from femgpu.bench.devices import require_host_memory
from femgpu.bench.problem import Problem
from femgpu.bench.samples import box, sample_case
from femgpu.bench.session import Session, Skipped
from femgpu.case import Case
from femgpu.errors import InputError
from femgpu.mesh import Mesh
from femgpu.topology import node_order

# The names of orderings here, and in `femgpu.topology`.
ORDERINGS = {"file": "none", "random": "random", "rcm": "rcm", "curve": "curve"}
_HOST_BYTES_A_NODE = 5000


class Subject(NamedTuple):
    physics: str
    nodes: int
    ordering: str  # its own
    loops: Callable[[str], list[Problem]]  # in an ordering
    is_users: bool = True  # rather than a sample, which is skipped on a mesh that it does not suit


def _case_loops(case: Case, mesh: Mesh, ordering: str) -> list[Problem]:
    require_host_memory(_HOST_BYTES_A_NODE * len(mesh.points))
    return solver_loops(case, mesh, ORDERINGS[ordering])


def of_case(case: Case, mesh: Mesh) -> Subject:
    own = next(name for name, other in ORDERINGS.items() if other == case.run.ordering)
    return Subject(case.physics, len(mesh.points), own, partial(_case_loops, case, mesh))


def of_samples(physics: Sequence[str], mesh: Mesh) -> Iterator[Subject]:
    def loops(name: str, ordering: str) -> list[Problem]:
        return _case_loops(sample_case(name, mesh), mesh, ordering)

    return (Subject(name, len(mesh.points), "curve", partial(loops, name), False) for name in physics)


def of_boxes(bench: Session, physics: Sequence[str], sizes: Sequence[int], cell: str) -> Iterator[Subject]:
    for size in sorted(sizes):
        mesh = None
        with bench.row(physics=", ".join(physics), nodes=size), timing.phase("prepare"):
            require_host_memory(_HOST_BYTES_A_NODE * size)
            mesh = box(size, cell)
        if mesh:
            yield from of_samples(physics, mesh)


def of_assembler(assembler: Assembler, name: str = "") -> Subject:
    def loops(ordering: str) -> list[Problem]:
        problems = assembler_loops(assembler)
        if ordering == "file":
            return problems
        if not isinstance(assembler.mesh, Mesh):
            raise Skipped("renumbering needs a mesh, and the assembler has only a number of nodes")
        order = node_order(assembler.mesh, ORDERINGS[ordering])
        return [problem.renumbered(order) for problem in problems]

    return Subject(name or name_of(assembler.function), assembler.size, "file", loops)


def of_script(path: Path) -> list[Subject]:
    """Run a user's script as a module, and take the assemblers that it leaves at its top level."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such script. Check the path.")
    names: dict[str, Any] = runpy.run_path(str(path))
    if found := [of_assembler(item, name) for name, item in names.items() if isinstance(item, Assembler)]:
        return found
    raise InputError(
        f"{path}: there is no femgpu.Assembler at the top level. Make one there, with all its data in `data`."
    )
