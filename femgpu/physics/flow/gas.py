"""States of a perfect gas.

primitive : (density, *velocity, pressure)
conserved : (density, *momentum, total energy a volume)
"""

import numpy as np

from femgpu.pointwise import Real, Vector, reciprocal, rsqrt


def state(first: Real, middle: Vector, last: Real) -> Vector:
    return np.array([first, *middle, last])


def parts(row: Vector) -> tuple[Real, Vector, Real]:
    return row[0], row[1:-1], row[-1]


def conserved(primitive: Vector, gamma: float) -> Vector:
    density, velocity, pressure = parts(primitive)
    kinetic = 0.5 * density * (velocity * velocity).sum(axis=0)
    return state(density, density * velocity, pressure * (1 / (gamma - 1)) + kinetic)


def primitive(conserved: Vector, gamma: float) -> Vector:
    density, momentum, energy = parts(conserved)
    velocity = momentum * reciprocal(density)
    return state(density, velocity, (gamma - 1) * (energy - 0.5 * (momentum * velocity).sum(axis=0)))


def sound_speed(primitive: Vector, gamma: float) -> Real:
    pressure = gamma * primitive[-1]
    return pressure * rsqrt(pressure * primitive[0])


def is_physical(primitive: Vector) -> Real:
    return (primitive[0] > 0) & (primitive[-1] > 0)


def area_and_inverse(normal: Vector) -> tuple[Real, Real]:
    """An area vector's length and its reciprocal, which is finite even if the vector vanishes."""
    square = sum(normal * normal, start=1e-36)
    inverse = rsqrt(square)
    return square * inverse, inverse


def direction_and_area(normal: Vector) -> tuple[Vector, Real]:
    """An area vector's unit vector and length. One that vanishes gives zeros."""
    area, inverse = area_and_inverse(normal)
    return normal * inverse, area
