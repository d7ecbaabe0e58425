"""A solution depends on the mesh alone, not on its file's format or on the order of its nodes."""

import numpy as np
import pytest
from mesh.samples import WRITTEN, shuffled

import femgpu
from femgpu.mesh import generate, write_mesh

CASE = """
mesh = "{mesh}"
[flow]
mach = 0.5
angle_of_attack = 10
[flow.initial]
density = "1.2 + 0.2 * sin(3 * x) * cos(2 * y)"
[boundary.ymin]
type = "slip-wall"
[boundary."*"]
type = "far-field"
[run]
steps = 10
"""


def solve(mesh, name, folder):
    write_mesh(mesh, folder / name, **WRITTEN[name])
    (folder / "case.toml").write_text(CASE.format(mesh=name))
    return femgpu.run(folder / "case.toml", backend="cpu", output=folder / "out")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    mesh = generate((7, 5), cell="mixed", irregular=True)
    return mesh, solve(mesh, "text_41.msh", tmp_path_factory.mktemp("reference"))


@pytest.mark.parametrize("name", WRITTEN)
def test_each_format_gives_the_solution_in_its_own_node_order(reference, name, tmp_path):
    mesh, expected = reference
    mixed, order = shuffled(mesh, np.random.default_rng(list(name.encode())))
    result = solve(mixed, name, tmp_path)
    assert np.array_equal(result.mesh.points, mixed.points)
    assert np.ptp(expected.fields["pressure"]) > 1000
    for field in ("density", "pressure"):
        np.testing.assert_allclose(result.fields[field], expected.fields[field][order], rtol=1e-12)
