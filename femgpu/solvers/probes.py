"""Fields at chosen points, at every step. The device logs the nodes around them; the host interpolates."""

from collections.abc import Mapping
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Launch, Log, Scalar
from femgpu.assembly.binding import Parts
from femgpu.assembly.loop import Data, Function
from femgpu.case import Case
from femgpu.mesh import Mesh
from femgpu.solvers.part import Part
from femgpu.topology import Location, locate


def _places(case: Case, mesh: Mesh) -> dict[str, Location]:
    places = {}
    points = np.array(list(case.probes.values()))
    for (name, point), found in zip(case.probes.items(), locate(mesh, points), strict=True):
        if found is None:
            ends = mesh.points.min(axis=0), mesh.points.max(axis=0)
            low, high = (", ".join(f"{x:g}" for x in end) for end in ends)
            raise case.error(
                f"probe {name!r} at {list(point)} is outside the mesh, which spans ({low}) to ({high}). "
                "Move it into a cell."
            )
        places[name] = found
    return places


class Probes:
    """`shapes` names the fields that the history follows."""

    def __init__(self, case: Case, part: Part, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._part, self.parts = part, Parts(shapes, {})
        self._places = part.of_whole(partial(_places, case))
        self._file_rows = np.unique([node for place in self._places.values() for node in place.nodes])
        self._nodes, self._slots = part.owned_of(self._file_rows)
        self.logs: list[Log] = []
        suffixes = [
            f"{field}.{axis}" if shape else field
            for field, shape in shapes.items()
            for axis in "xyz"[: prod(shape)]
        ]
        self.columns = tuple(f"{name}.{suffix}" for name in self._places for suffix in suffixes)

    def launches(self, sample: Function, data: Data, step: Scalar, capacity: int) -> list[Launch]:
        """`sample` is a function of a node that returns {"sample": a flat row of those fields}."""
        if not self._places:
            return []
        domain = self._part.domain
        if not self.logs:
            self._subset = domain.subset(self._nodes)
            self.logs.append(Log(domain.backend, step, capacity, (self.parts.width,), self._subset))
        return domain.map(sample, {**data, "sample": self.logs[0]}, self._subset)

    def interpolated(self, samples: Array) -> list[Array]:
        """A block of history columns for each probe, from (steps, nodes, numbers)."""
        whole = np.empty((len(samples), len(self._file_rows), samples.shape[2]))
        for slots, share in self._part.of_each((self._slots, samples)):
            whole[:, slots] = share
        # A matrix product would round differently for batches of different lengths.
        return [
            reduce(
                np.add,
                (place.weights[:, None] * whole[:, np.searchsorted(self._file_rows, place.nodes)]).swapaxes(
                    0, 1
                ),
            )
            for place in self._places.values()
        ]

    def report(self, fields: Mapping[str, Array]) -> dict[str, Any]:
        """Each of these nodal fields, which are in the part's order, at each probe."""
        report: dict[str, Any] = {name: {} for name in self._places}
        for field, values in fields.items():
            shape = values.shape[1:]
            blocks = self.interpolated(values[self._nodes].reshape(1, len(self._nodes), prod(shape)))
            for name, block in zip(self._places, blocks, strict=True):
                report[name][field] = block.reshape(shape).tolist()
        return report
