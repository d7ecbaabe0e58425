"""Salome's MED, through h5py: meshio fails on a family without groups and on names beyond ASCII.

A cell or node is in one family, and a family is in any number of groups.
"""

from pathlib import Path

import h5py
import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.formats.draft import Block, Draft, by_label
from femgpu.mesh.formats.foreign import guarded, shape_of
from femgpu.mesh.formats.text import decoded
from femgpu.mesh.limits import check_count

_CODES = {
    "vertex": "PO1",
    "line": "SE2 SE3 SE4",
    "triangle": "TR3 TR6 TR7",
    "quad": "QU4 QU8 QU9",
    "tetra": "TE4 T10",
    "hexahedron": "HE8 H20 H27",
    "wedge": "PE6 P15 P18",
    "pyramid": "PY5 P13",
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def _table(dataset: h5py.Dataset) -> Array:
    """A table is stored column by column, unless MED 6 marks it as fully interlaced."""
    check_count(rows := int(dataset.attrs["NBR"]), "nodes or cells")
    return dataset[()].reshape(rows, -1, order="C" if dataset.attrs.get("ILC") == 0 else "F")


def _group_names(families: h5py.Group) -> dict[int, list[str]]:
    return {
        int(family.attrs["NUM"]): [
            decoded(name.tobytes().partition(b"\0")[0]) for name in family["GRO/NOM"][()]
        ]
        for kind in ("NOEUD", "ELEME")
        for family in families.get(kind, {}).values()
        if "GRO" in family
    }


def _block(kind: str, nodes: Array, stored: h5py.Group, first: int, names: dict[int, list[str]]) -> Block:
    ids = stored["NUM"][()] if "NUM" in stored else first + np.arange(len(nodes))
    block = Block(kind, nodes, ids.reshape(len(nodes)))
    if "FAM" in stored:
        for family, members in by_label(stored["FAM"][()].reshape(len(nodes))).items():
            for name in names.get(family, ()):
                block.include(name, members)
    return block


def read(path: Path) -> Draft:
    with guarded("MED"), h5py.File(path) as file:
        if len(meshes := list(file["ENS_MAA"])) != 1:
            raise InputError(f"the file holds {len(meshes)} meshes. Export one mesh alone.")
        mesh = file["ENS_MAA"][meshes[0]]
        names = _group_names(mesh["FAS"] if "FAS" in mesh else file["FAS"][meshes[0]])
        step = mesh if "NOE" in mesh else next(iter(mesh.values()))
        points = _table(step["NOE/COO"])
        vertices = _block("vertex", np.arange(len(points))[:, None], step["NOE"], 1, names)
        draft, first = Draft(points, vertices.ids, [vertices]), 1
        for code, stored in step.get("MAI", {}).items():
            nodes = _table(stored["NOD"]) - 1 if code in _KINDS else np.empty((0, 0))
            draft.blocks.append(
                _block(shape_of(_KINDS.get(code, code), nodes.shape[1]), nodes, stored, first, names)
            )
            first += len(nodes)
    return draft
