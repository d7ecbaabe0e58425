"""Rectangles and boxes of every cell type."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CELL_TYPES
from femgpu.mesh.checking import make_mesh
from femgpu.mesh.limits import check_count
from femgpu.mesh.mesh import ByType, Mesh

# The most cells that each choice makes of one square or cube; the first choice is the default.
_CHOICES = {
    2: {"triangle": 2, "quad": 1, "mixed": 2},
    3: {"tetra": 6, "hexahedron": 1, "wedge": 2, "pyramid": 6, "mixed": 8},
}
# Fractions of the spacing by which nodes can move without turning any cell inside out.
_JITTER = {2: 0.2, 3: 0.15}
# Here bit d of a corner's number says on which side of the cube it is along axis d.
_CUBE = np.array([0, 1, 3, 2, 4, 5, 7, 6])
_SPLITS = {
    "quad": [_CUBE[:4].tolist()],
    "triangle": [[0, 1, 3], [0, 3, 2]],
    "hexahedron": [_CUBE.tolist()],
    "wedge": [[0, 1, 3, 4, 5, 7], [0, 3, 2, 4, 7, 6]],
    "tetra": [[0, a, a | b, 7] for a, b in permutations((1, 2, 4), 2)],
}
# About a ninth node, at the centre. Mixed meshes cut the bottom and top pyramids in two.
_PYRAMIDS = [[*_CUBE[list(face)][::-1], 8] for face in CELL_TYPES["hexahedron"].faces]
_HALF_PYRAMIDS = [[0, 1, 3, 8], [0, 3, 2, 8], [4, 7, 5, 8], [4, 6, 7, 8]]


def generate(
    shape: Sequence[int],
    size: Sequence[float] | None = None,
    cell: str | None = None,
    irregular: bool = False,
    seed: int = 0,
    origin: Sequence[float] | None = None,
) -> Mesh:
    """A rectangle or box with the region "domain" and the boundaries xmin, xmax, ymin, ymax, zmin, zmax.

    shape : squares or cubes along each axis, such as (8, 4); each is then cut into cells
    size, origin : lengths (default 1) and lowest corner (default 0)
    cell : a cell type or "mixed"; triangle or tetra by default
    irregular : move the nodes and choose the diagonals at random, keeping the sides flat
    """
    lengths = np.array([1.0] * len(shape) if size is None else size, float)
    corner = np.array([0.0] * len(shape) if origin is None else origin, float)
    cell = _checked_choice(shape, lengths, corner, cell, seed)
    random = np.random.default_rng(seed) if irregular else None
    lattice = np.indices([count + 1 for count in shape], float).reshape(len(shape), -1).T
    if random:
        free = (lattice > 0) & (lattice < shape)
        lattice += free * random.uniform(-1, 1, lattice.shape) * _JITTER[len(shape)]
    points, cells = _cut(lattice, shape, cell, random)
    regions = {"domain": {kind: np.arange(len(nodes), dtype=np.int32) for kind, nodes in cells.items()}}
    mesh = make_mesh(corner + points / shape * lengths, cells, regions=regions, source="generated mesh")
    sides = {
        "xyz"[axis] + end: _faces_on(mesh, points[:, axis] == level)
        for axis, count in enumerate(shape)
        for end, level in (("min", 0), ("max", count))
    }
    return replace(mesh, boundaries=sides)


def _checked_choice(shape: Sequence[int], lengths: Array, corner: Array, cell: str | None, seed: int) -> str:
    if len(shape) not in _CHOICES or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise InputError(f"the shape is {tuple(shape)}. Give two or three positive counts, such as 8,4.")
    if lengths.shape != (len(shape),) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise InputError(f"the size is {lengths.tolist()}. Give {len(shape)} positive lengths.")
    if corner.shape != (len(shape),) or not np.isfinite(corner).all():
        raise InputError(f"the origin is {corner.tolist()}. Give {len(shape)} finite coordinates.")
    if seed < 0:
        raise InputError(f"the seed is {seed}. Give zero or more.")
    choices = _CHOICES[len(shape)]
    cell = cell or next(iter(choices))
    if cell not in choices:
        raise InputError(f"{cell!r} is not a {len(shape)}-D cell type. Use one of: {', '.join(choices)}.")
    check_count(math.prod(map(int, shape)) * choices[cell], "cells")
    return cell


def _cut(
    points: Array, shape: Sequence[int], cell: str, random: np.random.Generator | None
) -> tuple[Array, ByType]:
    """Cut the lattice's cubes into cells, adding the centres that pyramids need."""
    index = np.indices(shape, np.int32).reshape(len(shape), -1)
    strides = np.array([math.prod(n + 1 for n in shape[axis + 1 :]) for axis in range(len(shape))], np.int32)
    bits = np.arange(2 ** len(shape), dtype=np.int32)
    cubes = (strides @ index)[:, None] + sum((bits >> axis & 1) * step for axis, step in enumerate(strides))
    if random and cell in ("triangle", "wedge", "tetra", "mixed"):
        mirrored: Array = bits ^ _reflections(index, shape, cell, random)[:, None]
        cubes = np.take_along_axis(cubes, mirrored, axis=1)

    def split(chosen: Array, pieces: list) -> Array:
        return chosen[:, pieces].reshape(-1, len(pieces[0]))

    if cell in _SPLITS:
        return points, {cell: split(cubes, _SPLITS[cell])}
    # Types change only between columns along z, which meet in whole quads.
    kinds = ["pyramid"] if cell == "pyramid" else ["triangle", "quad"]
    if cell == "mixed" and len(shape) == 3:
        kinds = ["pyramid", "wedge", "hexahedron"]
    chosen = {kind: cubes[(index[0] + index[1]) % len(kinds) == turn] for turn, kind in enumerate(kinds)}
    cells = {kind: split(chosen[kind], _SPLITS[kind]) for kind in kinds if kind != "pyramid"}
    if "pyramid" in chosen:
        centres = points[chosen["pyramid"]].mean(axis=1)
        centred = np.column_stack([chosen["pyramid"], len(points) + np.arange(len(centres), dtype=np.int32)])
        points = np.concatenate([points, centres])
        cells["pyramid"] = split(centred, _PYRAMIDS if cell == "pyramid" else _PYRAMIDS[2:])
        if cell == "mixed":
            cells["tetra"] = split(centred, _HALF_PYRAMIDS)
    return points, cells


def _reflections(index: Array, shape: Sequence[int], cell: str, random: np.random.Generator) -> Array:
    """The axes, as bits, in which to mirror each cube so that neighbours still agree on their diagonals."""
    if cell == "tetra":
        return np.sum(
            [random.integers(2, size=n)[index[axis]] << axis for axis, n in enumerate(shape)], axis=0
        )
    return random.integers(2, size=tuple(shape[:2]))[index[0], index[1]]


def _faces_on(mesh: Mesh, chosen: Array) -> ByType:
    rows = {kind: np.flatnonzero(chosen[nodes].all(axis=1)) for kind, nodes in mesh.faces.items()}
    return {kind: found.astype(np.int32) for kind, found in rows.items() if len(found)}
