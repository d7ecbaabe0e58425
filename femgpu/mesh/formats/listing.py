"""What the writers share: numbering, names, and rows of numbers as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.formats.draft import Block, Members, by_label
from femgpu.mesh.mesh import Mesh
from femgpu.mesh.repairs import distinct

_ROWS_AT_ONCE = 20_000
_LARGEST_ID = 999_999_999  # Abaqus's, and within Gmsh's int32


def write_rows(file: BinaryIO, *columns: Array | int, separator: str = " ") -> None:
    """A line for each row of the arrays side by side; an int is the same on every line. Floats are exact."""
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    words = [
        separator.join(["%r"] * column[:1].size) if isinstance(column, np.ndarray) else str(column)
        for column in columns
    ]
    line = separator.join(words) + "\n"
    mixed = len({array.dtype.kind for array in arrays}) > 1
    for start in range(0, len(arrays[0]), _ROWS_AT_ONCE):
        parts = [array[start : start + _ROWS_AT_ONCE] for array in arrays]
        table = np.column_stack([part.astype(object) for part in parts] if mixed else parts)
        file.write((line * len(table) % tuple(table.ravel().tolist())).encode())


def padded_points(mesh: Mesh) -> Array:
    return np.pad(mesh.points, ((0, 0), (0, 3 - mesh.dimension)))


def usable_ids(ids: Array) -> Array:
    """The ids if they are distinct and positive, or else 1, 2, 3..."""
    usable = 0 < ids.min() <= ids.max() <= _LARGEST_ID and len(distinct(ids)) == len(ids)
    return ids if usable else np.arange(1, len(ids) + 1)


def cell_blocks(mesh: Mesh) -> list[Block]:
    ids = usable_ids(np.concatenate(list(mesh.cell_ids.values())))
    parts = np.split(ids, np.cumsum([len(nodes) for nodes in mesh.cells.values()]))
    return [
        Block(kind, nodes, part, {name: group[kind] for name, group in mesh.regions.items() if kind in group})
        for (kind, nodes), part in zip(mesh.cells.items(), parts, strict=False)
    ]


def all_blocks(mesh: Mesh, *, vertices: bool = False) -> list[Block]:
    """The cells, then the faces that have a name, then perhaps the nodes in sets; all numbered apart."""
    blocks = cell_blocks(mesh)
    lower = [
        (kind, nodes, {name: group[kind] for name, group in mesh.boundaries.items() if kind in group})
        for kind, nodes in mesh.faces.items()
    ]
    if vertices:
        lower.append(("vertex", np.arange(len(mesh.points))[:, None], mesh.node_sets))
    for kind, nodes, groups in lower:
        if groups:
            rows = distinct(np.concatenate(list(groups.values())))
            ids = max(block.ids.max() for block in blocks) + 1 + np.arange(len(rows))
            named: dict[str, Members] = {name: rows.searchsorted(members) for name, members in groups.items()}
            blocks.append(Block(kind, nodes[rows], ids, named))
    return blocks


@dataclass(frozen=True)
class Family:
    """The rows of a block that are in just the same groups."""

    names: tuple[str, ...]
    rows: Members


def families(block: Block) -> Iterator[Family]:
    labels = np.zeros(len(block.nodes), np.int64)
    names: list[tuple[str, ...]] = [()]
    for name, members in block.groups.items():
        before = distinct(labels[members])
        labels[members] = len(names) + before.searchsorted(labels[members])
        names += [(*names[label], name) for label in before]
    return (Family(names[label], rows) for label, rows in by_label(labels).items())


def with_safe_names(mesh: Mesh, forbidden: str, longest: int, fold: bool) -> tuple[Mesh, dict[str, str]]:
    """Put _ for each character that matches `forbidden`. Also returns the names that changed."""
    changed = {}

    def renamed(groups: dict) -> dict:
        names = {name: re.sub(forbidden, "_", name)[:longest].strip() or "_" for name in groups}
        seen: dict[str, str] = {}
        for name, safe in names.items():
            if (other := seen.setdefault(safe.lower() if fold else safe, name)) != name:
                raise InputError(
                    f"this format cannot tell the groups {other!r} and {name!r} apart. Use .vtu."
                )
        changed.update({name: safe for name, safe in names.items() if name != safe})
        return {names[name]: members for name, members in groups.items()}

    boundaries, regions, node_sets = renamed(mesh.boundaries), renamed(mesh.regions), renamed(mesh.node_sets)
    return replace(mesh, boundaries=boundaries, regions=regions, node_sets=node_sets), changed
