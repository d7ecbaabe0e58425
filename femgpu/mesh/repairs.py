"""Mending cells: collapsed corners, orientation and repeats."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CELL_TYPES, MIRRORED
from femgpu.mesh.measures import cell_measures
from femgpu.mesh.mesh import ByType
from femgpu.mesh.messages import counted, note
from femgpu.mesh.nodes import place


def distinct(indices: Array) -> Array:
    """The different values, rising. Quicker than np.unique, above all when they already rise."""
    indices = indices.ravel()
    if (indices[1:] > indices[:-1]).all():
        return indices
    indices = np.sort(indices)
    return indices[np.concatenate([[True], indices[1:] != indices[:-1]])]


def _cycle(face: list[int]) -> tuple[int, ...]:
    """The face from its lowest corner on, less each corner that repeats the one before."""
    face = [corner for index, corner in enumerate(face) if corner != face[index - 1]]
    return min((tuple(face[start:] + face[:start]) for start in range(len(face))), default=())


@cache
def _collapsed_to(kind: str, pattern: tuple[int, ...]) -> tuple[str, tuple[int, ...]] | None:
    """The type and corners of a `kind` in which corner i is the same node as corner pattern[i]."""
    dimension = CELL_TYPES[kind].dimension

    def outline(name: str, corners: tuple[int, ...]) -> list[tuple[int, ...]]:
        faces = (_cycle([corners[corner] for corner in face]) for face in CELL_TYPES[name].faces)
        return sorted(face for face in faces if len(set(face)) >= dimension)

    wanted = outline(kind, pattern)
    for name, simpler in CELL_TYPES.items():
        if (simpler.dimension, simpler.corners) == (dimension, len(set(pattern))):
            for corners in permutations(sorted(set(pattern))):
                if outline(name, corners) == wanted:
                    return name, corners
    return None


def without_collapsed(faces: ByType) -> ByType:
    """Faces of collapsed cells: a quad that repeats a node is a triangle, and anything less is dropped."""
    repeats = {kind: nodes == np.roll(nodes, 1, axis=1) for kind, nodes in faces.items()}
    proper = {
        kind: faces[kind][~twice.any(axis=1)] if twice.any() else faces[kind]
        for kind, twice in repeats.items()
    }
    if "quad" in faces and len(proper["quad"]) < len(faces["quad"]):
        corners = ~repeats["quad"] & (repeats["quad"].sum(axis=1, keepdims=True) == 1)
        triangles = faces["quad"][corners].reshape(-1, 3)
        proper["triangle"] = np.concatenate([proper.get("triangle", triangles[:0]), triangles])
    return proper


@dataclass
class Cells:
    """Cells being checked, with the ids and regions that must follow them."""

    nodes: ByType
    ids: ByType
    regions: dict[str, ByType]

    def reduce_collapsed(self, source: object) -> None:
        """Meshers write triangles as quads, and the other solids as hexahedra, by repeating nodes."""
        count = 0
        for kind in [kind for kind in self.nodes if kind not in ("triangle", "tetra")]:
            nodes = self.nodes[kind]
            collapsed = np.zeros(len(nodes), bool)
            for a, b in combinations(range(nodes.shape[1]), 2):
                collapsed |= nodes[:, a] == nodes[:, b]
            if len(rows := np.flatnonzero(collapsed)):
                patterns = (nodes[rows, :, None] == nodes[rows, None, :]).argmax(axis=2)
                for pattern in np.unique(patterns, axis=0):
                    self._copy_collapsed(kind, rows[(patterns == pattern).all(axis=1)], pattern)
                self._keep(kind, ~collapsed)
                count += len(rows)
        if count:
            note(source, f"{counted(count, 'cell')} with repeated nodes became cells of a simpler type.")

    def _copy_collapsed(self, kind: str, rows: Array, pattern: Array) -> None:
        if not (simpler := _collapsed_to(kind, tuple(pattern.tolist()))):
            raise InputError(
                f"cell {self.ids[kind][rows[0]]} is a {kind} that lists a node twice, and has no volume or "
                "no valid shape. Remesh there."
            )
        name, corners = simpler
        before = len(self.nodes.get(name, ()))
        for arrays, new in (self.nodes, self.nodes[kind][rows][:, corners]), (self.ids, self.ids[kind][rows]):
            arrays[name] = np.ascontiguousarray(np.concatenate([arrays.get(name, new[:0]), new]))
        for group in self.regions.values():
            if kind in group:
                moved = (before + np.flatnonzero(np.isin(rows, group[kind]))).astype(np.int32)
                group[name] = np.concatenate([group.get(name, moved[:0]), moved])

    def _keep(self, kind: str, kept: Array) -> None:
        self.nodes[kind], self.ids[kind] = self.nodes[kind][kept], self.ids[kind][kept]
        number = np.cumsum(kept, dtype=np.int32) - 1
        for group in self.regions.values():
            if kind in group:
                group[kind] = number[group[kind][kept[group[kind]]]]
        kinds = [name for name in CELL_TYPES if len(self.nodes.get(name, ()))]
        self.nodes, self.ids = ({name: arrays[name] for name in kinds} for arrays in (self.nodes, self.ids))

    def orient(self, points: Array) -> None:
        """Turn each inside-out cell, and refuse a flat one."""
        for kind, nodes in self.nodes.items():
            measures = cell_measures(points, kind, nodes)
            if measures.min() > 0:
                continue
            if len(flat := np.flatnonzero(measures == 0)):
                centre = place(points[nodes[flat[0]]].mean(axis=0))
                measure = "area, so no volume" if points.shape[1] == 2 else "volume"
                raise InputError(
                    f"cell {self.ids[kind][flat[0]]}, a {kind} at {centre}, is flat: it has zero {measure} "
                    f"({counted(len(flat), 'such cell')}). Remesh there, or save more digits."
                )
            inverted = np.flatnonzero(measures < 0)
            nodes[inverted] = nodes.take(inverted, axis=0).take(MIRRORED[kind], axis=1)

    def drop_repeats(self, suspects: ByType, source: object) -> None:
        """Keep the first of the cells among the rows `suspects` that have the same nodes."""
        count = 0
        for kind, rows in suspects.items():
            keys = np.sort(self.nodes[kind][rows], axis=1)
            _, first, same = np.unique(keys.view(f"V{4 * keys.shape[1]}").ravel(), True, True)
            original = np.arange(len(self.nodes[kind]), dtype=np.int32)
            original[rows] = rows[first[same]]
            for group in self.regions.values():
                if kind in group:
                    group[kind] = distinct(original[group[kind]])
            self._keep(kind, original == np.arange(len(original)))
            count += len(rows) - len(first)
        if count:
            note(source, f"dropped {counted(count, 'repeated cell')}.")
