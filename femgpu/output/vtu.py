"""VTK's XML format for unstructured grids, with raw appended data so that writing runs at the disk's rate."""

import sys
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.mesh import Mesh
from femgpu.output.files import replacing

_CELL_CODES = {"triangle": 5, "quad": 9, "tetra": 10, "hexahedron": 12, "wedge": 13, "pyramid": 14}
_KINDS = {"f": "Float", "i": "Int", "u": "UInt"}


def _spatial(values: Array) -> Array:
    """ParaView takes only three components for a vector."""
    return np.pad(values, ((0, 0), (0, 1))) if values.shape[1:] == (2,) else values


def _cell_arrays(mesh: Mesh) -> dict[str, list[Array]]:
    index = np.int32 if sum(cells.size for cells in mesh.cells.values()) < 2**31 else np.int64
    offsets, done = [], 0
    for cells in mesh.cells.values():
        offsets.append(np.arange(done + cells.shape[1], done + cells.size + 1, cells.shape[1], dtype=index))
        done += cells.size
    return {
        "connectivity": [cells.ravel() for cells in mesh.cells.values()],
        "offsets": offsets,
        "types": [np.full(len(cells), _CELL_CODES[kind], np.uint8) for kind, cells in mesh.cells.items()],
    }


def write_vtu(path: Path, mesh: Mesh, fields: Mapping[str, Array], *, main_field: str, time: float) -> None:
    """Nodal fields, and the numbers that the mesh file gives its nodes, in that file's order."""
    order = f"{sys.byteorder.title()}Endian"
    root = Element("VTKFile", type="UnstructuredGrid", version="1.0", byte_order=order, header_type="UInt64")
    grid = SubElement(root, "UnstructuredGrid")
    blocks: list[Array] = []

    def add(parent: Element, name: str, parts: list[Array], **more: str) -> None:
        first = parts[0]
        SubElement(
            parent,
            "DataArray",
            more,
            Name=name,
            type=f"{_KINDS[first.dtype.kind]}{8 * first.itemsize}",
            NumberOfComponents=str(first.shape[1] if first.ndim > 1 else 1),
            format="appended",
            offset=str(sum(block.nbytes for block in blocks)),
        )
        blocks.extend([np.array([sum(part.nbytes for part in parts)], np.uint64), *parts])

    add(SubElement(grid, "FieldData"), "TimeValue", [np.array([time], float)], NumberOfTuples="1")
    cell_count = sum(map(len, mesh.cells.values()))
    piece = SubElement(grid, "Piece", NumberOfPoints=str(len(mesh.points)), NumberOfCells=str(cell_count))
    add(SubElement(piece, "Points"), "points", [_spatial(mesh.points)])
    cells = SubElement(piece, "Cells")
    for name, parts in _cell_arrays(mesh).items():
        add(cells, name, parts)
    role = "Scalars" if fields[main_field].ndim == 1 else "Vectors"
    point_data = SubElement(piece, "PointData", {role: main_field})
    for name, values in {**fields, "node_id": mesh.node_ids}.items():
        add(point_data, name, [_spatial(values)])

    with replacing(path) as file:
        file.write(b'<?xml version="1.0"?>\n' + tostring(root).removesuffix(b"</VTKFile>"))
        file.write(b'\n<AppendedData encoding="raw">\n_')
        for block in blocks:
            file.write(np.ascontiguousarray(block).data)
        file.write(b"\n</AppendedData>\n</VTKFile>\n")
