import pytest

import femgpu
from femgpu.bench import racing
from femgpu.mesh import generate


@pytest.fixture(autouse=True)
def small_copy(monkeypatch):
    monkeypatch.setattr(racing, "COPY_BYTES", 2**16)


def diffusion(u, normal):
    flux = (u[1] - u[0]) * (normal @ normal)
    return flux, -flux


@pytest.fixture
def assembler():
    mesh = generate((12, 12), irregular=True)
    return femgpu.Assembler(diffusion, mesh, "edges", {"u": mesh.points[:, 0] ** 2}, reversible=True)
