import numpy as np
import pytest

from femgpu.assembly import Domain
from femgpu.assembly.sweeps import Sweeps
from femgpu.backends import select_backend
from femgpu.kernel.derivatives import derivatives
from femgpu.mesh import generate
from femgpu.physics.flow import gas
from femgpu.physics.flow.fluxes import Damping, flux_roe
from femgpu.physics.flow.jacobians import convection, dissipation, inverted
from femgpu.pointwise import maximum, minimum, reciprocal, rsqrt, where
from femgpu.topology import color_nodes, unique_edges

LEFT, RIGHT = np.array([1.0, 0.3, -0.2, 0.1, 1.0]), np.array([0.7, 0.5, 0.1, -0.3, 0.6])
NORMAL = np.array([0.3, -0.5, 0.2])


def differences(function, at, step=1e-6):
    return np.transpose([function(at + h) - function(at - h) for h in step * np.eye(len(at))]) / (2 * step)


def test_the_blocks_are_those_of_roes_flux():
    def flux(left, right):
        return flux_roe(left, right, NORMAL, 1.4, Damping(0.1, False))[0]

    def own(q):
        return flux(gas.primitive(q, 1.4), gas.primitive(q, 1.4))

    left, right = gas.conserved(LEFT, 1.4), gas.conserved(RIGHT, 1.4)
    np.testing.assert_allclose(convection(LEFT, NORMAL, 1.4).astype(float), differences(own, left), atol=1e-8)
    damping = dissipation(LEFT, RIGHT, NORMAL, 1.4, 0.1).astype(float) @ (right - left)
    np.testing.assert_allclose(flux(LEFT, RIGHT), (own(left) + own(right) - damping) / 2, atol=1e-14)


def test_inversion_exchanges_rows():
    matrix = np.random.default_rng(0).normal(size=(5, 5)) * (1 - np.eye(5))
    np.testing.assert_allclose(inverted(matrix).astype(float) @ matrix, np.eye(5), atol=1e-13)


def test_derivatives_match_differences():
    def every_operation(x):
        a, b = x
        smooth = a / b - a**b, np.sqrt(a) * rsqrt(b), np.cbrt(a) + reciprocal(b), np.exp(-a) * np.log(b)
        angles = np.sin(a) * np.cos(b), np.tanh(a) + np.arccos(b)
        kinks = abs(a - b), maximum(a, b) * minimum(a, 0.5), where(a > b, a * b, 2.0)
        return np.array([*smooth, *angles, *kinks])

    points = np.random.default_rng(1).uniform(0.1, 0.9, (20, 2))
    domain = Domain(len(points), select_backend("cpu"))
    data = {"x": domain.field(points), "slopes": domain.zeros((9, 2))}
    domain.run(domain.map(lambda x: {"slopes": derivatives(every_operation(x), x, np.eye(2))}, data))
    expected = [differences(every_operation, point) for point in points]
    np.testing.assert_allclose(data["slopes"].read(), expected, atol=1e-6)


def test_a_sweep_is_gauss_seidel_in_the_order_of_the_colors():
    mesh = generate((23, 17), irregular=True)
    edges, count = unique_edges(mesh), len(mesh.points)
    expected = np.random.default_rng(2).normal(size=count)
    domain = Domain(count, select_backend("cpu"))
    data = {"u": domain.field(expected)}
    domain.run(Sweeps(domain, edges).sweep(lambda u: [u[1]], lambda total: {"u": 0.1 * total}, data))
    for node in np.argsort(color_nodes(edges, count)):
        expected[node] = 0.1 * expected[edges[:, ::-1][edges == node]].sum()
    assert data["u"].read() == pytest.approx(expected, abs=1e-14)
