"""The .node and .ele files of TetGen and Triangle, with the markers in .face or .edge, which meshio skips."""

from pathlib import Path

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.formats.draft import Block, Draft, label_blocks
from femgpu.mesh.formats.text import Rows, Text, contents, whole, windows, without_comments
from femgpu.mesh.messages import SAVE_AGAIN, truncated


def _file(path: Path) -> tuple[list[int], Rows]:
    """The header after its count, padded with zeros, and all rows."""
    data = without_comments(contents(path), b"#")
    rows = Text(data, 0, len(data), path.name).floats()
    if len(rows) == 0:
        raise InputError(f"the {path.suffix} file is empty: it has no header. {SAVE_AGAIN}")
    count, *header = whole(rows.values[: rows.starts[1]], f"the header of {path.name}").tolist()
    if count > len(rows) - 1:
        raise truncated(f"{path.name}, after {len(rows) - 1:,} of {count:,} lines")
    rows.require(np.arange(len(rows)) <= count, "the file holds more than its header claims.")
    return [*header, 0, 0], rows


def _table(rows: Rows, width: int) -> Array:
    rows.require((rows.widths >= width) | (np.arange(len(rows)) == 0), f"the line needs {width} numbers.")
    return windows(rows.values, rows.starts[1:-1], width)


def _block(kind: str, rows: Rows, nodes: int, labelled: bool) -> tuple[Block, Array]:
    table = _table(rows, 1 + nodes + labelled)
    numbers = whole(table[:, : 1 + nodes], f"a node's number in {rows.text.file}")
    labels = table[:, -1] if labelled and (table[:, -1] == np.floor(table[:, -1])).all() else table[:, 0] * 0
    return Block(kind, numbers[:, 1:], numbers[:, 0]), whole(labels, f"a marker in {rows.text.file}")


def read(path: Path) -> Draft:
    (dimension, *_), rows = _file(path.with_suffix(".node"))
    (nodes, attributes, *_), cells = _file(path.with_suffix(".ele"))
    if (dimension, nodes) not in ((2, 3), (2, 6), (3, 4), (3, 10)):
        raise InputError(
            f"the headers give {dimension} coordinates a node and {nodes} nodes a cell. {SAVE_AGAIN}"
        )
    table = _table(rows, 1 + dimension)
    kind, face_kind, suffix = (
        ("triangle", "line", ".edge") if dimension == 2 else ("tetra", "triangle", ".face")
    )
    parts = [_block(kind, cells, nodes, attributes > 0)]
    if path.with_suffix(suffix).is_file():
        (markers, *_), faces = _file(path.with_suffix(suffix))
        # TetGen lists a second-order face's six nodes; Triangle lists only an edge's ends.
        parts.append(_block(face_kind, faces, 6 if nodes == 10 else dimension, markers > 0))
    blocks = [block for block, _ in parts]
    label_blocks(blocks, [labels for _, labels in parts])
    return Draft(table[:, 1:], whole(table[:, 0], "a node's number"), blocks).resolve()
