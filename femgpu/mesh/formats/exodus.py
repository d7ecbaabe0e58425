"""Exodus II, a netCDF file, with the blocks and side sets that meshio drops."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.checking import EMPTY_GROUP
from femgpu.mesh.formats.draft import ALL, Block, Draft, by_label, spread
from femgpu.mesh.formats.foreign import guarded, shape_of
from femgpu.mesh.formats.text import decoded
from femgpu.mesh.limits import check_count
from femgpu.mesh.messages import SAVE_AGAIN

# By the first three letters of an element type.
_KINDS = {
    "tri": "triangle",
    "qua": "quad",
    "she": "quad",
    "tet": "tetra",
    "hex": "hexahedron",
    "wed": "wedge",
}
_KINDS |= {"pyr": "pyramid", "sph": "vertex", "cir": "vertex"} | dict.fromkeys(
    ("bar", "bea", "tru", "edg"), "line"
)
# The face in CELL_TYPES that each of Exodus's sides is.
_SIDES = {
    "tetra": (1, 2, 3, 0),
    "hexahedron": (2, 3, 4, 5, 0, 1),
    "wedge": (2, 3, 4, 0, 1),
    "pyramid": (1, 2, 3, 4, 0),
}


def _groups(variables: Any, prefix: str) -> Iterator[tuple[int, str]]:
    """Each block's or set's position, from one, and its name or else its number."""
    ids = variables[f"{prefix}_prop1"][:] if f"{prefix}_prop1" in variables else ()
    names = variables[f"{prefix}_names"][:] if f"{prefix}_names" in variables else None
    for index, number in enumerate(ids):
        name = "" if names is None else decoded(names[index].tobytes().partition(b"\0")[0])
        yield index + 1, name or str(number)


def _face(block: Block, shell: bool, side: int) -> int | None:
    if shell:  # its two faces come before its edges
        return None if side in (1, 2) else side - 3
    sides = _SIDES.get(block.kind, range(4))
    return sides[side - 1] if 0 < side <= len(sides) else -1


def _draft(variables: Any) -> Draft:
    cell_count = sum(each.shape[0] for key, each in variables.items() if re.fullmatch(r"connect\d+", key))
    check_count(cell_count, "cells")
    check_count(variables["coordx" if "coordx" in variables else "coord"].shape[-1], "nodes")
    axes = [variables[f"coord{axis}"][:] for axis in "xyz" if f"coord{axis}" in variables]
    points = np.column_stack(axes) if axes else variables["coord"][:].T

    def numbers(key: str, count: int) -> Array:
        return variables[key][:].reshape(count) if key in variables else np.arange(1, count + 1)

    draft = Draft(points, numbers("node_num_map", len(points)))
    ids, firsts, shells = numbers("elem_num_map", cell_count), [0], []
    for index, name in _groups(variables, "eb"):
        draft.declared[name] = EMPTY_GROUP
        if (table := variables.get(f"connect{index}")) is not None:
            named = os.fsdecode(table.elem_type).lower()
            kind = shape_of(_KINDS.get(named[:3], named), table.shape[1])
            firsts.append(firsts[-1] + table.shape[0])
            shells.append("shell" in named or (kind == "triangle" and points.shape[1] == 3))
            draft.blocks.append(Block(kind, table[:] - 1, ids[firsts[-2] : firsts[-1]], {name: ALL}))
    for index, name in _groups(variables, "ss"):
        draft.declared[name] = EMPTY_GROUP
        if f"elem_ss{index}" in variables:
            elements, sides = variables[f"elem_ss{index}"][:] - 1, variables[f"side_ss{index}"][:]
            if elements.min() < 0 or elements.max() >= firsts[-1]:
                raise InputError(f"side set {name!r} lists an element that is not defined. {SAVE_AGAIN}")
            for at, own, rows in spread(np.array(firsts), elements):
                block = draft.blocks[at]
                for side, members in by_label(sides[own]).items():
                    draft.blocks.append(block.side(rows[members], _face(block, shells[at], side), name))
    for index, name in _groups(variables, "ns"):
        key = f"node_ns{index}"
        draft.node_sets[name] = variables[key][:] - 1 if key in variables else np.empty(0, int)
    return draft


def _open(data: bytes) -> Any:
    if data.startswith((b"CDF\1", b"CDF\2")):  # the netCDF library crashes on damaged files of this kind
        from scipy.io import netcdf_file

        return netcdf_file(io.BytesIO(data))
    try:
        from netCDF4 import Dataset
    except ImportError:
        raise InputError("this Exodus file needs netCDF4. Install femgpu with its [formats] extra.") from None
    dataset = Dataset("mesh", memory=data)
    dataset.set_auto_mask(False)
    dataset.set_auto_chartostring(False)
    return dataset


def read(path: Path) -> Draft:
    with guarded("Exodus"), _open(path.read_bytes()) as dataset:
        return _draft(dataset.variables)
