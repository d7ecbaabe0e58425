"""Laminar stresses and heat conduction, on top of the inviscid scheme.

full_slope : as `slope`, but never limited
transport : the free stream's viscosity, Sutherland's temperature over the free stream's, the Prandtl number
Temperature is pressure over density, which is one in the free stream.
"""

from typing import Any

import numpy as np

from femgpu.physics.flow.gas import parts, state
from femgpu.physics.flow.scheme import Scheme, Terms
from femgpu.pointwise import Real, Vector, maximum, reciprocal

SUTHERLAND_KELVIN = 110.4


def viscosity_and_conductivity(temperature: Real, transport: Vector, gamma: float) -> tuple[Real, Real]:
    reference, sutherland, prandtl = transport
    viscosity = (
        reference
        * (1 + sutherland)
        * temperature
        * np.sqrt(temperature)
        * reciprocal(temperature + sutherland)
    )
    return viscosity, viscosity * (gamma / (gamma - 1) * reciprocal(prandtl))


def diffusing(primitive: Vector) -> Vector:
    """(*velocity, temperature)"""
    density, velocity, pressure = parts(primitive)
    return np.array([*velocity, pressure * reciprocal(density)])


def diffusing_change(primitive: Vector, change: Vector) -> Vector:
    """The changes of velocity and temperature with changes (variables, any) of the primitive state."""
    density, velocity, pressure = parts(change)
    return np.array([*velocity, (pressure - density * diffusing(primitive)[-1]) * reciprocal(primitive[0])])


def viscous_flux(values: Vector, gradient: Vector, normal: Vector, transport: Vector, gamma: float) -> Vector:
    """What stress and conduction carry through an area, from `diffusing` values and their gradients."""
    viscosity, conductivity = viscosity_and_conductivity(values[-1], transport, gamma)
    strain = gradient[:-1]
    traction = (strain @ normal + normal @ strain - normal * (2 / 3 * np.trace(strain))) * -viscosity
    return state(0, traction, traction @ values[:-1] - conductivity * (gradient[-1] @ normal))


def across(normal: Vector, x: Vector) -> Vector:
    """The gradient of what rises by one along an edge, and is constant within its dual face."""
    return normal * reciprocal(maximum(normal @ (x[1] - x[0]), 1e-36))


class ViscousScheme(Scheme):
    def gradient(  # type: ignore[override]
        self, moment: Vector, volume: Real, skew: Vector, blocked: Any = None, **bounds: Vector
    ) -> Terms:
        """`skew` makes it exact for linear fields. Without, stresses would be wrong however fine the mesh."""
        terms = super().gradient(moment @ skew, volume, blocked, **bounds)
        if "slope" not in terms or self.order == 2:
            return terms
        return {"full_slope": terms["slope"]}

    def limited(self, gradient: Vector, rise: Vector, fall: Vector, up: Vector, down: Vector) -> Terms:
        return super().limited(gradient, rise, fall, up, down) | {"full_slope": gradient}

    def _diffusion(
        self, w: Vector, normal: Vector, x: Vector, full_slope: Vector, transport: Vector
    ) -> tuple[Vector, Real]:
        """The viscous flux through an edge's face, and the rate that bounds the time step.

        The gradient within the face is the mean of the nodes'. That across it makes up the difference along
        the edge, which keeps neighbours coupled, and thin skewed cells accurate.
        """
        ends = self.primitive(w)
        left, right = diffusing(ends[0]), diffusing(ends[1])
        mean = diffusing_change(ends[0], full_slope[0]) + diffusing_change(ends[1], full_slope[1])
        values, steepest = 0.5 * (left + right), across(normal, x)
        gradient = mean + np.outer(right - left - mean @ (x[1] - x[0]), steepest)
        viscosity, conductivity = viscosity_and_conductivity(values[-1], transport, self.gamma)
        fastest = maximum(4 / 3 * viscosity, (self.gamma - 1) * conductivity)
        rate = 4 * fastest * (steepest @ normal) * reciprocal(ends[0, 0] + ends[1, 0])
        return viscous_flux(values, gradient, normal, transport, self.gamma), rate

    def fluxes(
        self,
        w: Vector,
        normal: Vector,
        x: Any = None,
        slope: Any = None,
        full_slope: Any = None,
        transport: Any = None,
    ) -> Terms:
        return {"outflow": self.fluxes_and_waves(w, normal, x, slope, full_slope, transport)["outflow"]}

    def fluxes_and_waves(
        self,
        w: Vector,
        normal: Vector,
        x: Any = None,
        slope: Any = None,
        full_slope: Any = None,
        transport: Any = None,
    ) -> Terms:
        terms = super().fluxes_and_waves(w, normal, x, slope)
        flux, rate = self._diffusion(w, normal, x, full_slope, transport)
        flux, waves = terms["outflow"][0] + flux, terms["waves"][0] + rate
        return terms | {"outflow": (flux, -flux), "waves": (waves, waves)}

    def open_stress(self, w: Vector, normal: Vector, full_slope: Vector, transport: Vector) -> Terms:
        """The viscous flux through an open boundary: that of the node's own gradients along the boundary."""
        own = self.primitive(w[0])
        gradient = 2 * diffusing_change(own, full_slope[0])
        gradient = gradient - np.outer(gradient @ normal, normal * reciprocal(normal @ normal + 1e-36))
        return {"outflow": [viscous_flux(diffusing(own), gradient, normal, transport, self.gamma)]}
