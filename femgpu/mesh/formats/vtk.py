"""VTK's XML and legacy unstructured grids, through meshio."""

import math
import re
from pathlib import Path

from femgpu.errors import InputError
from femgpu.mesh.formats.attributes import group_blocks, group_nodes
from femgpu.mesh.formats.draft import Draft
from femgpu.mesh.formats.foreign import Converted, guarded, meshio
from femgpu.mesh.limits import check_count

_HEADER_BYTES = 4096


def _check_xml(path: Path) -> None:
    """meshio would keep the last piece alone."""
    if len(re.findall(rb"<Piece\s+Number", path.read_bytes())) > 1:
        raise InputError(
            "the file holds several pieces. Join them (in ParaView, Clean to Grid) and save again."
        )


def _check_legacy(path: Path) -> None:
    """A structured grid's header alone makes meshio allocate its cells."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if found := re.search(rb"(?i)\nDIMENSIONS\s+(\d+)\s+(\d+)\s+(\d+)", header):
        check_count(math.prod(map(int, found.groups())), "nodes")


def read(path: Path) -> Draft:
    xml = path.suffix.lower() == ".vtu"
    with guarded("VTK"):
        (_check_xml if xml else _check_legacy)(path)
        mesh = (meshio().vtu if xml else meshio().vtk).read(path)
        converted = Converted(mesh, first_id=0)
        group_blocks(
            converted.draft.blocks, {key: converted.by_block(data) for key, data in mesh.cell_data.items()}
        )
        group_nodes(converted.draft, mesh.point_data)
    return converted.draft
