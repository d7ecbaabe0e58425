"""Fields at chosen points, at every step. The device logs the nodes around them; the host interpolates."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Launch, Log, Scalar
from femgpu.assembly.binding import Parts
from femgpu.assembly.loop import Data, Function
from femgpu.case import Case
from femgpu.solvers.part import Part
from femgpu.topology import locate


class Probes:
    """`shapes` names the fields that the history follows."""

    def __init__(self, case: Case, part: Part, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._part, self.parts = part, Parts(shapes, {})
        self._places = {}
        points = np.array(list(case.probes.values()))
        for (name, point), found in zip(case.probes.items(), locate(part.mesh, points), strict=True):
            if found is None:
                low, high = (
                    ", ".join(f"{x:g}" for x in end)
                    for end in (part.mesh.points.min(0), part.mesh.points.max(0))
                )
                raise case.error(
                    f"probe {name!r} at {list(point)} is outside the mesh, which spans ({low}) to ({high}). "
                    "Move it into a cell."
                )
            self._places[name] = found
        self._nodes = np.unique([node for place in self._places.values() for node in place.nodes])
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
        return [
            place.weights @ samples[:, np.searchsorted(self._nodes, place.nodes)]
            for place in self._places.values()
        ]

    def report(self, fields: Mapping[str, Array]) -> dict[str, Any]:
        """Each of these nodal fields, which are in the part's order, at each probe."""
        return {
            name: {field: (place.weights @ values[place.nodes]).tolist() for field, values in fields.items()}
            for name, place in self._places.items()
        }
