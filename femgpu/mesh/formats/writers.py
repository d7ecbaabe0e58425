"""Writing SU2 and Abaqus files, and VTK, XDMF and MED through meshio."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.cells import MIRRORED
from femgpu.mesh.formats.attributes import mask_name
from femgpu.mesh.formats.draft import Block, Members, by_label
from femgpu.mesh.formats.foreign import meshio, silenced
from femgpu.mesh.formats.listing import (
    all_blocks,
    cell_blocks,
    families,
    padded_points,
    usable_ids,
    write_rows,
)
from femgpu.mesh.formats.su2 import TYPES
from femgpu.mesh.matching import match_faces
from femgpu.mesh.mesh import Mesh

_SU2_CODES = {kind: code for code, kind in TYPES.items()}
_ABAQUS_TYPES = {
    "triangle": "CPE3",
    "quad": "CPE4",
    "tetra": "C3D4",
    "hexahedron": "C3D8",
    "wedge": "C3D6",
    "pyramid": "C3D5",
}
_IDS_A_LINE = 16


def write_su2(mesh: Mesh, file: BinaryIO) -> None:
    file.write(f"NDIME= {mesh.dimension}\nNELEM= {sum(map(len, mesh.cells.values()))}\n".encode())
    for kind, nodes in mesh.cells.items():
        # SU2 follows VTK, whose wedge is the mirror image of Gmsh's.
        write_rows(file, _SU2_CODES[kind], nodes[:, MIRRORED[kind]] if kind == "wedge" else nodes)
    file.write(f"NPOIN= {len(mesh.points)}\n".encode())
    write_rows(file, mesh.points)
    file.write(f"NMARK= {len(mesh.boundaries)}\n".encode())
    for name, group in mesh.boundaries.items():
        file.write(f"MARKER_TAG= {name}\nMARKER_ELEMS= {sum(map(len, group.values()))}\n".encode())
        for kind, rows in group.items():
            write_rows(file, _SU2_CODES[kind], mesh.faces[kind][rows])


def _label(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII) else f'"{name}"'


def _write_set(file: BinaryIO, keyword: str, name: str, ids: Array, options: str = "") -> None:
    file.write(f"*{keyword}, {keyword}={_label(name)}{options}\n".encode())
    whole = len(ids) - len(ids) % _IDS_A_LINE
    write_rows(file, ids[:whole].reshape(-1, _IDS_A_LINE), separator=", ")
    if whole < len(ids):
        write_rows(file, ids[None, whole:], separator=", ")


def _surfaces(mesh: Mesh, ids: dict[str, Array]) -> Iterator[tuple[str, dict[int, Array]]]:
    """Each boundary as the ids of cells, by the number of their side."""
    sought = [
        (name, mesh.faces[kind][rows])
        for name, group in mesh.boundaries.items()
        for kind, rows in group.items()
    ]
    matches = match_faces(len(mesh.points), mesh.cells, [faces for _, faces in sought])
    found = iter(matches.found)
    for name, group in mesh.boundaries.items():
        located = list(matches.locate(np.concatenate([next(found) for _ in group])))
        cells = np.concatenate([ids[kind][rows] for kind, _, rows, _ in located])
        sides = np.concatenate([faces for *_, faces in located])
        yield name, {side + 1: cells[members] for side, members in by_label(sides).items()}


def write_abaqus(mesh: Mesh, file: BinaryIO) -> None:
    node_ids, ids = usable_ids(mesh.node_ids), {block.kind: block.ids for block in cell_blocks(mesh)}
    file.write(b"*NODE\n")
    write_rows(file, node_ids, mesh.points, separator=", ")
    for kind, nodes in mesh.cells.items():
        file.write(f"*ELEMENT, TYPE={_ABAQUS_TYPES[kind]}\n".encode())
        write_rows(file, ids[kind], node_ids[nodes], separator=", ")
    for name, nodes in mesh.node_sets.items():
        _write_set(file, "NSET", name, node_ids[nodes])
    for name, group in mesh.regions.items():
        _write_set(file, "ELSET", name, np.concatenate([ids[kind][rows] for kind, rows in group.items()]))
    for name, sides in _surfaces(mesh, ids):
        for side, cells in sides.items():
            _write_set(file, "ELSET", f"_{name}_S{side}", cells, ", INTERNAL")
        lines = "".join(f"{_label(f'_{name}_S{side}')}, S{side}\n" for side in sides)
        file.write(f"*SURFACE, TYPE=ELEMENT, NAME={_label(name)}\n{lines}".encode())


def _mask(count: int, members: Members | None) -> Array:
    mask = np.zeros(count, np.uint8)
    if members is not None:
        mask[members] = 1
    return mask


def write_masked(mesh: Mesh, path: Path, suffix: str) -> None:
    """VTU, VTK or XDMF: the cells and named faces, with an array for each group."""
    blocks = all_blocks(mesh)
    grid = meshio().Mesh(
        padded_points(mesh),
        [(block.kind, block.nodes) for block in blocks],
        {mask_name(name): _mask(len(mesh.points), nodes) for name, nodes in mesh.node_sets.items()},
        {
            mask_name(name): [_mask(len(block.nodes), block.groups.get(name)) for block in blocks]
            for name in mesh.regions | mesh.boundaries
        },
    )
    with silenced():
        if suffix == ".xdmf":
            meshio().xdmf.write(path, grid, compression=None)
        else:
            (meshio().vtu if suffix == ".vtu" else meshio().vtk).write(path, grid)


def _numbered_families(blocks: list[Block], sign: int) -> tuple[list[Array], dict[int, list[str]]]:
    numbers: dict[tuple[str, ...], int] = {(): 0}
    labels = [np.zeros(len(block.nodes), np.int32) for block in blocks]
    for block, each in zip(blocks, labels, strict=True):
        for family in families(block):
            each[family.rows] = numbers.setdefault(family.names, sign * len(numbers))
    return labels, {number: list(names) for names, number in numbers.items() if names}


def write_med(mesh: Mesh, path: Path) -> None:
    blocks = all_blocks(mesh)
    cell_labels, cell_families = _numbered_families(blocks, -1)
    nodes = Block("vertex", mesh.points, mesh.node_ids, dict(mesh.node_sets))
    (node_labels,), node_families = _numbered_families([nodes], 1)
    # MED's solids are the mirror images of Gmsh's.
    cells = [
        (
            block.kind,
            block.nodes[:, MIRRORED[block.kind]]
            if mesh.dimension == 3 and block.kind in mesh.cells
            else block.nodes,
        )
        for block in blocks
    ]
    grid = meshio().Mesh(mesh.points, cells, {"point_tags": node_labels}, {"cell_tags": cell_labels})
    grid.point_tags, grid.cell_tags = node_families, cell_families
    with silenced():
        meshio().med.write(path, grid)
