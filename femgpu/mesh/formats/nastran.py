"""Nastran bulk data, through meshio, once the deck is in the form that it reads rightly."""

import io
import re
from pathlib import Path

from femgpu.errors import InputError
from femgpu.mesh.formats.draft import Draft
from femgpu.mesh.formats.foreign import Converted, guarded, meshio
from femgpu.mesh.formats.text import contents
from femgpu.mesh.messages import truncated

_SHELL_CORNERS = {"CTRIA3": 3, "CTRIAR": 3, "CQUAD4": 4, "CQUADR": 4}
_SKIPPED = re.compile(r"^(INCLUDE\b|C(?:TETRA|PENTA|HEXA|PYRAM?|TRIA.|QUAD.) *\*)", re.MULTILINE)


def _bulk(path: Path) -> str:
    text = contents(path).decode(errors="replace").replace("\r", "").upper().expandtabs()
    text = re.split(r"(?m)^ *BEGIN +BULK.*", re.sub(r"\$.*", "", text), maxsplit=1)[-1]
    if not (end := re.search(r"(?m)^ *ENDDATA", text)):
        raise truncated("the bulk data, before ENDDATA")
    text = text[: end.start()]
    if skipped := _SKIPPED.search(text):
        raise InputError(
            f"{skipped[1]} is not supported. Export one file, with its elements in small or free field."
        )
    # meshio would take a shell's angle and offset for nodes.
    for name, corners in _SHELL_CORNERS.items():
        text = re.sub(
            rf"(?m)^({name}(?:(?:,[^,\n]*){{{corners + 2}}}|  [^,\n]{{{8 * corners + 16}}})).*", r"\1", text
        )
    lines = (line if "," in line else line[:80].ljust(80) for line in text.splitlines() if line.strip())
    return "\n".join(["BEGIN BULK", *lines, "ENDDATA\n"])


def read(path: Path) -> Draft:
    with guarded("Nastran"):
        mesh = meshio().nastran._nastran.read_buffer(io.StringIO(_bulk(path)))
        if "nastran:ref" in mesh.point_data and mesh.point_data["nastran:ref"].any():
            raise InputError(
                "some GRID points are in a local coordinate system. Export them in the basic one."
            )
        # A cell with a blank property is missing from meshio's list.
        if list(map(len, mesh.cell_data.get("nastran:ref", ()))) != list(map(len, mesh.cells)):
            mesh.cell_data.clear()
        return Converted(mesh, first_id=1).labelled("nastran:ref")
