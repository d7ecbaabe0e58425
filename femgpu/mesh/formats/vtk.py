"""VTK's XML and legacy unstructured grids, through meshio."""

import codecs
import io
import math
import re
from pathlib import Path
from typing import Any

from femgpu.errors import InputError
from femgpu.mesh.formats.attributes import group_blocks, group_nodes
from femgpu.mesh.formats.draft import Draft
from femgpu.mesh.formats.foreign import Converted, guarded, meshio
from femgpu.mesh.limits import check_count

_HEADER_BYTES = 4096


class _Terminated(io.BufferedReader):
    """A file that always ends in a newline. meshio wants one after binary data, and Gmsh writes none."""

    _ended = False

    def readline(self, size: int | None = -1, /) -> bytes:
        if (line := super().readline(size)) or self._ended:
            return line
        self._ended = True
        return b"\n"


def _xml(path: Path) -> Any:
    # meshio would keep the last piece alone.
    if len(re.findall(rb"<Piece\s+Number", path.read_bytes())) > 1:
        raise InputError("the file holds several pieces. Join them (in ParaView, Clean to Grid) and save it.")
    return meshio().vtu.read(path)


def _legacy(path: Path) -> Any:
    with _Terminated(io.FileIO(path)) as file:
        header = file.read(_HEADER_BYTES)
        # A structured grid's header alone makes meshio allocate its cells.
        if found := re.search(rb"(?i)\nDIMENSIONS\s+(\d+)\s+(\d+)\s+(\d+)", header):
            check_count(math.prod(map(int, found.groups())), "nodes")
        file.seek(len(header) - len(header.removeprefix(codecs.BOM_UTF8)))
        return meshio().vtk._main.read_buffer(file)


def read(path: Path) -> Draft:
    with guarded("VTK"):
        mesh = _xml(path) if path.suffix.lower() == ".vtu" else _legacy(path)
        converted = Converted(mesh, first_id=0)
        arrays = {key: converted.by_block(data) for key, data in mesh.cell_data.items()}
        group_blocks(converted.draft.blocks, arrays)
        group_nodes(converted.draft, mesh.point_data)
    return converted.draft
