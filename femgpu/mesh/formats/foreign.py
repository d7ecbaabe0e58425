"""Reading through other libraries, which must not print, exit or show their own errors."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CORNERS
from femgpu.mesh.formats.draft import Block, Draft, joined, label_blocks
from femgpu.mesh.messages import SAVE_AGAIN, truncated

_POLYGONS = {3: "triangle", 4: "quad"}
_SIMPLER = (
    "Convert them to triangles, quads, tets, hexahedra, wedges or pyramids (in ParaView, Tetrahedralize)."
)


@contextmanager
def silenced() -> Iterator[io.StringIO]:
    said = io.StringIO()
    with redirect_stdout(said), redirect_stderr(said), warnings.catch_warnings(action="ignore"):
        yield said


@contextmanager
def guarded(format_name: str) -> Iterator[None]:
    """Whatever a library raises on a damaged file becomes an InputError."""
    try:
        with silenced() as said:
            yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except (Exception, SystemExit) as error:
        detail = " ".join(f"{type(error).__name__} {error}".split())[:160]
        raise InputError(
            f"this cannot be read as {format_name} ({detail}): it is truncated or damaged, or uses a "
            f"part of the format that is not supported. {SAVE_AGAIN}"
        ) from error
    # meshio goes on past a missing end and cells that it does not know, and only says so.
    if "End-of-file" in said.getvalue():
        raise truncated("the mesh")
    if unknown := re.search(r"cannot\s+handle\s+\((type\s+\d+)", said.getvalue()):
        raise InputError(f"cells of {format_name} {unknown[1]} are not supported. {_SIMPLER}")


def meshio() -> Any:
    """The library, whose table of dimensions lacks two types that its readers produce."""
    import meshio

    meshio._mesh.topological_dimension.update(wedge15=3, pyramid13=3)
    return meshio


def shape_of(name: str, nodes: int) -> str:
    """Our name for a cell type of meshio's, of any order."""
    kind = re.sub(r"^vtk_(lagrange|bezier)_|\d+$", "", name.lower())
    kind = {"curve": "line", "quadrilateral": "quad", "tetrahedron": "tetra"}.get(kind, kind)
    kind = _POLYGONS.get(nodes, kind) if kind == "polygon" else kind
    if kind not in CORNERS or nodes < CORNERS[kind]:
        raise InputError(f"cells of the type {name} are not supported. {_SIMPLER}")
    return kind


class Converted:
    """A meshio mesh as a Draft with one block a type, however the file interleaves them."""

    def __init__(self, mesh: Any, first_id: int) -> None:
        self._mesh = mesh
        self._runs = defaultdict(list)
        for index, run in enumerate(mesh.cells):
            if len(run.data) and run.type != "empty":
                width = 0 if isinstance(run.data, list) else run.data.shape[1]
                self._runs[shape_of(run.type, width), width].append(index)
        firsts = np.cumsum([first_id, *(len(run.data) for run in mesh.cells)])
        ids = getattr(mesh, "cells_id", None) or list(map(np.arange, firsts, firsts[1:]))
        nodes = self.by_block([run.data for run in mesh.cells])
        blocks = [
            Block(kind, rows, numbers)
            for (kind, _), rows, numbers in zip(self._runs, nodes, self.by_block(ids), strict=True)
        ]
        node_ids = getattr(mesh, "points_id", first_id + np.arange(len(mesh.points)))
        self.draft = Draft(mesh.points, node_ids, blocks)

    def by_block(self, data: list[Array]) -> list[Array]:
        return [joined([data[index] for index in runs]) for runs in self._runs.values()]

    def labelled(self, key: str) -> Draft:
        """With groups named by the numbers in the cell data `key`."""
        if key in self._mesh.cell_data:
            label_blocks(self.draft.blocks, self.by_block(self._mesh.cell_data[key]))
        return self.draft
