"""The geometry of cells and faces, worked out from the corners at each use, so that no cell stores any.

Values at the corners are first turned into modes: a simplex's edges from its first corner, or the
coefficients of the bilinear or trilinear terms of a box. A cell's volume is a sum of determinants of its
modes. Its derivatives by them, here called areas, give the gradient averaged over the cell, which is
exact for linear fields however distorted the cell is (Flanagan and Belytschko's uniform strain).
"""

from dataclasses import dataclass, field
from math import factorial
from typing import NamedTuple

import numpy as np

from femgpu.physics.solid.algebra import Tensor, cofactors, cross, narrowed, squared
from femgpu.pointwise import Real, Vector
from femgpu.topology.shapes import REFERENCE_CORNERS, shape_gradients, shape_values


class Geometry(NamedTuple):
    areas: Vector  # (modes, dimension): the derivatives of `size` by the modes
    size: Real  # the volume over the element's `share`


@dataclass(frozen=True)
class Element:
    name: str
    dimension: int
    share: float
    terms: tuple[tuple[float, tuple[int, ...]], ...]  # of the size: a weight, and the modes of a determinant
    # Each mode that a uniform strain misses, with the linear modes that it is a product of.
    hourglass: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def modes(self, values: Vector) -> Vector:
        """From (corners, dimension). Only differences count, so they alone are rounded."""
        return narrowed(values[1:] - values[0])

    def corners(self, modal: Vector) -> Vector:
        """The transpose of `modes`: forces on the corners from those on the modes."""
        return np.array([-modal.sum(axis=0), *modal])

    def spread(self, areas: Vector) -> Real:
        """The sum of the squares of the corners' areas."""
        return squared(self.corners(areas))

    def geometry(self, modes: Vector) -> Geometry:
        areas, size = np.zeros(modes.shape, object), 0
        for weight, rows in self.terms:
            derivatives = weight * cofactors(modes[list(rows)])
            areas[list(rows)] += derivatives
            size += modes[rows[0]] @ derivatives[0]
        return Geometry(areas, size)

    def pushed(self, areas: Vector, modes: Vector, deformation: Tensor) -> Vector:
        """`areas` after the deformation, which has brought the cell to `modes`."""
        return self.geometry(modes).areas

    def volumes(self, modes: Vector) -> Vector:
        """The integral of each corner's shape function."""
        count = len(modes) + 1
        return np.full(count, self.geometry(modes).size * (self.share / count), object)


def _butterflies(rows: list[Vector], transposed: bool = False) -> list[Vector]:
    """Sums and differences along each axis in turn. Bit d of a row's number belongs to axis d."""
    for bit in (1, 2, 4)[: len(rows).bit_length() - 1]:
        for n in (n for n in range(len(rows)) if not n & bit):
            low, high = rows[n], rows[n | bit]
            rows[n], rows[n | bit] = (low - high, low + high) if transposed else (low + high, high - low)
    return rows


class Box(Element):
    """A quad or hexahedron. Bit d of one more than a mode's number says whether it varies along axis d."""

    _ORDER = (0, 1, 3, 2, 4, 5, 7, 6)  # between Gmsh's corners and binary numbers, either way

    def modes(self, values: Vector) -> Vector:
        relative = [np.zeros(self.dimension, int), *super().modes(values)]
        return np.array(_butterflies([relative[n] for n in self._ORDER[: len(values)]])[1:])

    def corners(self, modal: Vector) -> Vector:
        rows = _butterflies([np.zeros(self.dimension, int), *modal], transposed=True)
        return np.array([rows[n] for n in self._ORDER[: len(rows)]])

    def spread(self, areas: Vector) -> Real:
        return 2**self.dimension * squared(areas)

    def pushed(self, areas: Vector, modes: Vector, deformation: Tensor) -> Vector:
        return areas @ cofactors(deformation[: self.dimension, : self.dimension]).T

    def volumes(self, modes: Vector) -> Vector:
        points, x = REFERENCE_CORNERS[self.name] / np.sqrt(3), self.corners(modes) * 0.5**self.dimension
        tangents = [gradients.T @ x for gradients in shape_gradients(self.name, points)]
        return np.array([rows[0] @ cofactors(rows)[0] for rows in tangents]) @ shape_values(self.name, points)


_HEXAHEDRON = (1, (0, 1, 3)), (1 / 3, (0, 2, 4)), (1 / 3, (2, 1, 5)), (1 / 3, (4, 5, 3))
ELEMENTS = {
    element.name: element
    for element in (
        Element("triangle", 2, 1 / factorial(2), ((1, (0, 1)),)),
        Element("tetra", 3, 1 / factorial(3), ((1, (0, 1, 2)),)),
        Box("quad", 2, 1 / 4, ((1, (0, 1)),), {2: (0, 1)}),
        Box("hexahedron", 3, 1 / 64, _HEXAHEDRON, {2: (0, 1), 4: (0, 3), 5: (1, 3), 6: (0, 1, 3)}),
    )
}


def face_areas(edges: Vector) -> Vector:
    """The integral of the outward normal times each corner's shape function: (corners, dimension, ...).

    edges : (corners - 1, dimension, ...), from the first corner of a line, triangle or quad to the others
    """
    if len(edges) == 1:
        return np.array([[0.5 * edges[0][1], -0.5 * edges[0][0]]] * 2)
    if len(edges) == 2:
        return np.array([cross(*edges) * (1 / 6)] * 3)
    b, c, d = edges
    along, across, twist = b + c - d, c + d - b, c - b - d
    mean, tilts = cross(along, across), (cross(along, twist), cross(twist, across))
    return np.array(
        [mean / 16 + (s * tilts[0] + t * tilts[1]) / 48 for s, t in REFERENCE_CORNERS["quad"].tolist()]
    )
