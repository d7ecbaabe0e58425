"""A checked mesh."""

from dataclasses import dataclass, field

from femgpu.arrays import Array

# Arrays by cell or face type. A type with no members has no key.
ByType = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Corner nodes in the file's order, positively oriented cells, and named groups.

    Indices are int32 and start at zero; arrays are C-contiguous.
    """

    points: Array  # (nodes, dimension) float64; every node belongs to a cell
    cells: ByType  # (cells, corners) nodes
    faces: ByType  # (faces, corners) nodes: each exterior face, facing out, and each named interior face
    exterior: ByType  # (faces,) bool
    boundaries: dict[str, ByType]  # rows of `faces`; groups may overlap
    regions: dict[str, ByType]  # rows of `cells`; groups may overlap
    node_sets: dict[str, Array]
    node_ids: Array  # (nodes,) int64: the numbers that the file gives its nodes
    cell_ids: ByType  # (cells,) int64: the numbers that the file gives its cells
    empty_groups: dict[str, str] = field(default_factory=dict)  # names with no members, and the mend
    # In a rank's piece, each node's number in the whole. Its types and groups keep their keys even if empty.
    whole_numbers: Array | None = None

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])
