"""The discrete flow equations on the device: geometry, boundary data, and the loops that make a residual."""

from dataclasses import replace
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Field, Finish, Launch, Loop
from femgpu.assembly.loop import Data, Function
from femgpu.case.flow import Flow
from femgpu.mesh import Mesh
from femgpu.physics.flow.scheme import Scheme
from femgpu.physics.flow.viscous import ViscousScheme
from femgpu.solvers.flow.boundaries import MIRRORS, Patch, blocked_directions
from femgpu.solvers.flow.conditions import Scales, stream_data
from femgpu.topology import Dual, median_dual
from femgpu.topology.edges import whole_order

# The scheme's function for each type of open boundary.
OPENINGS = {"far-field": "far_field", "inlet": "inlet", "outlet": "outlet"}
_LEAST_DETERMINANT = 0.01  # of a gradient that is worth correcting; one is exact


def mass_outflow(outflow: Array) -> dict[str, Any]:
    return {"mass": outflow[0]}


def _skew(dual: Dual, mesh: Mesh, area: float) -> Array:
    """(nodes, dimension, dimension): the inverse of the Green-Gauss gradient of the coordinates.

    It is the identity inside a mesh of triangles or tetrahedra, and differs at boundaries and other cells.
    """
    (count, dimension), order = mesh.points.shape, whole_order(mesh, dual.edges)
    edges, normals, gradient = dual.edges[order], dual.normals[order], np.empty((count, dimension, dimension))
    lengths = mesh.points[edges[:, 1]] - mesh.points[edges[:, 0]]
    for i, j in np.ndindex(dimension, dimension):
        moment = lengths[:, i] * normals[:, j] * (area / 2)
        gradient[:, i, j] = np.bincount(edges.ravel(), moment.repeat(2), count)
    regular = np.linalg.det(gradient) > _LEAST_DETERMINANT * dual.volumes**dimension
    skew = np.tile(np.eye(dimension), (count, 1, 1))
    skew[regular] = np.linalg.inv(gradient[regular]) * dual.volumes[regular, None, None]
    return skew


