"""Medit. Binary files go through meshio, whose reader of text drops digits and refuses Mmg's keywords."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CORNERS
from femgpu.mesh.formats.draft import Block, Draft, label_blocks
from femgpu.mesh.formats.foreign import Converted, guarded, meshio
from femgpu.mesh.formats.text import Text, contents, decoded, without_comments
from femgpu.mesh.messages import SAVE_AGAIN, truncated

_KINDS = {"edges": "line", "triangles": "triangle", "quadrilaterals": "quad", "tetrahedra": "tetra"}
_KINDS |= {"prisms": "wedge", "pyramids": "pyramid", "hexahedra": "hexahedron", "hexaedra": "hexahedron"}
_TYPES = {keyword: (kind, CORNERS[kind]) for keyword, kind in _KINDS.items()}
_TYPES |= {"edgesp2": ("line", 3), "trianglesp2": ("triangle", 6), "tetrahedrap2": ("tetra", 10)}
_TYPES |= {"quadrilateralsq2": ("quad", 9), "hexahedraq2": ("hexahedron", 27), "prismsp2": ("wedge", 18)}
_KEYWORD = re.compile(rb"\n[ \t]*(?!(?i:nan|inf)\b)([A-Za-z]\w*)")


def _sections(data: bytes) -> Iterator[tuple[str, Text]]:
    keywords = list(_KEYWORD.finditer(b"\n" + data))
    stops = [*(keyword.start() for keyword in keywords), len(data)][1:]
    for keyword, stop in zip(keywords, stops, strict=True):
        yield decoded(keyword[1]), Text(data, keyword.end() - 1, stop)


def _table(keyword: str, text: Text, values: Array, width: int) -> Array:
    """The rows that follow a count."""
    if len(values) and values[0] * width == len(values) - 1:
        return values[1:].reshape(-1, width)
    if text.stop == len(text.data):
        raise truncated(keyword)
    raise text.fault(text.start, f"{keyword} does not hold the rows that its count claims. {SAVE_AGAIN}")


def read(path: Path) -> Draft:
    if path.suffix.lower() == ".meshb":
        with guarded("binary Medit"), path.open("rb") as file:
            return Converted(meshio().medit._medit.read_binary_buffer(file), first_id=1).labelled("medit:ref")
    dimension, points, blocks, labels, count = 0, None, [], [], 0
    for keyword, text in _sections(without_comments(contents(path), b"#")):
        if keyword.lower() == "dimension":
            dimension = int(text.integers().values[:1].sum())
        elif keyword.lower() == "vertices" and dimension in (2, 3):
            points = _table(keyword, text, text.floats().values, dimension + 1)[:, :-1]
        elif keyword.lower() in _TYPES and points is not None:
            kind, nodes = _TYPES[keyword.lower()]
            table = _table(keyword, text, text.integers().values, nodes + 1)
            blocks.append(Block(kind, table[:, :-1], count + 1 + np.arange(len(table))))
            labels.append(table[:, -1])
            count += len(table)
    if points is None:
        raise InputError(
            "there is no Dimension followed by Vertices, so this is not a Medit mesh. Check the file."
        )
    label_blocks(blocks, labels)
    return Draft(points, 1 + np.arange(len(points)), blocks).resolve()
