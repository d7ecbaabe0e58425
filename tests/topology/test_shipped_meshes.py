from pathlib import Path

import numpy as np
import pytest

from femgpu.mesh import read_mesh
from femgpu.topology import median_dual

SCRIPTS = sorted((Path(__file__).parents[2] / "meshes").glob("*.geo"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_each_boundary_face_is_in_one_group_and_each_node_has_a_volume(script):
    mesh = read_mesh(script.with_suffix(".msh"))
    for name, exterior in mesh.exterior.items():
        named = np.concatenate([part[name] for part in mesh.boundaries.values()])
        assert sorted(named) == np.flatnonzero(exterior).tolist()
    assert median_dual(mesh).volumes.min() > 0