class Residual:
    """Everything is in the units of `scales`."""

    def __init__(
        self, domain: Domain, mesh: Mesh, flow: Flow, scheme: Scheme, scales: Scales, patches: list[Patch]
    ):
        self.domain, self.scheme, self._flow, self._scales = domain, scheme, flow, scales
        dual = median_dual(mesh)
        self.edges, self.normals = domain.entities(dual.edges, reversible=True), dual.normals
        np.divide(dual.normals, scales.area, out=dual.normals)
        self.data: dict[str, Any] = {
            "normal": self.edges.field(dual.normals, oriented=True),
            "volume": domain.field(dual.volumes / (scales.area * scales.length)),
        }
        self._stream = domain.scalars(**stream_data(flow, scales))
        self.data |= self._stream
        if scheme.order == 2 or flow.reynolds:
            self.data["x"] = domain.field((mesh.points - scales.centre) / scales.length)
        if scheme.order == 2:
            self.data["slope"] = domain.zeros((scheme.variables, mesh.dimension))
        if flow.reynolds:
            self.data["skew"] = domain.field(_skew(dual, mesh, scales.area))
            same = scheme.order == 2 and scheme.limiter == "none"
            self.data["full_slope"] = (
                self.data["slope"] if same else domain.zeros((scheme.variables, mesh.dimension))
            )
        self.outer = domain.subset(np.unique(np.concatenate([patch.nodes for patch in patches])))
        self.blocked = self._add_walls([patch for patch in patches if patch.condition.type in MIRRORS])
        by_type = [[patch for patch in patches if patch.condition.type == kind] for kind in OPENINGS]
        self.openings = [self._opening(chosen) for chosen in by_type if chosen]

    def aim(self, flow: Flow) -> None:
        """Take another Mach number or angle of attack. Recorded launches follow."""
        self._stream.write(**stream_data(flow, self._scales))

    def on_outer(self, patches: list[Patch], values: list[Array]) -> Array:
        """The sum at each boundary node of a row for each node of each patch."""
        total = np.zeros((self.outer.size, *values[0].shape[1:]))
        for patch, rows in zip(patches, values, strict=True):
            total[np.searchsorted(self.outer.members, patch.nodes)] += rows
        return total

    def _add_walls(self, walls: list[Patch]) -> Array:
        blocked = blocked_directions(walls, self.outer.members, self.scheme.dimension)
        if walls:
            areas = [np.linalg.norm(wall.normals, axis=1) / self._scales.area for wall in walls]
            self.data["blocked"] = self.domain.field(blocked, self.outer)
            self.data["wall_area"] = self.domain.field(self.on_outer(walls, areas), self.outer)
        return blocked

    def _opening_data(self, patch: Patch) -> dict[str, Array]:
        """What the scheme's function for an open patch needs to know of each of its nodes."""
        condition, scales, count = patch.condition, self._scales, len(patch.nodes)
        data = {"normal": patch.normals / scales.area}
        if condition.total_pressure and condition.total_temperature:
            density = condition.total_pressure / (self._flow.gas_constant * condition.total_temperature)
            reservoir = density / scales.density, condition.total_pressure / scales.pressure
            direction = np.broadcast_to(condition.direction or -patch.normals, patch.normals.shape)
            data["reservoir"] = np.tile(reservoir, (count, 1))
            data["direction"] = direction / np.linalg.norm(direction, axis=1, keepdims=True)
        if condition.pressure:
            data["back_pressure"] = np.full(count, condition.pressure / scales.pressure)
        return data

    def _opening(self, patches: list[Patch]) -> Loop:
        """One loop over open patches of one type."""
        entities = self.domain.entities(
            np.concatenate([each.nodes for each in patches])[:, None], onto=self.outer
        )
        rows = [self._opening_data(patch) for patch in patches]
        data = {name: entities.field(np.concatenate([each[name] for each in rows])) for name in rows[0]}
        return Loop(entities, getattr(self.scheme, OPENINGS[patches[0].condition.type]), data)

    def open_loops(self, scheme: Scheme, data: Data) -> list[Loop]:
        """The loops over the open boundaries, with this scheme's functions."""
        return [
            replace(loop, function=getattr(scheme, loop.function.__name__), data={**data, **loop.data})
            for loop in self.openings
        ]

    def slopes(self, w: Field) -> list[Launch]:
        scheme, data = self.scheme, self.data | {"w": w}
        if scheme.order == 1 and not self._flow.reynolds:
            return []
        gradients = Loop(self.edges, scheme.differences, data, scheme.gradient)
        if scheme.limiter == "none":
            return self.domain.assemble(gradients)
        gradients = replace(gradients, combine={"rise": "max", "fall": "min"})
        extremes = {"up": "max", "down": "min"}
        return self.domain.assemble(
            Loop(self.edges, scheme.reaches, data, scheme.limited, extremes, gradients)
        )

    def fluxes(self, w: Field, finish: Function | Finish, data: Data, waves: bool = False) -> list[Launch]:
        """`finish` gets each node's `outflow` and, if asked, `waves` and `shock`. Slopes must be current."""
        scheme, data = self.scheme, {**self.data, **data, "w": w}
        openings = self.open_loops(scheme, data)
        if isinstance(scheme, ViscousScheme):
            openings += [replace(loop, function=scheme.open_stress) for loop in openings]
        combine = {"shock": "max"} if waves and scheme.senses_shocks else {}
        function = scheme.fluxes_and_waves if waves else scheme.fluxes
        return self.domain.assemble(*openings, Loop(self.edges, function, data, finish, combine))

    def mass_flows(self, patches: list[Patch], primitive: Array) -> list[float]:
        """What the scheme lets out of each patch, in the case's units, so that a steady flow's balance.

        primitive : (nodes, variables), scaled
        """
        scales, scalars = self._scales, self.domain.scalars(**{str(n): 0.0 for n in range(len(patches))})
        rows = np.pad(primitive[self.outer.members], [(0, 0), (0, self.scheme.senses_shocks)])
        data = self.data | {"w": self.domain.field(rows, self.outer)}
        finish, launches = Finish(mass_outflow, {"mass": "sum"}), []
        for patch, mass in zip(patches, scalars.values(), strict=True):
            if patch.condition.type in OPENINGS:
                loop = self._opening([patch])
                launches += self.domain.assemble(
                    replace(loop, data={**data, **loop.data, "mass": mass}, finish=finish)
                )
        self.domain.run(launches)
        return [float(mass) * scales.density * scales.speed * scales.area for mass in scalars.read().values()]
