"""No-slip walls: what they hold at their nodes, and the shear and heat that holding it takes."""

import numpy as np

from femgpu.arrays import Array
from femgpu.case import FlowCase, evaluate
from femgpu.solvers.flow.boundaries import MIRRORS, Patch, blocked_directions
from femgpu.solvers.flow.conditions import Scales


class NoSlip:
    """Arrays have a row for each of the sorted boundary nodes `outer`, in the units of `scales`.

    Where walls meet, a node takes the slower one's velocity, and the mean of the temperatures by area.
    """

    def __init__(self, case: FlowCase, points: Array, patches: list[Patch], outer: Array, scales: Scales):
        self._outer, self._scales, self._gamma = outer, scales, case.flow.gamma
        count, dimension = len(outer), points.shape[1]
        solid = [patch for patch in patches if patch.condition.type in (*MIRRORS, "no-slip-wall")]
        self._along = np.eye(dimension) - blocked_directions(solid, outer, dimension)
        self._velocity, self._temperature = np.zeros((count, dimension)), np.zeros(count)
        self._area, self._cooled_area = np.zeros(count), np.zeros(count)
        for wall in (patch for patch in solid if patch.condition.type == "no-slip-wall"):
            rows, area = np.searchsorted(outer, wall.nodes), np.linalg.norm(wall.normals, axis=1)
            label = case.label(f"boundary.{wall.name}.velocity")
            given = [
                evaluate(x, points[wall.nodes], label) for x in wall.condition.velocity or [0.0] * dimension
            ]
            velocity = np.einsum("nij,jn->ni", self._along[rows], np.array(given) / scales.speed)
            slower = (velocity**2).sum(axis=1) < (self._velocity[rows] ** 2).sum(axis=1)
            taken = slower | (self._area[rows] == 0)
            self._velocity[rows[taken]] = velocity[taken]
            self._area[rows] += area
            if wall.condition.temperature:
                self._cooled_area[rows] += area
                self._temperature[rows] += area * wall.condition.temperature / case.flow.temperature
        self._stuck, self._cooled = self._area > 0, self._cooled_area > 0
        self._temperature[self._cooled] /= self._cooled_area[self._cooled]

    def held(self, blocked: Array) -> Array:
        """(nodes, variables, variables): see `physics.flow.walls`. `blocked` is that of the slip walls.

        Momentum follows mass at the wall's velocity, and so does energy at its temperature. An adiabatic
        wall adds only the work of the force that it takes.
        """
        count, dimension = self._velocity.shape
        held = np.tile(np.eye(dimension + 2), (count, 1, 1))
        held[:, 1:-1, 1:-1] -= np.where(self._stuck[:, None, None], np.eye(dimension), blocked)
        held[:, 1:-1, 0] = self._velocity
        squares = (self._velocity**2).sum(axis=1)
        held[:, -1, 0], held[:, -1, 1:-1] = squares, -self._velocity
        held[self._cooled, -1] = 0
        held[self._cooled, -1, 0] = (self._temperature / (self._gamma - 1) + squares / 2)[self._cooled]
        return held

    def impose(self, primitive: Array) -> None:
        """Give (nodes, variables) the walls' velocity and temperature, at the same pressure."""
        primitive[self._stuck, 1:-1] = self._velocity[self._stuck]
        primitive[self._cooled, 0] = primitive[self._cooled, -1] / self._temperature[self._cooled]

    def _share(self, wall: Patch, total_area: Array) -> tuple[Array, Array]:
        rows = np.searchsorted(self._outer, wall.nodes)
        area = np.linalg.norm(wall.normals, axis=1)
        return rows, area / np.where(total_area[rows] > 0, total_area[rows], np.inf)

    def shear_maps(self, wall: Patch) -> Array:
        """(wall's nodes, dimension, dimension): from a reaction's momentum to the shear force on this wall.

        The rest of that momentum is pressure, which the nodes give more exactly.
        """
        rows, share = self._share(wall, self._area)
        share *= (wall.condition.type == "no-slip-wall") * self._scales.pressure * self._scales.area
        return self._along[rows] * share[:, None, None]

    def loads(self, wall: Patch, reaction: Array) -> tuple[Array, Array]:
        """At a wall's nodes, in the case's units: the shear force on it, and the heat it gives the gas."""
        rows, share = self._share(wall, self._cooled_area)
        momentum, scales = reaction[rows, 1:-1], self._scales
        heat = ((momentum * self._velocity[rows]).sum(axis=1) - reaction[rows, -1]) * share
        unit = bool(wall.condition.temperature) * scales.pressure * scales.speed * scales.area
        return np.einsum("nij,nj->ni", self.shear_maps(wall), momentum), heat * unit + 0.0
