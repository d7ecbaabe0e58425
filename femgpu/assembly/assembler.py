"""A user's pointwise function as a function of whole arrays, by any strategy on any back end."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.binding import name_of
from femgpu.assembly.domain import Domain
from femgpu.assembly.inputs import NODES, Input, PerEntity, checked
from femgpu.assembly.libraries import NumPy, is_on_gpu, library_of, on_host
from femgpu.assembly.loop import Data, Function, Loop
from femgpu.assembly.reference import WAYS, serial, serial_finish
from femgpu.assembly.template import RESULT, Key, Template
from femgpu.backends import Backend, select_backend
from femgpu.errors import InputError
from femgpu.kernel.code import Launch
from femgpu.mesh import Mesh
from femgpu.topology import Dual, median_dual, unique_edges


class Bound(NamedTuple):
    """One evaluation, not yet run. `domain.record(launches)` replays it; `results()` is what a call gives."""

    domain: Domain
    launches: list[Launch]
    results: Callable[[], Any]


def _bare(results: dict[str, Any]) -> Any:
    return results["total"] if results.keys() == {"total"} else results


@dataclass(frozen=True, eq=False)
class Assembler:
    """Calls `function` for each edge or cell, and combines what it returns at the nodes.

    Call it with the function's parameters by name: arrays with a row a node, `PerEntity` arrays, and numbers
    or tuples. It gives a new array with a row a node, or a dict of them if the function returns a dict.
    The first call plans and compiles. `dataclasses.replace` makes one with other options.

    function : see `Loop`. With a mesh it may also take `x`, the nodes' coordinates; `volume`, their dual
        volumes; and, over edges, `normal`, the dual face's area vector from the first node to the second.
    mesh : a mesh, or just the number of nodes
    over : "edges", "cells", an array with a row of node numbers for each entity, or a dict of such arrays
    data : arguments for every call that does not give its own. NumPy arrays among them are copied once.
    finish : a function of one node's totals and data, whose results are returned in place of the totals
    combine : "min" or "max", for the names that are not summed
    reversible : promises that an edge gives the same whichever end comes first, which makes `gather` faster
    """

    function: Function
    mesh: Mesh | int
    over: str | Array | Mapping[str, Array]
    data: Data = field(default_factory=dict)
    _: KW_ONLY
    finish: Function | None = None
    combine: Mapping[str, str] = field(default_factory=dict)
    reversible: bool = False
    strategy: str = "auto"
    backend: str | Backend = "auto"
    precision: str = "double"

    def __call__(self, /, **arguments: Any) -> Any:
        inputs, numbers = self._sorted(arguments)
        libraries = self._libraries(inputs)
        leader = self._leader(libraries)
        with leader.on_device():
            domain, launches, results = self._bind(arguments, inputs, numbers, libraries)
            streams = {each.stream() for each in libraries.values()}
            domain.backend.enqueue(launches, [stream for stream in streams if stream is not None])
            return results()

    def bind(self, /, **arguments: Any) -> Bound:
        """The launches of a call, for timing or replaying. Numbers are those of the latest call or bind."""
        inputs, numbers = self._sorted(arguments)
        return self._bind(arguments, inputs, numbers, self._libraries(inputs))

    def reference(self, /, **arguments: Any) -> Any:
        """What a call gives, from a serial loop in Python over NumPy arrays, in double precision."""
        inputs, numbers = self._sorted(arguments)
        constants = {name: value[()] for name, value in numbers.items()}

        def arrays(block: str) -> dict[str, Array]:
            found = {name: each.blocks[block] for name, each in inputs.items() if block in each.blocks}
            return {name: on_host(name, array, np.float64) for name, array in found.items()}

        on_nodes = arrays(NODES)
        parts = [
            serial(self.function, rows, self.size, on_nodes, arrays(block), constants, self.combine)
            for block, rows in self.entities.items()
        ]
        totals = {
            name: reduce(WAYS[self.combine.get(name, "sum")], (part[name] for part in parts))
            for name in parts[0]
        }
        if self.finish:
            totals = serial_finish(self.finish, self.size, on_nodes | totals, constants)
        return _bare(totals)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.mesh.points) if isinstance(self.mesh, Mesh) else self.mesh

    @cached_property
    def entities(self) -> dict[str, Array]:
        """Rows of node numbers, in the order that `PerEntity` arrays follow: by cell type, or as "edges"."""
        if isinstance(self.over, str):
            if self.over not in ("edges", "cells") or not isinstance(self.mesh, Mesh):
                raise InputError(
                    f"Cannot loop over {self.over!r}. Give a mesh and 'edges' or 'cells', or rows of nodes."
                )
            return {"edges": unique_edges(self.mesh)} if self.over == "edges" else dict(self.mesh.cells)
        blocks = self.over if isinstance(self.over, Mapping) else {"rows": self.over}
        if not blocks or not all(len(rows) for rows in blocks.values()) or {NODES, RESULT} & blocks.keys():
            raise InputError(
                f"Each block of entities needs a row, and a name other than {NODES} or {RESULT}."
            )
        return {block: np.asarray(rows) for block, rows in blocks.items()}

    @cached_property
    def _parameters(self) -> list[str]:
        functions = filter(None, (self.function, self.finish))
        return [name for function in functions for name in inspect.signature(function).parameters]

    @cached_property
    def _dual(self) -> Dual:
        assert isinstance(self.mesh, Mesh)
        return median_dual(self.mesh)

    def _geometry(self, name: str) -> Any:
        if not isinstance(self.mesh, Mesh):
            return None
        if name == "normal" and isinstance(self.over, str) and self.over == "edges":
            return PerEntity(self._dual.normals, oriented=True)
        return self.mesh.points if name == "x" else self._dual.volumes if name == "volume" else None

    def _sorted(self, arguments: Data) -> tuple[dict[str, Input], dict[str, Array]]:
        """The arrays and the numbers that the functions take."""
        given = {**self.data, **arguments}
        if unknown := given.keys() - self._parameters:
            raise InputError(
                f"{name_of(self.function)} does not take {min(unknown)!r}. "
                f"It takes: {', '.join(dict.fromkeys(self._parameters))}."
            )
        found = {
            name: checked(name, value, self.size, self.entities)
            for name in self._parameters
            if (value := given[name] if name in given else self._geometry(name)) is not None
        }
        inputs = {name: each for name, each in found.items() if isinstance(each, Input)}
        return inputs, {name: each for name, each in found.items() if not isinstance(each, Input)}

    @staticmethod
    def _libraries(inputs: Mapping[str, Input]) -> dict[Key, NumPy]:
        return {
            (name, block): library_of(name, array)
            for name, each in inputs.items()
            for block, array in each.blocks.items()
        }

    @staticmethod
    def _leader(libraries: Mapping[Key, NumPy]) -> NumPy:
        """The library that makes the results: that of the first array on a GPU."""
        return next(filter(is_on_gpu, libraries.values()), NumPy())

    @cached_property
    def _made(self) -> dict[Any, Any]:
        return {}

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _loops(self, ordinal: int) -> tuple[Domain, dict[str, Loop]]:
        backend = self.backend
        if isinstance(backend, str):
            backend = select_backend(backend, self.precision, ordinal)
        domain = Domain(self.size, backend, self.strategy)
        return domain, {
            block: Loop(
                domain.entities(rows, reversible=self.reversible),
                self.function,
                {},
                self.finish,
                self.combine,
            )
            for block, rows in self.entities.items()
        }

    def _bind(
        self, arguments: Data, inputs: dict[str, Input], numbers: Data, libraries: Mapping[Key, NumPy]
    ) -> Bound:
        leader = self._leader(libraries)
        domain, loops = self._once("loops", lambda: self._loops(leader.ordinal))
        backend = domain.backend
        lent = {name for (name, _), each in libraries.items() if name in arguments or is_on_gpu(each)}
        forms = {name: each.form for name, each in inputs.items() if name in lent}
        buffers = {
            (name, block): library.buffer(name, inputs[name].blocks[block], backend)
            for (name, block), library in libraries.items()
            if name in lent
        }

        def upload(name: str, block: str) -> Any:
            values = on_host(name, inputs[name].blocks[block], np.float64)
            if block == NODES:
                return domain.field(values)
            return loops[block].entities.field(values, inputs[name].oriented)

        def trace() -> Template:
            kept = [key for key in libraries if key[0] not in lent]
            resident = {key: self._once(key, partial(upload, *key)) for key in kept}
            return Template(domain, loops, resident, forms, numbers)

        signature = "template", *forms.items(), *((name, value.shape) for name, value in numbers.items())
        template: Template = self._once(signature, trace)
        shapes = {name: (self.size, *shape) for name, shape in template.shapes.items()}
        buffers |= {(name, RESULT): leader.empty(shape, backend) for name, shape in shapes.items()}

        def results() -> Any:
            return _bare(
                {name: leader.array(buffers[name, RESULT], x, backend) for name, x in shapes.items()}
            )

        return Bound(domain, template.launches(buffers, numbers), results)
