"""The first-order scheme, linearised: the blocks of a matrix that the steady solver sweeps.

Blocks are (variables, variables), by the conserved state. Roe's dissipation stands in for every flux's, and
is frozen: that keeps the diagonal dominant where the true derivative would not.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from femgpu.kernel.derivatives import derivatives
from femgpu.physics.flow.gas import conserved, direction_and_area, parts, state
from femgpu.physics.flow.scheme import Scheme, Terms
from femgpu.physics.flow.viscous import across, diffusing, diffusing_change, viscous_flux
from femgpu.physics.flow.walls import permitted
from femgpu.pointwise import Real, Vector, maximum, reciprocal, rsqrt, where

_LEAST_FIX = 0.01  # keeps the diagonal regular where the gas is still; more would slow boundary layers


def identity(size: int) -> Vector:
    return np.eye(size, dtype=int).astype(object)


def inverted(matrix: Vector) -> Vector:
    """By Gauss-Jordan elimination with row exchanges."""
    size = len(matrix)
    rows = list(np.hstack([matrix, identity(size)]))
    for n in range(size):
        for other in range(n + 1, size):
            larger = abs(rows[other][0]) > abs(rows[n][0])
            rows[n], rows[other] = where(larger, rows[other], rows[n]), where(larger, rows[n], rows[other])
        pivot = rows[n][1:] * reciprocal(rows[n][0])
        rows = [pivot if other == n else row[1:] - pivot * row[0] for other, row in enumerate(rows)]
    return np.array(rows)


def _pressure_change(velocity: Vector, gamma: float) -> Vector:
    return state(0.5 * (velocity @ velocity), -velocity, 1) * (gamma - 1)


def _enthalpy(primitive: Vector, gamma: float) -> Real:
    density, velocity, pressure = parts(primitive)
    return gamma / (gamma - 1) * pressure * reciprocal(density) + 0.5 * (velocity @ velocity)


def primitive_change(primitive: Vector, gamma: float) -> Vector:
    """The derivative of the primitive state by the conserved one."""
    density, velocity, _ = parts(primitive)
    unit = identity(len(primitive))
    moving = (unit[1:-1] - np.outer(velocity, unit[0])) * reciprocal(density)
    return np.array([unit[0], *moving, _pressure_change(velocity, gamma)])


def convection(primitive: Vector, normal: Vector, gamma: float) -> Vector:
    """The derivative of a state's own flux through an area."""
    velocity = parts(primitive)[1]
    speed = velocity @ normal
    carried = np.outer(state(1, velocity, _enthalpy(primitive, gamma)), state(-speed, normal, 0))
    pushed = np.outer(state(0, normal, speed), _pressure_change(velocity, gamma))
    return identity(len(primitive)) * speed + carried + pushed


def dissipation(left: Vector, right: Vector, normal: Vector, gamma: float, fix: Real) -> Vector:
    """`convection` at Roe's mean state, with each wave's speed made positive."""
    n, area = direction_and_area(normal)
    weight = reciprocal(1 + left[0] * rsqrt(left[0] * right[0]))
    velocity = parts(left)[1] + (parts(right)[1] - parts(left)[1]) * weight
    enthalpy = _enthalpy(left, gamma) + (_enthalpy(right, gamma) - _enthalpy(left, gamma)) * weight
    sound_squared = (gamma - 1) * (enthalpy - 0.5 * (velocity @ velocity))
    per_sound, speed = rsqrt(sound_squared), velocity @ n
    sound = sound_squared * per_sound
    floor = fix * (abs(speed) + sound)
    slow, middle, fast = (area * maximum(abs(wave), floor) for wave in (speed - sound, speed, speed + sound))
    even, odd = 0.5 * (fast + slow) - middle, 0.5 * (fast - slow) * per_sound
    pressure, parting = _pressure_change(velocity, gamma), state(-speed, n, 0)
    carried = np.outer(state(1, velocity, enthalpy), pressure * (even * per_sound**2) + parting * odd)
    pushed = np.outer(state(0, n, speed), pressure * odd + parting * even)
    return identity(len(left)) * middle + carried + pushed


@dataclass(frozen=True)
class Linearised(Scheme):
    """A node's row is scaled as its residual is: by its time step at a CFL number of one, over its volume.

    The functions of the open boundaries give their part of the diagonal block.
    """

    def _fix(self, w: Vector) -> Real:
        return 1.0 if self.flux == "rusanov" else maximum(self.fix_of(w), _LEAST_FIX)

    def _through(self, w: Vector, ghost: Vector, normal: Vector) -> Terms:
        own, half = self.primitive(w[0]), 0.5 * normal
        damping = dissipation(own, ghost, half, self.gamma, self._fix(w))
        follows = derivatives(conserved(ghost, self.gamma), own, primitive_change(own, self.gamma))
        outer = (convection(ghost, half, self.gamma) - damping) @ follows
        return {"opening": [convection(own, half, self.gamma) + damping + outer]}

    def _friction(self, ends: Vector, normal: Vector, x: Vector, transport: Vector) -> list[Vector]:
        """For each end, the derivative of the viscous flux, from the gradient across the face alone."""
        values, steepest = 0.5 * (diffusing(ends[0]) + diffusing(ends[1])), across(normal, x)
        columns = [
            viscous_flux(values, np.outer(unit, steepest), normal, transport, self.gamma)
            for unit in identity(len(values))
        ]
        return [
            np.transpose(columns) @ diffusing_change(end, primitive_change(end, self.gamma)) for end in ends
        ]

    def couplings(
        self, w: Vector, normal: Vector, scale: Vector, x: Any = None, transport: Any = None
    ) -> Terms:
        """The derivatives of a link's flux by its second node, `block`, and by its first.

        The first node's own flux is linear in the area, so only the areas are summed for it.
        """
        ends, half = self.primitive(w), normal * (0.5 * scale[0])
        diagonal = dissipation(ends[0], ends[1], half, self.gamma, self._fix(w))
        block = convection(ends[1], half, self.gamma) - diagonal
        if transport is not None:
            near, far = self._friction(ends, normal, x, transport * np.array([scale[0], 1, 1]))
            diagonal, block = diagonal - near, block + far
        return {"block": block, "diagonal": [diagonal], "closure": [half]}

    def inverse_diagonal(
        self,
        diagonal: Vector,
        closure: Vector,
        w: Vector,
        scale: Real,
        per_cfl: Real,
        opening: Any = None,
        blocked: Any = None,
        held: Any = None,
    ) -> Terms:
        """It turns a residual into a change that the walls permit."""
        unit = identity(self.variables)
        diagonal = diagonal + convection(self.primitive(w), closure, self.gamma) + unit * per_cfl
        diagonal = diagonal if opening is None else diagonal + opening * scale
        free = permitted(unit, blocked, held)
        return {"inverse": inverted(free @ (diagonal - unit) + unit) @ free}
