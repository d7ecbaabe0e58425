"""The nodes of a mesh on a back end: makes fields, and turns loops into launches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from femgpu import timing
from femgpu.arrays import Array
from femgpu.assembly.binding import Parts, name_of
from femgpu.assembly.entities import Entities
from femgpu.assembly.fields import Field, Log, Scalar, Scalars
from femgpu.assembly.finishing import Carried, Finisher, Spiller, at_node, write
from femgpu.assembly.loop import Data, Finish, Function, Loop
from femgpu.assembly.reduction import folded
from femgpu.assembly.spaces import Nodes, Subset
from femgpu.assembly.strategies import STRATEGIES, choose_strategy
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.backends import Backend, Program
from femgpu.errors import InputError
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.values import DOUBLE

Made = TypeVar("Made")


def totals(**given: Any) -> dict[str, Any]:
    return given


class Domain:
    """`size` nodes, of which kernels write the first `owned`.

    `assemble`, `map` and `control` return launches, and run nothing. Join them in a list and `record` it.
    """

    def __init__(self, size: int, backend: Backend, strategy: str = "auto", owned: int | None = None) -> None:
        if strategy != "auto" and strategy not in STRATEGIES:
            raise InputError(f"There is no strategy {strategy!r}. Use one of: auto, {', '.join(STRATEGIES)}.")
        self.backend, self.strategy = backend, strategy
        self.nodes = Nodes(backend, size, size if owned is None else owned)
        self.chosen: dict[str, str] = {}  # the strategy of each loop so far, by its function's name
        self._halt: Scalar | None = None
        self._scratch: dict[object, Any] = {}

    def zeros(self, shape: tuple[int, ...] = (), on: Subset | None = None, dtype: Any = None) -> Field:
        return Field(on or self.nodes, shape, dtype or self.backend.real)

    def field(self, values: Any, on: Subset | None = None, dtype: Any = None, default: Any = 0) -> Field:
        """A copy of `values`, a row a node, in the back end's precision unless they are integers."""
        values, space = np.asarray(values), on or self.nodes
        if values.shape[:1] != (space.size,):
            raise InputError(f"There are {space.size} nodes, but their data have the shape {values.shape}.")
        dtype = dtype or (np.int32 if values.dtype.kind in "biu" else self.backend.real)
        field = Field(space, values.shape[1:], dtype, default)
        field.write(values)
        return field

    def borrow(self, array: Any) -> Field:
        """A field that is this array's own memory: NumPy's on the CPU, CuPy's or PyTorch's on a GPU."""
        buffer, real = self.backend.borrow(array), self.backend.real
        if buffer is None or buffer.dtype not in (real, np.int32) or array.shape[:1] != (self.nodes.size,):
            raise InputError(
                f"To be used in place, an array must be in the {self.backend.name} back end's memory, "
                f"contiguous in C order, of {real} or int32, with a row for each of {self.nodes.size} nodes."
            )
        return Field(self.nodes, tuple(array.shape[1:]), buffer.dtype, borrowed=buffer)

    def scalars(self, **initial: Any) -> Scalars:
        return Scalars(self.backend, initial)

    def subset(self, nodes: Array) -> Subset:
        return Subset(self.nodes, np.asarray(nodes, np.int32))

    def entities(
        self,
        nodes: Array,
        *,
        reversible: bool = False,
        onto: Subset | None = None,
        receivers: int | None = None,
    ) -> Entities:
        """Something to loop over: `nodes` has a row of node numbers for each.

        reversible : these are edges, and every loop over them gives the same whichever end comes first.
        onto : the nodes that they touch, if those are few, as for boundary faces. Only these are finished.
        receivers : how many of each row's first nodes get contributions, if not all; the rest are only read.
        """
        nodes = np.asarray(nodes)
        if nodes.ndim != 2 or nodes.dtype.kind not in "iu" or (reversible and nodes.shape[1] != 2):
            raise InputError(
                f"Entities are rows of node numbers, two for an edge; not {nodes.dtype}{nodes.shape}."
            )
        if nodes.size and not 0 <= nodes.min() <= nodes.max() < self.nodes.size:
            raise InputError(f"Entities name nodes outside 0 to {self.nodes.size - 1}.")
        return Entities(
            np.require(nodes, np.int32, ["C", "W"]),
            onto or self.nodes,
            reversible,
            receivers or nodes.shape[1],
        )

    def scratch(self, key: object, make: Callable[..., Made], *recipe: Any) -> Made:
        """Memory that is dead between launches, so that all with one key and recipe can share it."""
        if (key, make, recipe) not in self._scratch:
            self._scratch[key, make, recipe] = make(*recipe)
        return self._scratch[key, make, recipe]

    @contextmanager
    def unless(self, halt: Scalar) -> Iterator[None]:
        """Launches made inside do nothing while this scalar is not zero, so a replay can stop by itself."""
        before, self._halt = self._halt, halt
        try:
            yield
        finally:
            self._halt = before

    @contextmanager
    def kernel(
        self, name: str, threads: int | None = None, registers: int | None = None, real: Any = None
    ) -> Iterator[Kernel]:
        k = Kernel(name, replace(self.backend.target, real=real or self.backend.real), threads, registers)
        with k.when(self._halt is None or self._halt.exact(k)[0] == 0):
            yield k

    def map(self, finish: Function | Finish, data: Data, over: Subset | None = None) -> list[Launch]:
        """Work at each node with no loop before it."""
        return Finisher(self, over or self.nodes, finish, data).alone(lambda k, site: {})

    def control(self, function: Function, data: Data) -> list[Launch]:
        """Work on scalars alone, in double precision."""
        with (
            self.kernel(name_of(function), self.backend.target.warp, real=DOUBLE) as k,
            k.when(k.thread == 0),
        ):
            write(k, None, at_node(function, k, None, {}, data), data)
        return [k.launch(1)]

    def conclusion(
        self, parts: Parts, partials: Table, conclude: Function | None, data: Data
    ) -> list[Launch]:
        """End reductions from their rows of `partials`, and conclude in the same kernel."""
        target, conclude = self.backend.target, conclude or totals
        with self.kernel(name_of(conclude), target.fold_threads, real=DOUBLE) as k:
            reduced = folded(k, parts, partials)
            with k.when(k.thread == 0):
                write(k, None, at_node(conclude, k, None, reduced, data), data)
        return [k.launch(1)]

    def assemble(self, *loops: Loop) -> list[Launch]:
        """Run these loops. The last one's finish sees the totals of all, at each node that it walks."""
        launches: list[Launch] = []
        carried: list[Carried] = []
        for position, loop in enumerate(loops[:-1]):
            spiller = Spiller(
                self, loop.entities.space, loop.finish or totals, loop.data, position, loop.combine
            )
            launches += self._launches(loop, spiller)
            carried += [
                (name, field, loop.combine.get(name, "sum")) for name, field in spiller.fields.items()
            ]
        for launch in launches:
            launch.aside = True
        last = loops[-1]
        return launches + self._launches(
            last, Finisher(self, last.entities.space, last.finish or totals, last.data, carried)
        )

    def plan(self, entities: Entities, strategy: str) -> Plan:
        if strategy not in entities.plans:
            entities.plans[strategy] = STRATEGIES[strategy].of(entities)
        return entities.plans[strategy]

    @timing.phase("plan")
    def _launches(self, loop: Loop, finisher: Finisher) -> list[Launch]:
        work = Work(loop)
        strategy = self.chosen[work.name] = (
            choose_strategy(work) if self.strategy == "auto" else self.strategy
        )
        plan = self.plan(loop.entities, strategy)
        before: list[Launch] = []
        spilled: dict[str, Field] = {}
        if loop.prelude and not plan.fuses_preludes:
            spiller = Spiller(
                self, finisher.space, loop.prelude.finish or totals, loop.prelude.data, "prelude", {}
            )
            before, spilled = self._launches(loop.prelude, spiller), spiller.fields
            finisher.data = {**loop.data, **spilled}
            work = Work(replace(loop, data=finisher.data, prelude=None))
        launches = plan.launches(work, finisher)
        for name, item in finisher.written.items():
            work.refuse_reading(name, item)
        gathers = [item for name, item in work.all_reads if isinstance(item, Field) and name not in spilled]
        launches[0].gathers = list(dict.fromkeys(gathers))
        self.backend.note_loop(loop, launches[0])
        return before + launches

    def record(self, launches: Sequence[Launch]) -> Program:
        return self.backend.record(launches)

    def run(self, launches: Sequence[Launch]) -> None:
        self.record(launches)(1)
        self.backend.synchronize()

    def fetch(self, *sources: Scalars | Log) -> list[Any]:
        """What each holds, in one batch of copies."""
        flats = self.backend.fetch([(source.buffer, source.buffer.size) for source in sources])
        return [source.unpacked(flat) for source, flat in zip(sources, flats, strict=True)]
