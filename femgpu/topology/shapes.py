"""Linear shape functions on Gmsh's reference cells."""

import numpy as np

from femgpu.arrays import Array

_SQUARE = ((-1, -1), (1, -1), (1, 1), (-1, 1))
_TRIANGLE = ((0, 0), (1, 0), (0, 1))

# (corners, dimension) reference coordinates.
REFERENCE_CORNERS: dict[str, Array] = {
    "triangle": np.array(_TRIANGLE, float),
    "quad": np.array(_SQUARE, float),
    "tetra": np.vstack([np.zeros(3), np.eye(3)]),
    "hexahedron": np.array([(*corner, z) for z in (-1, 1) for corner in _SQUARE], float),
    "wedge": np.array([(*corner, z) for z in (-1, 1) for corner in _TRIANGLE], float),
    "pyramid": np.array([*((*corner, 0) for corner in _SQUARE), (0, 0, 1)], float),
}

# Each function below takes points (p, dimension), and gives values (p, corners) and gradients
# (p, corners, dimension).
Shapes = tuple[Array, Array]


def _simplex(at: Array) -> Shapes:
    slopes = np.vstack([-np.ones(at.shape[1]), np.eye(at.shape[1])])
    return np.column_stack([1 - at.sum(axis=1), at]), np.repeat(slopes[None], len(at), axis=0)


def _extruded(base: Shapes, height: Array) -> Shapes:
    """The base's corners at -1, then at +1, along one more axis."""
    values, gradients = (np.concatenate([each, each], axis=1) for each in base)
    side = np.repeat([-0.5, 0.5], base[0].shape[1])
    blend = 0.5 + side * height[:, None]
    return values * blend, np.dstack([gradients * blend[..., None], values * side])


def _quad(at: Array) -> Shapes:
    side = REFERENCE_CORNERS["quad"] / 2
    blend = 0.5 + side * at[:, None]
    return blend.prod(axis=2), side * blend[..., ::-1]


def _pyramid(at: Array) -> Shapes:
    """The rational functions, which are linear on the triangular faces and so conform with tetrahedra."""
    depth = 1 - at[:, 2:]
    across = np.divide(at[:, :2], depth, out=np.zeros((len(at), 2)), where=abs(depth) > 1e-12)
    values, gradients = _quad(across)
    base = np.dstack([gradients, (gradients * across[:, None]).sum(axis=2) - values])
    apex = np.broadcast_to((0.0, 0.0, 1.0), (len(at), 1, 3))
    return np.column_stack([values * depth, at[:, 2]]), np.concatenate([base, apex], axis=1)


_SHAPES = {
    "triangle": _simplex,
    "quad": _quad,
    "tetra": _simplex,
    "hexahedron": lambda at: _extruded(_quad(at[:, :2]), at[:, 2]),
    "wedge": lambda at: _extruded(_simplex(at[:, :2]), at[:, 2]),
    "pyramid": _pyramid,
}


def shape_values(cell_type: str, at: Array) -> Array:
    """(p, corners) at the reference points `at` (p, dimension)."""
    return _SHAPES[cell_type](np.asarray(at, float))[0]


def shape_gradients(cell_type: str, at: Array) -> Array:
    """(p, corners, dimension) by the reference coordinates, at the points `at` (p, dimension)."""
    return _SHAPES[cell_type](np.asarray(at, float))[1]
