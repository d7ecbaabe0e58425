"""The mesh as a solver holds it: renumbered for speed, on a back end. Users see only the file's order."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Field
from femgpu.backends import Backend
from femgpu.mesh import Mesh
from femgpu.topology import renumber


class Part:
    def __init__(self, mesh: Mesh, backend: Backend, strategy: str, ordering: str) -> None:
        self.mesh, self._order, _ = renumber(mesh, ordering)
        self.node_count = len(mesh.points)
        self.domain = Domain(len(self._order), backend, strategy)

    def from_file_order(self, values: Array) -> Array:
        return values[self._order]

    def in_file_order(self, values: Array) -> Array:
        ordered = np.empty_like(values)
        ordered[self._order] = values
        return ordered

    def collect(self, field: Field) -> Array:
        return self.in_file_order(field.read())

    def place_of(self, node: int) -> dict[str, Any]:
        """The file's number and the coordinates of a node, as `Failure` takes them."""
        return {"number": int(self.mesh.node_ids[node]), "place": tuple(self.mesh.points[node].tolist())}
