"""What a cell of a solid gives its nodes.

place : (corners, 2, dimension), each corner's undeformed position and its displacement
moduli : the numbers of `materials.Moduli`
plastic : the cell's history, for a model that has one
dilatation : (corners,), the nodal averages, for nodal-pressure cells
"""

from dataclasses import dataclass
from functools import reduce
from math import inf
from typing import Any

import numpy as np

from femgpu.physics.solid.algebra import IDENTITY, Tensor, narrowed, packed, squared
from femgpu.physics.solid.elements import Element, face_areas
from femgpu.physics.solid.materials import Model, Moduli, Response, flow_stress, swelling
from femgpu.pointwise import Real, Vector, minimum, reciprocal, rsqrt, where

Terms = dict[str, Any]


class Deformation:
    """One cell's shape before and after."""

    def __init__(self, element: Element, place: Vector) -> None:
        self.rest, self.moved = element.modes(place[:, 0]), element.modes(place[:, 1])
        self.areas, self.size = element.geometry(self.rest)
        self.gradients = self.areas * reciprocal(self.size)
        self.h: Tensor = np.zeros((3, 3), object)
        self.h[: element.dimension, : element.dimension] = self.moved.T @ self.gradients


@dataclass(frozen=True)
class Cells:
    """Cells of one type and material."""

    element: Element
    model: Model
    tracks_rounding: bool = False

    def _to_all(self, value: Any) -> list[Any]:
        return [value] * (2**self.element.dimension if self.element.hourglass else self.element.dimension + 1)

    def _respond(self, cell: Deformation, moduli: Moduli, plastic: Any, dilatation: Any) -> Response:
        if dilatation is None:
            return self.model.respond(cell.h, self.model.dilatation(cell.h), moduli, plastic)
        return self.model.respond(cell.h, dilatation.sum() * (1 / len(dilatation)), moduli, plastic)

    def masses(self, place: Vector, density: Real) -> Terms:
        """Row sums of the mass matrix, and a length a little under the cell's least height."""
        modes = self.element.modes(place[:, 0])
        areas, size = self.element.geometry(modes)
        height = size * rsqrt(self.element.spread(areas))
        return {"mass": density * self.element.volumes(modes), "height": self._to_all(height)}

    def dilatations(self, place: Vector) -> Terms:
        """Totals whose quotient is a node's dilatation."""
        cell = Deformation(self.element, place)
        return {
            "change": self._to_all(cell.size * self.model.dilatation(cell.h)),
            "size": self._to_all(cell.size),
        }

    def forces(self, place: Vector, moduli: Vector, plastic: Any = None, dilatation: Any = None) -> Terms:
        """The force on each corner, and a bound on the largest eigenvalue of the cell's stiffness.

        The bound is infinite or NaN if the cell is inverted.
        """
        element, axes = self.element, slice(self.element.dimension)
        # With the share in the moduli, sizes and areas need no scaling.
        cell, scaled = Deformation(element, place), Moduli(*element.share * moduli)
        stress, modulus, after = self._respond(cell, scaled, plastic, dilatation)
        areas, stiffness, terms = cell.areas, 0, {}
        if self.model.spatial:
            areas = element.pushed(areas, cell.rest + cell.moved, cell.h + IDENTITY)
        else:
            modulus = where(swelling(cell.h) > -1, modulus, inf)
        modal = areas @ -stress[axes, axes].T
        if element.hourglass:
            resistance, stiffness, energy = self._hourglass(cell, scaled, plastic)
            modal, terms["hourglass"] = modal + resistance, self._to_all(energy * 0.5**element.dimension)
        stiffness += modulus * element.spread(areas) * reciprocal(cell.size)
        if self.tracks_rounding:
            terms["rounding"] = self._to_all(stiffness * np.sqrt(squared(cell.moved)))
        if after is not None:
            terms["plastic_next"] = after
        return {"force": element.corners(modal), "stiffness": self._to_all(stiffness), **terms}

    def trial_forces(
        self, place: Vector, moduli: Vector, plastic: Any = None, dilatation: Any = None
    ) -> Terms:
        """`forces`, leaving the history as it is."""
        terms = self.forces(place, moduli, plastic, dilatation)
        return {name: value for name, value in terms.items() if name != "plastic_next"}

    def _hourglass(self, cell: Deformation, moduli: Moduli, plastic: Any) -> tuple[Vector, Real, Real]:
        """Modal forces, a bound on their stiffness, and their energy.

        Each mode is as stiff as the bending of the cell along the longest of its axes, so a coarse beam is
        right and nothing locks. The energy does not change with a rotation. A plastic cell takes the
        secant modulus, and its forces level off near the yield stress, or they would hold up the flow.
        """
        axes, modes = slice(self.element.dimension), list(self.element.hourglass)
        slopes = [squared(gradient) for gradient in cell.gradients]
        modulus, strength = moduli.bending, None if plastic is None else flow_stress(moduli, plastic)
        if strength is not None:
            modulus = modulus * strength * reciprocal(strength + modulus * plastic[0])
        springs = (modulus * cell.size) * np.array(
            [
                reduce(minimum, [slopes[n] for n in linear]) * 3.0 ** (1 - len(linear))
                for linear in self.element.hourglass.values()
            ]
        )
        amplitudes = cell.moved[modes] - cell.rest[modes] @ cell.h[axes, axes].T
        tensions = springs[:, None] * amplitudes
        energy = 0.5 * (tensions.ravel() @ amplitudes.ravel())
        if strength is not None:
            easing = rsqrt(1 + 2 * energy * modulus * reciprocal(cell.size * strength * strength))
            tensions, energy = tensions * easing, 2 * energy * easing * reciprocal(1 + easing)
        forces = cell.gradients @ (cell.rest[modes].T @ tensions)
        forces[modes] -= tensions
        return forces, 2**self.element.dimension * springs.sum(), energy

    def stresses(self, place: Vector, moduli: Vector, plastic: Any = None, dilatation: Any = None) -> Terms:
        """The deformed volume, and it times the packed Cauchy stress and the plastic strain."""
        cell = Deformation(self.element, place)
        stress = self._respond(cell, Moduli(*moduli), plastic, dilatation).stress
        ratio = 1 + swelling(cell.h) if self.model.finite else 1
        kirchhoff = (
            stress @ (cell.h + IDENTITY).T if self.model.finite and not self.model.spatial else ratio * stress
        )
        row = np.array([ratio, *packed(kirchhoff), 0 if plastic is None else ratio * plastic[0]])
        return {"weighted": self._to_all(row * (cell.size * self.element.share / len(place)))}


def nodal_dilatation(change: Real, size: Real) -> Terms:
    return {"dilatation": where(size > 0, change * reciprocal(size), 0.0)}


def follower_pressure(place: Vector, pressure: Vector, factors: Vector) -> Terms:
    """The push on each corner of a deformed face. `pressure` has a number for each curve's factor."""
    edges = narrowed(place[1:] - place[0]).sum(axis=1)
    return {"push": face_areas(edges) * -(pressure @ factors)}
