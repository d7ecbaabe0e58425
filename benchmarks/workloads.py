"""The meshes that the races run on, each of about `side`**3 nodes a unit apart."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.spatial import Delaunay

from femgpu.mesh import Mesh, generate, make_mesh

PERIOD = 16


def delaunay_box(side: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Tile the Delaunay mesh of a periodic jittered lattice over about side**3 nodes."""
    jitter = np.random.default_rng(seed).uniform(-0.3, 0.3, (PERIOD,) * 3 + (3,))

    def place(lattice: np.ndarray) -> np.ndarray:
        return lattice + jitter[tuple((lattice % PERIOD).T)]

    padded = np.array(list(product(range(-3, PERIOD + 3), repeat=3)))
    corners = padded[Delaunay(place(padded)).simplices]
    lowest = corners.min(axis=1)
    corners = corners[((lowest >= 0) & (lowest < PERIOD)).all(axis=1)]
    p = place(corners.reshape(-1, 3)).reshape(-1, 4, 3)
    flipped = np.linalg.det(p[:, 1:] - p[:, :1]) < 0
    corners[flipped] = corners[flipped][:, [1, 0, 2, 3]]

    lattice = np.indices((side,) * 3).reshape(3, -1).T
    morton = sum(((lattice[:, d] >> b) & 1) << (3 * b + d) for b in range(10) for d in range(3))
    order = np.argsort(morton)
    number = np.argsort(order).astype(np.int32)
    top, flat = corners.max(axis=1), corners @ (side * side, side, 1)
    tets = np.concatenate(
        [
            number[flat[(top + shift < side).all(axis=1)] + np.dot(shift, (side * side, side, 1))]
            for shift in product(range(0, side, PERIOD), repeat=3)
        ]
    )
    used = np.zeros(side**3, bool)
    used[tets] = True
    tets = (np.cumsum(used, dtype=np.int32) - 1)[tets]
    return place(lattice[order][used]), tets[np.argsort(tets.min(axis=1), kind="stable")]


def tetrahedra(side: int) -> Mesh:
    points, cells = delaunay_box(side)
    return make_mesh(points, {"tetra": cells})


def hub(side: int) -> Mesh:
    """A box whose whole top is joined to one more node, which so has side**2 neighbours."""
    box = generate((side - 1,) * 3, (side - 1,) * 3, "tetra", irregular=True)
    top = box.faces["triangle"][box.boundaries["zmax"]["triangle"]]
    cone = np.column_stack([top, np.full(len(top), len(box.points))])
    points = np.vstack([box.points, (side / 2, side / 2, 1.25 * side)])
    return make_mesh(points, {"tetra": np.vstack([box.cells["tetra"], cone])})


def lattice(cell: str, dimension: int = 3) -> Callable[[int], Mesh]:
    def make(side: int) -> Mesh:
        shape = (round(side ** (3 / dimension)) - 1,) * dimension
        return generate(shape, shape, cell, irregular=True)

    return make


MESHES = {
    "tetrahedra": tetrahedra,
    "hexahedra": lattice("hexahedron"),
    "prisms": lattice("wedge"),
    "triangles": lattice("triangle", 2),
    "hub": hub,
}
