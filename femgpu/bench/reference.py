"""What a loop must give: by NumPy, in double precision, with no plan, layout or kernel in common."""

from collections.abc import Callable, Iterator, Mapping
from math import inf

import numpy as np

from femgpu import threads
from femgpu.arrays import Array
from femgpu.assembly import Loop
from femgpu.assembly.binding import IDENTITY
from femgpu.assembly.reference import WAYS
from femgpu.bench.formulas import Formula
from femgpu.bench.problem import OnDevice, OnEntities, OnNodes, Problem, Shapes, Stored

_CHUNK = 16_000  # entities; a column then stays under the size at which malloc asks the system


def _in_chunks(
    count: int, work: Callable[[slice], dict[str, Array]]
) -> Iterator[tuple[slice, dict[str, Array]]]:
    """In order, so that sums do not depend on the threads."""
    chunks, workers = [slice(at, min(at + _CHUNK, count)) for at in range(0, count, _CHUNK)], threads.count()
    for first in range(0, len(chunks), workers):
        some = chunks[first : first + workers]
        yield from zip(some, threads.pool(workers).map(work, some), strict=True)


class Reference:
    """The data are first rounded to `real`, as the device holds them.

    useful_bytes : the node numbers, the data that the results depend on, and the results, each counted once
    """

    def __init__(self, problem: Problem, real: np.dtype) -> None:
        self._problem, self._real, data = problem, real, problem.data
        self._on_nodes = {name: x.values for name, x in data.items() if isinstance(x, OnNodes)}
        self._on_entities = {name: x.values for name, x in data.items() if isinstance(x, OnEntities)}
        self._constants = {name: x for name, x in data.items() if not isinstance(x, Stored)}
        self._constants |= {name: x.values for name, x in data.items() if isinstance(x, OnDevice)}
        self._used: set[tuple[str, tuple[int, ...]]] = set()
        self._scales: dict[str, float] = {}
        if prelude := problem.loop.prelude:
            totals = self._totals(prelude)
            self._on_nodes |= self._finished(prelude.finish, totals) if callable(prelude.finish) else totals
            self._scales.clear()
        self.results = self._totals(problem.loop)
        self.shapes: Shapes = {name: values.shape[1:] for name, values in self.results.items()}
        self.useful_bytes = problem.nodes.nbytes + sum(self._bytes_of(name) for name, _ in self._used)
        self.useful_bytes += sum(values.size * real.itemsize for values in self.results.values())

    def _bytes_of(self, name: str) -> int:
        """Of one column."""
        if not isinstance(item := self._problem.data.get(name), OnNodes | OnEntities):
            return 0
        rows = item.members if isinstance(item, OnNodes) and item.members is not None else item.values
        return len(rows) * (self._real.itemsize if item.values.dtype.kind == "f" else 4)

    def _rounded(self, values: Array) -> Array:
        return values.astype(self._real, copy=False) if values.dtype.kind == "f" else values

    def _totals(self, loop: Loop) -> dict[str, Array]:
        nodes, receivers = self._problem.nodes, self._problem.receivers
        rows = {name: ((nodes.shape[1], *x.shape[1:]), x.dtype) for name, x in self._on_nodes.items()}
        rows |= {name: (x.shape[1:], x.dtype) for name, x in self._on_entities.items()}
        formula = Formula(loop.function, rows, self._constants)
        self._used |= {(name, at[name in self._on_nodes :]) for name, at in formula.inputs.values()}

        def evaluate(chunk: slice) -> dict[str, Array]:
            corners = nodes[chunk].T.astype(np.intp, "C")

            def column(name: str, at: tuple[int, ...]) -> Array:
                if name in self._on_nodes:
                    return self._rounded(_column(self._on_nodes[name], at[1:])[corners[at[0]]])
                return self._rounded(_column(self._on_entities[name], at)[chunk]).copy()

            return formula(column, corners.shape[1])

        ways = {
            name: loop.combine.get(name, "sum") for name in formula.shapes if name not in self._on_entities
        }
        found = {
            name: np.full((*shape[1:], self._problem.size), IDENTITY[ways[name]])
            if name in ways
            else np.empty((*shape, len(nodes)))
            for name, shape in formula.shapes.items()
        }
        for chunk, results in _in_chunks(len(nodes), evaluate):
            targets = nodes[chunk, :receivers].T.astype(np.intp, "C")
            for name, values in results.items():
                self._scales[name] = max(self._scales.get(name, 0.0), _largest(values))
                if name not in ways:
                    found[name][..., chunk] = values
                    continue
                for corner, *at in np.ndindex(values.shape[:-1]):
                    WAYS[ways[name]].at(found[name][*at], targets[corner], values[corner, *at])
        return {name: np.moveaxis(values, -1, 0) for name, values in found.items()}

    def _finished(self, finish: Callable[..., object], totals: dict[str, Array]) -> dict[str, Array]:
        arrays, size = self._on_nodes | totals, self._problem.size
        rows = {name: (x.shape[1:], x.dtype) for name, x in arrays.items()}
        formula = Formula(finish, rows, self._constants, given=list(totals))
        self._used |= {each for each in formula.inputs.values() if each[0] not in totals}

        def evaluate(chunk: slice) -> dict[str, Array]:
            return formula(
                lambda name, at: self._rounded(_column(arrays[name], at)[chunk]), chunk.stop - chunk.start
            )

        parts = [results for _, results in _in_chunks(size, evaluate)]
        return {name: np.moveaxis(np.concatenate([x[name] for x in parts], -1), -1, 0) for name in parts[0]}

    @property
    def is_blank(self) -> bool:
        """Whether every contribution is zero, so that a check proves little."""
        return not any(self._scales.values())

    def error(self, results: Mapping[str, Array]) -> float:
        """The largest difference, relative to the largest total or contribution of its name."""
        worst = 0.0
        for name, wanted in self.results.items():
            got = results[name]
            same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
            difference = abs(np.subtract(got, wanted, where=~same, out=np.zeros(got.shape))).max(initial=0)
            if difference:
                scale = max(self._scales[name], _largest(wanted))
                worst = max(worst, float(difference / scale) if scale and difference < inf else inf)
        return worst


def _column(values: Array, at: tuple[int, ...]) -> Array:
    return np.moveaxis(values, 0, -1)[at]


def _largest(values: Array) -> float:
    sizes = abs(values)
    largest = sizes.max(initial=0)
    return float(largest if largest < inf else sizes.max(initial=0, where=sizes < inf))
