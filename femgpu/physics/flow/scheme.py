"""The edge-based finite-volume scheme on the median dual: the functions that loops call.

w : the primitive state, and after it the node's entropy fix where that follows the shocks
x : coordinates
normal : a dual face's area vector, from an edge's first node to its second, or out of the boundary
slope : limited gradients of the primitive state, (variables, dimension), halved to reach an edge's midpoint
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from femgpu.physics.flow.fluxes import FLUXES, Damping
from femgpu.physics.flow.gas import direction_and_area, is_physical
from femgpu.physics.flow.ghosts import ghost_far_field, ghost_inlet, ghost_outlet
from femgpu.physics.flow.limiters import LIMITERS
from femgpu.physics.flow.walls import mirrored_gradient
from femgpu.pointwise import Real, Vector, maximum, minimum, reciprocal, where

Terms = dict[str, Any]

_QUIET_FIX = 0.001
# Values of |p1 - p2| / (p1 + p2) between which the fix rises to one: pressure ratios of 2 and 9.
_SHOCK_BEGINS, _SHOCK_IS_STRONG = 1 / 3, 0.8


def fix_at_shock(shock: Real) -> Real:
    """The entropy fix at a node, from its largest relative pressure jump.

    It is large on every edge of a node in a strong shock, also those along the shock, where a sharp flux
    lets a carbuncle grow; and negligible elsewhere, so contacts and boundary layers stay sharp.
    """
    return minimum(
        maximum((shock - _SHOCK_BEGINS) * (1 / (_SHOCK_IS_STRONG - _SHOCK_BEGINS)), _QUIET_FIX), 1.0
    )


@dataclass(frozen=True)
class Scheme:
    dimension: int
    gamma: float
    flux: str
    order: int
    limiter: str
    entropy_fix: float | None  # None follows the shocks

    @property
    def variables(self) -> int:
        return self.dimension + 2

    @property
    def senses_shocks(self) -> bool:
        return self.entropy_fix is None and self.flux != "rusanov"

    def primitive(self, w: Vector) -> Vector:
        return w[..., : self.variables]

    def fix_of(self, w: Vector) -> Real:
        """The entropy fix of an edge or of a boundary node."""
        return maximum(w[0, -1], w[-1, -1]) if self.senses_shocks else self.entropy_fix or 0.0

    def riemann(self, left: Vector, right: Vector, normal: Vector, w: Vector) -> tuple[Vector, Real]:
        """The flux and wave rate between two states, with the entropy fix of the nodes in `w`."""
        return FLUXES[self.flux](left, right, normal, self.gamma, Damping(self.fix_of(w), self.senses_shocks))

    def differences(self, w: Vector, normal: Vector) -> Terms:
        """Green-Gauss terms, relative to each node's own value, and the jumps that bound its slopes."""
        jump = self.primitive(w[1] - w[0])
        moment = np.outer(jump, normal)
        terms: Terms = {"moment": (moment, moment)}
        return terms | ({"rise": (jump, -jump), "fall": (jump, -jump)} if LIMITERS[self.limiter] else {})

    def gradient(self, moment: Vector, volume: Real, blocked: Any = None, **bounds: Vector) -> Terms:
        """Half of the gradient, which is the change from a node to an edge's midpoint over the whole edge."""
        gradient = moment * (0.25 * reciprocal(volume))
        gradient = gradient if blocked is None else mirrored_gradient(gradient, blocked)
        return {"gradient": gradient, **bounds} if bounds else {"slope": gradient}

    def reaches(self, gradient: Vector, x: Vector) -> Terms:
        changes = gradient[0] @ (x[1] - x[0]), gradient[1] @ (x[0] - x[1])
        return {"up": changes, "down": changes}

    def limited(self, gradient: Vector, rise: Vector, fall: Vector, up: Vector, down: Vector) -> Terms:
        limiter = LIMITERS[self.limiter]
        assert limiter
        rooms = zip(maximum(rise, 0.0), minimum(fall, 0.0), strict=True)
        reaches = zip(maximum(up, 0.0), minimum(down, 0.0), strict=True)
        return {"slope": np.array(list(map(limiter, rooms, reaches)))[:, None] * gradient}

    def faces(self, w: Vector, x: Vector, slope: Vector) -> tuple[Vector, Vector]:
        """The states on the two sides of an edge's dual face; the nodes' own where slopes give nonsense."""
        left, right = self.primitive(w)
        if slope is None:
            return left, right
        near, far, edge = left, right, x[1] - x[0]
        for axis, length in enumerate(edge):
            near, far = near + slope[0, :, axis] * length, far - slope[1, :, axis] * length
        sound = is_physical(near) & is_physical(far)
        return where(sound, near, left), where(sound, far, right)

    def fluxes(self, w: Vector, normal: Vector, x: Any = None, slope: Any = None) -> Terms:
        flux, _ = self.riemann(*self.faces(w, x, slope), normal, w)
        return {"outflow": (flux, -flux)}

    def fluxes_and_waves(self, w: Vector, normal: Vector, x: Any = None, slope: Any = None) -> Terms:
        """Also the rate at which waves sweep the face, and the relative jump in pressure across it."""
        flux, waves = self.riemann(*self.faces(w, x, slope), normal, w)
        terms: Terms = {"outflow": (flux, -flux), "waves": (waves, waves)}
        if self.senses_shocks:
            pressure = self.primitive(w)[:, -1]
            terms["shock"] = [abs(pressure[1] - pressure[0]) * reciprocal(pressure[0] + pressure[1])] * 2
        return terms

    def _through(self, w: Vector, ghost: Vector, normal: Vector) -> Terms:
        flux, waves = self.riemann(self.primitive(w[0]), ghost, normal, w)
        return {"outflow": [flux], "waves": [waves]}

    def far_field(self, w: Vector, normal: Vector, free_stream: Vector) -> Terms:
        n, _ = direction_and_area(normal)
        return self._through(w, ghost_far_field(self.primitive(w[0]), n, free_stream, self.gamma), normal)

    def inlet(self, w: Vector, normal: Vector, reservoir: Vector, direction: Vector) -> Terms:
        n, _ = direction_and_area(normal)
        return self._through(
            w, ghost_inlet(self.primitive(w[0]), n, reservoir, direction, self.gamma), normal
        )

    def outlet(self, w: Vector, normal: Vector, back_pressure: Real) -> Terms:
        n, _ = direction_and_area(normal)
        return self._through(w, ghost_outlet(self.primitive(w[0]), n, back_pressure, self.gamma), normal)
