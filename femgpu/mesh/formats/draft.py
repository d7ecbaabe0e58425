"""What a file holds, before it is checked."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CELL_TYPES, CORNERS, DIMENSIONS, FACE_TYPES
from femgpu.mesh.checking import make_mesh
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.messages import SAVE_AGAIN, counted, note

Members = Array | slice
ALL = slice(None)


def joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def by_label(labels: Array) -> dict[int, Members]:
    """The positions that hold each value of `labels`."""
    if len(labels) == 0 or labels.min() == labels.max():
        return dict.fromkeys(labels[:1].tolist(), ALL)
    order = np.argsort(labels, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return {labels[part[0]].item(): part for part in parts}


def finder(ids: Array, what: str) -> Callable[[Array], Array]:
    """A function from a file's numbers to their positions in `ids`, or -1."""
    if len(ids) == 0:
        return lambda wanted: np.full(wanted.shape, -1)
    low, high = int(ids.min()), int(ids.max())
    order = np.argsort(ids, kind="stable")
    rising = ids[order]
    if len(twice := rising[1:][rising[1:] == rising[:-1]]):
        raise InputError(f"{what} {twice[0]} is defined twice. Renumber the {what}s in the mesher.")
    if low > 0 and high < 8 * len(ids) + 1024:
        table = np.full(high + 2, -1, np.int32)
        table[ids] = np.arange(len(ids))
        # Clipping sends any number beyond the table to one of its ends, which hold -1.
        return lambda wanted: table.take(wanted, mode="clip")
    if low == 0 and high < 8 * len(ids):
        shifted = finder(ids + 1, what)
        return lambda wanted: shifted(wanted + 1)

    def search(wanted: Array) -> Array:
        places = np.searchsorted(rising, wanted).clip(max=len(ids) - 1)
        return np.where(rising[places] == wanted, order[places], -1)

    return search


@dataclass
class Block:
    """Elements of one type: cells, or the faces, edges or nodes that carry groups."""

    kind: str
    nodes: Array  # (elements, corners or more): positions in the points; the corners come first
    ids: Array  # (elements,)
    groups: dict[str, Members] = field(default_factory=dict)

    def include(self, name: str, members: Members) -> None:
        if name in self.groups:
            rows = np.arange(len(self.nodes))
            members = np.concatenate([rows[self.groups[name]], rows[members]])
        self.groups[name] = members

    def side(self, rows: Array, face: int | None, name: str) -> "Block":
        """The group `name` of one face, counted as in CELL_TYPES, of each of `rows`; None is the whole."""
        if face is None:
            return Block(self.kind, self.nodes[rows], self.ids[rows], {name: ALL})
        faces = CELL_TYPES[self.kind].faces if self.kind in CELL_TYPES else ((0,), (-1,))
        if not 0 <= face < len(faces):
            raise InputError(f"{name!r} names a side that element {self.ids[rows[0]]} lacks. {SAVE_AGAIN}")
        kind = FACE_TYPES.get(len(faces[face]), "vertex")
        return Block(kind, self.nodes[rows[:, None], faces[face]], self.ids[rows], {name: ALL})


def spread(firsts: Array, positions: Array) -> Iterator[tuple[int, Members, Array]]:
    """Share positions among blocks that start at `firsts`: each block, which positions, and their rows."""
    for index, own in by_label(np.searchsorted(firsts, positions, side="right") - 1).items():
        yield index, own, positions[own] - firsts[index]


def label_blocks(blocks: list[Block], labels: list[Array]) -> None:
    """Add groups named by the labels. Zero is no group, unless it tells some cells from the others."""
    top = max((DIMENSIONS[block.kind] for block in blocks), default=0)
    cells = [DIMENSIONS[block.kind] == top for block in blocks]
    tells = any(each.any() for each, is_cell in zip(labels, cells, strict=True) if is_cell)
    for block, each, is_cell in zip(blocks, labels, cells, strict=True):
        for label, members in by_label(each).items():
            if label or (is_cell and tells):
                block.include(str(int(label)), members)


@dataclass
class Draft:
    points: Array
    node_ids: Array
    blocks: list[Block] = field(default_factory=list)
    node_sets: dict[str, Array] = field(default_factory=dict)
    declared: dict[str, str] = field(default_factory=dict)  # group names, and the mend if one is empty
    notes: list[str] = field(default_factory=list)

    def resolve(self) -> "Draft":
        """Turn the node numbers in the blocks and node sets into positions."""
        find = finder(self.node_ids, "node")
        for block in self.blocks:
            numbers, block.nodes = block.nodes, find(block.nodes)
            if block.nodes.min(initial=0) < 0:
                row, corner = np.argwhere(block.nodes < 0)[0]
                raise InputError(
                    f"element {block.ids[row]} refers to node {numbers[row, corner]}, which is not defined. "
                    + SAVE_AGAIN
                )
        for name, numbers in self.node_sets.items():
            self.node_sets[name] = nodes = find(numbers)
            if nodes.min(initial=0) < 0:
                raise InputError(
                    f"node set {name!r} holds node {numbers[nodes.argmin()]}, which is not defined. "
                    + SAVE_AGAIN
                )
        return self

    def finish(self, source: object) -> Mesh:
        """The highest dimension gives cells and regions, the next boundaries, and the rest node sets."""
        blocks = [block for block in self.blocks if len(block.nodes)]
        dimension = max([2, *(DIMENSIONS[block.kind] for block in blocks)])
        cells, ids, node_sets = defaultdict(list), defaultdict(list), defaultdict(list)
        regions: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        boundaries: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        counts: dict[str, int] = defaultdict(int)
        for name, nodes in self.node_sets.items():
            node_sets[name].append(nodes)
        for block in blocks:
            kind, corners = block.kind, block.nodes[:, : CORNERS[block.kind]]
            for name, members in block.groups.items():
                if DIMENSIONS[kind] == dimension:
                    rows = np.arange(len(corners), dtype=np.int32) if isinstance(members, slice) else members
                    regions[name][kind].append(rows + counts[kind])
                elif DIMENSIONS[kind] == dimension - 1:
                    boundaries[name][kind].append(corners[members])
                else:
                    node_sets[name].append(corners[members].ravel())
            if DIMENSIONS[kind] == dimension:
                cells[kind].append(corners)
                ids[kind].append(block.ids)
                counts[kind] += len(corners)
        mesh = make_mesh(
            self.points,
            _each_joined(cells),
            boundaries={name: _each_joined(group) for name, group in boundaries.items()},
            regions={name: _each_joined(group) for name, group in regions.items()},
            node_sets=_each_joined(node_sets),
            node_ids=self.node_ids,
            cell_ids=_each_joined(ids),
            empty_groups=self.declared,
            source=source,
        )
        curved = [
            block for block in blocks if block.kind in cells and block.nodes.shape[1] > CORNERS[block.kind]
        ]
        if count := sum(len(block.nodes) for block in curved):
            note(source, f"reduced {counted(count, 'cell')} of second or higher order to their corner nodes.")
        elif count := len(self.points) - len(mesh.points):
            note(source, f"dropped {counted(count, 'node')} that no cell uses.")
        for text in self.notes:
            note(source, text)
        return mesh


def _each_joined(parts: Mapping[str, list[Array]]) -> ByType:
    return {key: joined(arrays) for key, arrays in parts.items()}
