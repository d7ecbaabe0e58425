"""Finding the loops that a solver or a user's assembler really runs, by running it on a watchful CPU."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from femgpu.assembly import Launch, Loop, Subset
from femgpu.assembly.assembler import Assembler
from femgpu.backends import Program
from femgpu.backends.cpu import CpuBackend
from femgpu.bench.problem import Problem, problem_of
from femgpu.case import Case
from femgpu.kernel.code import Code
from femgpu.mesh import Mesh
from femgpu.solvers import build_solver

# Enough for a body at rest or a uniform stream to be disturbed, so that there are sums to check.
_STEPS = 20


class _Watcher(CpuBackend):
    def __init__(self) -> None:
        super().__init__("double")
        self._loops: list[tuple[Loop, Code]] = []
        self.runs: Counter[Code] = Counter()

    def note_loop(self, loop: Loop, launch: Launch) -> None:
        self._loops.append((loop, launch.code))

    def record(self, launches: Sequence[Launch]) -> Program:
        program = super().record(launches)

        def counted(times: int = 1) -> None:
            self.runs.update([launch.code for launch in launches] * times)
            program(times)

        return counted

    def problems(self, steps: int) -> list[Problem]:
        """Each different loop that ran over the mesh. Loops over boundaries are too small to matter."""
        preludes = {id(loop.prelude) for loop, _ in self._loops}
        found: dict[object, Loop] = {}
        calls: Counter[object] = Counter()
        for loop, code in self._loops:
            entities = loop.entities
            whole = entities.count and not isinstance(entities.space, Subset)
            if whole and self.runs[code] and id(loop) not in preludes:
                found.setdefault(key := (entities, loop.function), loop)
                calls[key] += self.runs[code]
        return [problem_of(loop, calls[key] / steps) for key, loop in found.items()]


def solver_loops(case: Case, mesh: Mesh, ordering: str) -> list[Problem]:
    """The loops of a step, with the data that they have after the first few steps."""
    watcher = _Watcher()
    case = case.model_copy(update={"run": case.run.model_copy(update={"ordering": ordering})})
    solver = build_solver(case, mesh, watcher)
    solver.start()
    if solver.status == "running":
        watcher.runs.clear()
    while solver.status == "running" and solver.steps < _STEPS:
        solver.advance(1)  # a batch would go on launching idle kernels after the run's end
    if solver.status == "diverged":
        raise case.error(f"the case diverges by step {solver.steps + 1}. `femgpu run` says where and why.")
    return watcher.problems(max(solver.steps, 1))


def assembler_loops(assembler: Assembler) -> list[Problem]:
    watcher = _Watcher()
    bound = replace(assembler, backend=watcher, strategy="auto").bind()
    watcher.runs.update(launch.code for launch in bound.launches)
    return watcher.problems(1)
