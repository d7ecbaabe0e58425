from pathlib import Path

import numpy as np
import pytest

from femgpu.mesh import read_mesh
from femgpu.topology import median_dual

FOLDER = Path(__file__).parents[2] / "meshes"


@pytest.mark.parametrize(
    "path", sorted([*FOLDER.glob("*.msh"), *FOLDER.glob("*.vtu")]), ids=lambda path: path.stem
)
def test_each_boundary_face_is_in_one_group_and_each_node_has_a_volume(path):
    mesh = read_mesh(path)
    for name, exterior in mesh.exterior.items():
        named = np.concatenate([part.get(name, []) for part in mesh.boundaries.values()])
        assert sorted(named) == np.flatnonzero(exterior).tolist()
    assert median_dual(mesh).volumes.min() > 0
