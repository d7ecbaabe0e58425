"""Cell types. Corners are in Gmsh's order, and a face's corners turn anticlockwise seen from outside."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CellType:
    name: str
    dimension: int
    corners: int
    faces: tuple[tuple[int, ...], ...]

    @property
    def edges(self) -> tuple[tuple[int, int], ...]:
        sides = {(a, b) for face in self.faces for a, b in zip(face, face[1:] + face[:1], strict=True)}
        return tuple(sorted(side for side in sides if side[0] < side[1]))


CELL_TYPES = {
    kind.name: kind
    for kind in (
        CellType("triangle", 2, 3, ((0, 1), (1, 2), (2, 0))),
        CellType("quad", 2, 4, ((0, 1), (1, 2), (2, 3), (3, 0))),
        CellType("tetra", 3, 4, ((0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2))),
        CellType(
            "hexahedron",
            3,
            8,
            ((0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)),
        ),
        CellType("wedge", 3, 6, ((0, 2, 1), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5))),
        CellType("pyramid", 3, 5, ((0, 3, 2, 1), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4))),
    )
}

# A face's type, by its number of corners.
FACE_TYPES = {2: "line", 3: "triangle", 4: "quad"}

# The dimension and corners of everything that a file may list: cells, and their faces, edges and nodes.
DIMENSIONS = {"vertex": 0, "line": 1} | {name: kind.dimension for name, kind in CELL_TYPES.items()}
CORNERS = {"vertex": 1, "line": 2} | {name: kind.corners for name, kind in CELL_TYPES.items()}

# The order of corners that turns a cell inside out.
MIRRORED = {
    "triangle": (0, 2, 1),
    "quad": (0, 3, 2, 1),
    "tetra": (0, 2, 1, 3),
    "hexahedron": (0, 3, 2, 1, 4, 7, 6, 5),
    "wedge": (0, 2, 1, 3, 5, 4),
    "pyramid": (0, 3, 2, 1, 4),
}
