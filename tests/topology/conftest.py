import numpy as np
import pytest

from femgpu.mesh import generate, make_mesh

KINDS = [(2, cell) for cell in ("triangle", "quad", "mixed")] + [
    (3, cell) for cell in ("tetra", "hexahedron", "wedge", "pyramid", "mixed")
]


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: f"{kind[0]}d-{kind[1]}")
def box(request):
    """An irregular unit square or cube of each cell type, and of all types together."""
    dimension, cell = request.param
    return generate((5, 4, 3)[:dimension], cell=cell, irregular=True, seed=1)


@pytest.fixture(scope="module")
def bent(box):
    """The same with curved sides, so that boundary faces are warped too."""
    x = box.points
    return make_mesh(x + 0.1 * np.sin(2 * np.roll(x, 1, axis=1) + x * x[:, ::-1]), box.cells)
