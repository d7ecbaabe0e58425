"""Writing Gmsh's MSH 4.1 and 2.2, as text or binary."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from femgpu.arrays import Array
from femgpu.mesh.cells import DIMENSIONS
from femgpu.mesh.formats.gmsh_types import FIRST_ORDER
from femgpu.mesh.formats.listing import all_blocks, families, padded_points, usable_ids, write_rows
from femgpu.mesh.mesh import Mesh

_INT, _SIZE, _FLOAT = "<i4", "<u8", "<f8"


@dataclass(frozen=True)
class _Entity:
    """Elements of one type that are in the same groups."""

    dimension: int
    tag: int
    code: int
    physical: list[int]
    ids: Array
    nodes: Array


@dataclass(frozen=True)
class _Output:
    file: BinaryIO
    binary: bool

    def text(self, line: str) -> None:
        self.file.write(f"{line}\n".encode())

    def line(self, *parts: tuple[str, ArrayLike]) -> None:
        arrays = [np.array(values, dtype).ravel() for dtype, values in parts]
        if self.binary:
            self.file.writelines(array.tobytes() for array in arrays)
        else:
            self.text(" ".join(repr(value) for array in arrays for value in array.tolist()))

    def rows(self, *parts: tuple[str, Array | int]) -> None:
        if not self.binary:
            write_rows(self.file, *(values for _, values in parts))
            return
        count = max(len(values) for _, values in parts if isinstance(values, np.ndarray))
        table = np.empty(
            count, [(f"f{at}", dtype, np.shape(values)[1:]) for at, (dtype, values) in enumerate(parts)]
        )
        for at, (_, values) in enumerate(parts):
            table[f"f{at}"] = values
        self.file.write(table.tobytes())

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        self.text(f"${name}")
        yield
        self.text("\n" * (self.binary and name != "PhysicalNames") + f"$End{name}")


def _tags(names: list[str]) -> dict[str, int]:
    """A group named by a number keeps it."""
    tags = {
        name: int(name)
        for name in names
        if name.isascii() and name.isdigit() and name[0] != "0" and len(name) < 9
    }
    first = max(tags.values(), default=0) + 1
    return tags | {name: first + at for at, name in enumerate(name for name in names if name not in tags)}


def _entities(mesh: Mesh, tags: dict[str, int]) -> list[_Entity]:
    entities, counts = [], Counter[int]()
    for block in sorted(all_blocks(mesh, vertices=True), key=lambda block: DIMENSIONS[block.kind]):
        dimension, code = DIMENSIONS[block.kind], FIRST_ORDER[block.kind]
        for family in families(block):
            counts[dimension] += 1
            physical, rows = [tags[name] for name in family.names], family.rows
            entities.append(
                _Entity(dimension, counts[dimension], code, physical, block.ids[rows], block.nodes[rows])
            )
    return entities


def _version_4(out: _Output, points: Array, ids: Array, entities: list[_Entity]) -> None:
    with out.section("Entities"):
        out.line((_SIZE, np.bincount([each.dimension for each in entities], minlength=4)))
        box = np.concatenate([points.min(axis=0), points.max(axis=0)])
        for each in entities:
            place, bounds = (box, [0]) if each.dimension else (points[each.nodes[0, 0]], [])
            out.line(
                (_INT, each.tag),
                (_FLOAT, place),
                (_SIZE, len(each.physical)),
                (_INT, each.physical),
                (_SIZE, bounds),
            )
    # One block keeps the nodes in their order. meshio wants a block, if only an empty one, for every entity.
    with out.section("Nodes"):
        out.line((_SIZE, [len(entities), len(ids), ids.min(), ids.max()]))
        for each in entities:
            out.line((_INT, [each.dimension, each.tag, 0]), (_SIZE, len(ids) * (each is entities[-1])))
        out.rows((_SIZE, ids))
        out.rows((_FLOAT, points))
    with out.section("Elements"):
        numbers = np.concatenate([each.ids for each in entities])
        out.line((_SIZE, [len(entities), len(numbers), numbers.min(), numbers.max()]))
        for each in entities:
            out.line((_INT, [each.dimension, each.tag, each.code]), (_SIZE, len(each.ids)))
            out.rows((_SIZE, each.ids), (_SIZE, ids[each.nodes]))


def _version_2(out: _Output, points: Array, ids: Array, entities: list[_Entity]) -> None:
    with out.section("Nodes"):
        out.text(str(len(ids)))
        out.rows((_INT, ids), (_FLOAT, points))
    with out.section("Elements"):
        out.text(str(sum(len(each.ids) * max(len(each.physical), 1) for each in entities)))
        last = max(each.ids.max() for each in entities)
        for each in entities:
            # An element takes one line, with a number of its own, for each of its groups.
            physical, count = each.physical or [0], len(each.ids)
            extra = last + 1 + np.arange(count * (len(physical) - 1)).reshape(count, -1)
            numbers, last = np.column_stack([each.ids, extra]).ravel(), last + extra.size
            if out.binary:
                out.line((_INT, [each.code, len(numbers), 2]))
            header = [] if out.binary else [(_INT, each.code), (_INT, 2)]
            nodes = ids[each.nodes].repeat(len(physical), axis=0)
            out.rows(
                (_INT, numbers), *header, (_INT, np.tile(physical, count)), (_INT, each.tag), (_INT, nodes)
            )


def write(mesh: Mesh, file: BinaryIO, binary: bool, version: str) -> None:
    out = _Output(file, binary)
    with out.section("MeshFormat"):
        out.text(f"{version} {binary:d} 8")
        if binary:
            out.line((_INT, 1))
    groups: dict[int, dict] = {
        0: mesh.node_sets,
        mesh.dimension - 1: mesh.boundaries,
        mesh.dimension: mesh.regions,
    }
    named = [(dimension, name) for dimension, each in groups.items() for name in each]
    tags = _tags(list(dict.fromkeys(name for _, name in named)))
    if named:
        with out.section("PhysicalNames"):
            out.text(
                "\n".join(
                    [str(len(named)), *(f'{dimension} {tags[name]} "{name}"' for dimension, name in named)]
                )
            )
    body = _version_4 if version == "4.1" else _version_2
    body(out, padded_points(mesh), usable_ids(mesh.node_ids), _entities(mesh, tags))
