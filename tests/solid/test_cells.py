"""The pointwise functions, called on plain numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from femgpu.physics.solid.algebra import inverse_cbrt, unpacked
from femgpu.physics.solid.cells import Cells
from femgpu.physics.solid.elements import ELEMENTS, face_areas
from femgpu.physics.solid.materials import MODELS, Moduli, j2, swelling
from femgpu.topology.shapes import REFERENCE_CORNERS, shape_gradients, shape_values

MODULI = np.array(Moduli(shear=1.0, bulk=4.0, yield_stress=0.02, hardening=0.1, bending=2.8))
FINITE = [name for name, model in MODELS.items() if model.finite]
pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in:RuntimeWarning")


def distorted(kind, seed=0):
    corners = REFERENCE_CORNERS[kind]
    return corners + np.random.default_rng(seed).uniform(-0.1, 0.1, corners.shape) * np.ptp(corners)


def evaluated(kind, model, x, u):
    virgin = np.zeros(2 * x.shape[1] + 1) if model == "j2" else None
    terms = Cells(ELEMENTS[kind], MODELS[model]).forces(np.stack([x, u], axis=1), MODULI, virgin)
    return np.array(terms["force"], float), float(terms["stiffness"][0])


def turning(dimension):
    return Rotation.from_rotvec([0.7, -1.1, 1.6] if dimension == 3 else [0, 0, 2.1]).as_matrix()[
        :dimension, :dimension
    ]


def deformed(x, seed):
    random = np.random.default_rng(seed)
    stretch = random.uniform(-0.25, 0.25, (x.shape[1],) * 2) + np.diag(random.uniform(-0.3, 0.5, x.shape[1]))
    return x @ stretch + random.uniform(-0.02, 0.02, x.shape)


def tangent(kind, model, x, u, step=1e-6):
    nudges = step * np.eye(u.size).reshape(-1, *u.shape)
    rows = [
        evaluated(kind, model, x, u - each)[0] - evaluated(kind, model, x, u + each)[0] for each in nudges
    ]
    return np.reshape(rows, (u.size, u.size)) / (2 * step)


@pytest.mark.parametrize("model", FINITE)
@pytest.mark.parametrize("kind", ELEMENTS)
def test_rigid_rotation_gives_no_force_and_only_turns_that_of_a_strain(kind, model):
    x = distorted(kind)
    turn, u = turning(x.shape[1]), deformed(x, 1)
    assert abs(evaluated(kind, model, x, x @ turn.T - x + 3)[0]).max() < 1e-13
    force, bound = evaluated(kind, model, x, u)
    turned, turned_bound = evaluated(kind, model, x, (x + u) @ turn.T - x)
    assert_allclose(turned, force @ turn.T, atol=1e-12)
    assert turned_bound == pytest.approx(bound)


@pytest.mark.parametrize("model", FINITE)
@pytest.mark.parametrize("kind", ELEMENTS)
def test_forces_have_no_resultant_and_no_moment(kind, model):
    x = distorted(kind)
    u = deformed(x, 2)
    force = evaluated(kind, model, x, u)[0]
    moment = (x + u).T @ force
    assert abs(force).max() > 1e-3
    assert_allclose([*force.sum(axis=0), *(moment - moment.T).flat], 0, atol=1e-13)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ELEMENTS)
def test_the_stiffness_bound_holds_at_large_strain(kind, model):
    for seed in range(2):
        x = distorted(kind, seed)
        u = deformed(x, seed)
        stiffness = tangent(kind, model, x, u)
        assert np.linalg.eigvals(stiffness).real.max() <= evaluated(kind, model, x, u)[1]
        if model != "j2":
            assert_allclose(stiffness, stiffness.T, atol=1e-7)


@pytest.mark.parametrize("kind", ELEMENTS)
def test_only_rigid_motions_cost_no_energy(kind):
    x = distorted(kind)
    eigenvalues = np.linalg.eigvalsh(tangent(kind, "linear-elastic", x, 0 * x))
    assert np.count_nonzero(eigenvalues < 1e-3) == {2: 3, 3: 6}[x.shape[1]]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ELEMENTS)
def test_an_inverted_cell_has_no_finite_bound(kind, model):
    x = distorted(kind)
    assert not np.isfinite(evaluated(kind, model, x, x * ([-1.5, 0, 0][: x.shape[1]]))[1])


@pytest.mark.parametrize("kind", ["quad", "hexahedron"])
def test_volumes_are_the_integrals_of_the_shape_functions(kind):
    x, element = distorted(kind), ELEMENTS[kind]
    line, weights = np.polynomial.legendre.leggauss(4)
    index = np.indices((4,) * element.dimension).reshape(element.dimension, -1).T
    sizes = np.linalg.det(x.T @ shape_gradients(kind, line[index])) * weights[index].prod(axis=1)
    modes = element.modes(x)
    assert_allclose(element.volumes(modes).astype(float), sizes @ shape_values(kind, line[index]))
    assert element.geometry(modes).size * element.share == pytest.approx(sizes.sum())


def test_the_areas_of_a_warped_face_are_the_integrals_of_its_normal():
    x, points = distorted("hexahedron")[:4], REFERENCE_CORNERS["quad"] / np.sqrt(3)
    tangents = x.T @ shape_gradients("quad", points)
    expected = shape_values("quad", points).T @ np.cross(tangents[..., 0], tangents[..., 1])
    assert_allclose(face_areas(x[1:] - x[0]), expected, atol=1e-14)


@pytest.mark.parametrize(("reach", "error"), [(5, 3e-15), (1000, 1e-8)])
def test_inverse_cube_root(reach, error):
    for x in np.geomspace(1 / reach, reach, 41):
        assert inverse_cbrt(x) == pytest.approx(1 / np.cbrt(x), rel=error, abs=0)


def test_plastic_flow_stays_on_the_yield_surface_keeps_volume_and_unloads_elastically():
    moduli, plastic = Moduli(*MODULI), np.zeros(7)
    path = np.array([[0.3, 0.8, 0], [0, -0.2, 0.1], [0.2, 0, 0.1]])

    def stressed(amount, plastic):
        h = amount * path
        stress, _, after = j2(h, swelling(h), moduli, plastic)
        shape = (stress - np.trace(stress) / 3 * np.eye(3)).astype(float) * (1 + swelling(h))
        return np.sqrt(1.5 * (shape * shape).sum()), after.astype(float)

    for amount in np.linspace(0.05, 1, 20):
        von_mises, plastic = stressed(amount, plastic)
        assert von_mises == pytest.approx(moduli.yield_stress + moduli.hardening * plastic[0], rel=1e-10)
    assert np.linalg.det(unpacked(plastic[1:]).astype(float) + np.eye(3)) == pytest.approx(1, abs=1e-10)
    relieved, after = stressed(0.98, plastic)
    assert relieved < von_mises and (after == plastic).all()
