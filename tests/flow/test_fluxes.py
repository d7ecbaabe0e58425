import numpy as np
import pytest
from numpy.testing import assert_allclose

from femgpu.physics.flow import gas
from femgpu.physics.flow.fluxes import FLUXES, Damping, flux_roe

GAMMA, SHARP = 1.4, Damping(0.0, False)


def exact_flux(q, normal):
    _, velocity, pressure = gas.parts(gas.primitive(q, GAMMA))
    return q * (velocity @ normal) + pressure * np.array([0, *normal, velocity @ normal])


def random_states(seed, dimension):
    rng = np.random.default_rng(seed)
    left, right = (
        np.array([rng.uniform(0.5, 2), *rng.normal(size=dimension), rng.uniform(0.5, 2)]) for _ in "lr"
    )
    return left, right, rng.normal(size=dimension)


@pytest.mark.parametrize("name", FLUXES)
@pytest.mark.parametrize("seed", range(6))
def test_flux_is_consistent_and_reversible(name, seed):
    left, right, normal = random_states(seed, 2 + seed % 2)
    flux, damping = FLUXES[name], Damping(0.1, True)
    assert_allclose(
        flux(left, left, normal, GAMMA, damping)[0], exact_flux(gas.conserved(left, GAMMA), normal)
    )
    assert_allclose(
        flux(left, right, normal, GAMMA, damping)[0], -flux(right, left, -normal, GAMMA, damping)[0]
    )


@pytest.mark.parametrize("seed", range(6))
def test_roe_equals_its_matrix_form(seed):
    left, right, normal = random_states(seed, 3)
    q = [gas.conserved(w, GAMMA) for w in (left, right)]
    weights = np.sqrt([left[0], right[0]]) / np.sqrt([left[0], right[0]]).sum()
    velocity = weights @ [left[1:-1], right[1:-1]]
    enthalpy = weights @ [(held[-1] + w[-1]) / w[0] for held, w in zip(q, (left, right), strict=True)]
    mean = gas.conserved(
        np.array([1, *velocity, (enthalpy - velocity @ velocity / 2) * (GAMMA - 1) / GAMMA]), GAMMA
    )
    jacobian = np.array([exact_flux(mean + 1e-30j * step, normal).imag * 1e30 for step in np.eye(5)]).T
    speeds, waves = np.linalg.eig(jacobian)
    damping = (waves @ (abs(speeds) * np.linalg.solve(waves, q[1] - q[0]))).real
    wanted = (exact_flux(q[0], normal) + exact_flux(q[1], normal) - damping) / 2
    assert_allclose(flux_roe(left, right, normal, GAMMA, SHARP)[0], wanted, atol=1e-10)


@pytest.mark.parametrize("name", ["roe", "hllc"])
def test_a_resting_contact_is_not_smeared(name):
    flux, _ = FLUXES[name](
        np.array([1, 0, 2.0, 1]), np.array([5, 0, -1.0, 1]), np.array([1.0, 0]), GAMMA, SHARP
    )
    assert_allclose(flux, [0, 1, 0, 0], atol=1e-14)
