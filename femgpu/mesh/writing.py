"""Writing a mesh, with its groups."""

import os
import tempfile
from pathlib import Path

from femgpu.errors import InputError
from femgpu.mesh.formats import gmsh_writer, writers
from femgpu.mesh.formats.listing import with_safe_names
from femgpu.mesh.mesh import Mesh
from femgpu.mesh.messages import about, note

# For each extension: the characters that a group's name cannot hold, and its greatest length.
_NAMES = {
    ".msh": (r'[\x00-\x1f"$]', 127),
    ".su2": (r"[\x00-\x20%=]", 1000),
    ".inp": (r'[\x00-\x1f"\x85\u2028\u2029]', 76),
    ".med": (r"[^ -~]|/", 80),
    **dict.fromkeys((".vtu", ".vtk", ".xdmf"), (r"(?!)", 1000)),
}


def check_destination(path: str | os.PathLike[str], binary: bool = False, version: str | None = None) -> None:
    """Refuse what write_mesh would, before the work of making the mesh."""
    suffix = Path(path).suffix.lower()
    with about(path):
        if suffix not in _NAMES:
            raise InputError(f"meshes cannot be written in this format. Use one of: {', '.join(_NAMES)}.")
        if version not in (None, "4.1", "2.2"):
            raise InputError(f"MSH version {version} cannot be written. Use 4.1 or 2.2.")
        if (binary or version) and suffix != ".msh":
            raise InputError("binary and version are choices for .msh files alone. Leave them out.")


def write_mesh(
    mesh: Mesh, path: str | os.PathLike[str], *, binary: bool = False, version: str | None = None
) -> None:
    """Write .msh, .su2, .inp, .vtu, .vtk, .xdmf or .med, keeping the nodes' order and every digit.

    binary, version : for .msh; text and "4.1" by default, or "2.2"
    """
    check_destination(path, binary, version)
    target = Path(path)
    suffix = target.suffix.lower()
    with about(path):
        mesh, changed = with_safe_names(mesh, *_NAMES[suffix], fold=suffix == ".inp")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A write that fails must not destroy the file that was there, which may be the input.
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _write(mesh, Path(scratch, target.name), binary, version or "4.1")
                for file in Path(scratch).iterdir():
                    file.replace(target.with_name(file.name))
        except OSError as error:
            raise InputError(f"cannot write it: {error.strerror or error}. Choose another path.") from error
    if pairs := ", ".join(f"{old!r} to {new!r}" for old, new in changed.items()):
        note(
            path,
            f"renamed to suit the format: {pairs}.",
        )
    if suffix == ".su2" and (lost := [*_partial_regions(mesh), *mesh.node_sets]):
        note(path, f"SU2 files hold no regions or node sets; left out {', '.join(map(repr, lost))}.")


def _partial_regions(mesh: Mesh) -> list[str]:
    """A region of every cell says nothing, so losing it needs no warning."""
    cells = sum(map(len, mesh.cells.values()))
    return [name for name, group in mesh.regions.items() if sum(map(len, group.values())) < cells]


def _write(mesh: Mesh, path: Path, binary: bool, version: str) -> None:
    suffix = path.suffix.lower()
    if suffix == ".med":
        writers.write_med(mesh, path)
    elif suffix in (".vtu", ".vtk", ".xdmf"):
        writers.write_masked(mesh, path, suffix)
    else:
        with path.open("wb") as file:
            if suffix == ".msh":
                gmsh_writer.write(mesh, file, binary, version)
            else:
                (writers.write_su2 if suffix == ".su2" else writers.write_abaqus)(mesh, file)
