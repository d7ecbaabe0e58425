"""Reading a mesh file of any format."""

import codecs
import os
from importlib import import_module
from pathlib import Path

from femgpu import timing
from femgpu.errors import InputError
from femgpu.mesh.formats.draft import Draft
from femgpu.mesh.formats.text import CR_LINES
from femgpu.mesh.limits import MAX_FILE_BYTES
from femgpu.mesh.mesh import Mesh
from femgpu.mesh.messages import SAVE_AGAIN, about

# The module in `formats` that reads each extension. It is imported on demand, as some are slow to load.
_EXTENSIONS = {
    "gmsh": ".msh .msh2 .msh4",
    "su2": ".su2",
    "abaqus": ".inp",
    "vtk": ".vtu .vtk",
    "xdmf": ".xdmf .xmf",
    "medit": ".mesh .meshb",
    "med": ".med",
    "ugrid": ".ugrid",
    "nastran": ".bdf .nas .fem",
    "tetgen": ".ele .node",
    "exodus": ".e .exo .ex2 .g .gen",
}
_READERS = {extension: module for module, listed in _EXTENSIONS.items() for extension in listed.split()}


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read and check a mesh. The extension tells the format."""
    with timing.phase("read"):
        return read_draft(Path(path)).finish(path)


def read_draft(path: Path) -> Draft:
    """What the file holds, unchecked."""
    with about(path):
        try:
            _check_file(path)
            return import_module(f"femgpu.mesh.formats.{_READERS[path.suffix.lower()]}").read(path)
        except OSError as error:
            other = f" {error.filename}" if error.filename and Path(error.filename) != path else " it"
            raise InputError(f"cannot read{other}: {error.strerror or error}. Check the path.") from error


def _check_file(path: Path) -> None:
    if "\0" in str(path):
        raise InputError("a path cannot hold a null character. Check the path.")
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("this is not a file. Give the path of a mesh file.")
    if path.suffix.lower() in (".gz", ".xz", ".bz2", ".zip", ".zst"):
        raise InputError("the file is compressed. Unpack it first.")
    if path.suffix.lower() not in _READERS:
        raise InputError(
            f"the extension is not that of a known mesh format. Use one of: {', '.join(_READERS)}."
        )
    if size == 0:
        raise InputError(f"the file is empty. {SAVE_AGAIN}")
    if size > MAX_FILE_BYTES:
        raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 30} GiB. Use a coarser mesh.")
    _check_text(path)


def _check_text(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(1000)
    reader = _READERS[path.suffix.lower()]
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and reader not in ("ugrid", "xdmf"):
        raise InputError("the file is UTF-16 text. Save it as UTF-8 or ASCII.")
    if path.suffix.lower() == ".vtk" and CR_LINES.match(start):
        raise InputError("its lines end in a carriage return alone. Save it with Unix or Windows line ends.")
