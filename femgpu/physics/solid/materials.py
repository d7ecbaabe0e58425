"""Stress from the displacement gradient H, never from the deformation less one: small strains stay accurate.

Every model's energy is a deviatoric part plus bulk / 2 times the square of a dilatation, so the caller may
put an average over neighbouring cells in place of a cell's own dilatation. Tensors are 3 x 3; in plane
strain the zeros cost nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from femgpu.physics.solid.algebra import (
    IDENTITY,
    Tensor,
    cofactors,
    deviator,
    inverse_cbrt,
    mean_of,
    packed,
    second_invariant,
    symmetric,
    unpacked,
)
from femgpu.pointwise import Real, Vector, reciprocal, rsqrt, where


class Moduli(NamedTuple):
    """All are stresses."""

    shear: Real
    bulk: Real
    yield_stress: Real
    hardening: Real  # the slope of the yield stress against the plastic strain
    bending: Real  # Young's modulus as the hourglass modes feel it


class Response(NamedTuple):
    stress: Tensor  # force for each area: deformed area for a spatial model, and undeformed for the others
    modulus: Real  # bounds the tangent, for gradients over those same areas
    plastic: Any = None


def swelling(h: Tensor) -> Real:
    """J - 1, the relative change of volume."""
    cofactor = cofactors(h + IDENTITY)[0]
    minor = h[1, 1] + h[2, 2] + h[1, 1] * h[2, 2] - h[1, 2] * h[2, 1]
    return minor + h[0, 0] * (1 + minor) + h[0, 1] * cofactor[1] + h[0, 2] * cofactor[2]


def _stretching(h: Tensor) -> Tensor:
    """F F^T - I."""
    return symmetric(lambda i, j: sum(h[i] * h[j], h[i, j] + h[j, i]))


def _hooke(twice_strain: Tensor, dilatation: Real, moduli: Moduli) -> Tensor:
    return (
        moduli.shear * twice_strain
        + (moduli.bulk * dilatation - moduli.shear * mean_of(twice_strain)) * IDENTITY
    )


def linear_elastic(h: Tensor, dilatation: Real, moduli: Moduli, plastic: None) -> Response:
    stress = _hooke(symmetric(lambda i, j: h[i, j] + h[j, i]), dilatation, moduli)
    return Response(stress, moduli.bulk + 2 * moduli.shear)


def saint_venant_kirchhoff(h: Tensor, dilatation: Real, moduli: Moduli, plastic: None) -> Response:
    twice_strain = _stretching(h.T)
    second = _hooke(twice_strain, dilatation, moduli)
    # The norm of C - I bounds both the largest stretch and, times half the modulus, the stress.
    norm = np.sqrt(2 * second_invariant(twice_strain))
    return Response(second + h @ second, (moduli.bulk + 2 * moduli.shear) * (1 + 1.5 * norm))


def _spatial(stretching: Tensor, root: Real, dilatation: Real, moduli: Moduli) -> tuple[Tensor, Real]:
    """Cauchy stress and modulus for the energy shear / 2 (J^(-2/3) I1 - 3). `root` is J^(-1/3)."""
    inverse = root * (root * root)
    shear = moduli.shear * (root * root) * inverse
    geometric = moduli.bulk * abs(dilatation) + 2 * shear * (1 + mean_of(stretching))
    return _hooke(stretching, dilatation, moduli._replace(shear=shear)), moduli.bulk + geometric * inverse


def neo_hookean(h: Tensor, dilatation: Real, moduli: Moduli, plastic: None) -> Response:
    return Response(*_spatial(_stretching(h), inverse_cbrt(1 + swelling(h)), dilatation, moduli))


def flow_stress(moduli: Moduli, plastic: Vector) -> Real:
    return moduli.yield_stress + moduli.hardening * plastic[0]


def _unimodular_mean(shape: Tensor) -> Real:
    """The multiple of I that makes this deviator's determinant one: two Newton steps on the cubic."""
    second, third = second_invariant(shape), shape[0] @ cofactors(shape)[0]
    mean = 1 + (second - third) * reciprocal(3 + second)
    return mean - (mean * (mean * mean - second) + third - 1) * reciprocal(3 * mean * mean - second)


def j2(h: Tensor, dilatation: Real, moduli: Moduli, plastic: Vector) -> Response:
    """Simo's multiplicative plasticity: neo-Hookean, with a radial return on the Kirchhoff stress.

    plastic : the equivalent plastic strain, then the inverse plastic Cauchy-Green tensor less I, packed
    """
    f, slip, root = h + IDENTITY, unpacked(plastic[1:]), inverse_cbrt(1 + swelling(h))
    carried, isochoric = f @ slip, root * root
    trial = _stretching(h) + symmetric(lambda i, j: carried[i] @ f[j])
    shape, mean = deviator(trial), 1 + mean_of(trial)
    squares = 3 * second_invariant(shape)
    per_size, shear = rsqrt(squares), moduli.shear * isochoric
    excess = shear * squares * per_size - flow_stress(moduli, plastic)
    flows = excess > 0  # false for the NaN of an unstrained cell too
    growth = excess * reciprocal(3 * shear * mean + moduli.hardening)
    kept = where(flows, 1 - 3 * mean * growth * per_size, 1.0)

    # The returned tensor is `kept` times the trial one plus a multiple of I, which pulls back to C^-1.
    added = (_unimodular_mean(isochoric * kept * shape) - isochoric * kept * mean) * isochoric * isochoric
    columns = cofactors(f).T
    slipped = kept * slip + (kept - 1) * IDENTITY + added * symmetric(lambda i, j: columns[i] @ columns[j])
    after = np.array([plastic[0] + growth, *packed(slipped, len(plastic) - 1)])
    return Response(*_spatial(kept * shape, root, dilatation, moduli), where(flows, after, plastic))


class Model(NamedTuple):
    respond: Callable[[Tensor, Real, Moduli, Any], Response]
    dilatation: Callable[[Tensor], Real]
    spatial: bool  # whether its stress is Cauchy's
    finite: bool = True  # whether it tells the deformed shape from the undeformed one
    plastic: bool = False


MODELS = {
    "linear-elastic": Model(linear_elastic, np.trace, spatial=False, finite=False),
    "saint-venant-kirchhoff": Model(
        saint_venant_kirchhoff, lambda h: 0.5 * np.trace(_stretching(h.T)), spatial=False
    ),
    "neo-hookean": Model(neo_hookean, swelling, spatial=True),
    "j2": Model(j2, swelling, spatial=True, plastic=True),
}
