"""The nodes and elements of MSH 2.2."""

from collections.abc import Iterator

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.formats.draft import Block, by_label
from femgpu.mesh.formats.gmsh_section import Section
from femgpu.mesh.formats.gmsh_types import TYPES, element_type
from femgpu.mesh.formats.text import Rows, whole, windows

# The nodes of each type code; zero for an unknown one, as at both ends.
_NODES = np.array([TYPES.get(code, ("", 0))[1] for code in range(max(TYPES) + 2)])


def _lines(section: Section) -> Rows:
    count, rows = section.count_line(), section.rows
    if count > len(rows) - 1:
        raise section.mismatch()
    rows.require(np.arange(len(rows)) <= count, f"${section.name} holds more than its header claims.")
    return rows


@compiled
def _walk_parametric(values: Array, starts: Array) -> int:
    """Find each binary node: id, point, dimension, entity, parameters. Returns the values used, or -1."""
    at = 0
    for node in range(len(starts)):
        if at + 9 > len(values):
            return -1
        starts[node] = at
        at += 9 + (2 * values[at + 7] if 0 < values[at + 7] < 3 else 0)
    return at


def _words(section: Section) -> tuple[int, Array]:
    """A binary section's count, and the rest of it as four-byte integers."""
    count = section.count_line()
    words = section.records(section.remaining() // 4, np.dtype(f"{section.order}i4"))
    if not 0 <= count <= len(words):
        raise section.mismatch()
    return count, words


def nodes(section: Section) -> tuple[Array, Array]:
    """Ids and coordinates."""
    if section.order and section.name == "ParametricNodes":
        count, words = _words(section)
        starts = np.empty(count, np.int64)
        if _walk_parametric(words.astype(np.int32), starts) != len(words):
            raise section.mismatch()
        return words[starts].astype(np.int64), windows(words, starts + 1, 6).copy().view(f"{section.order}f8")
    if section.order:
        record = np.dtype([("id", f"{section.order}i4"), ("point", f"{section.order}f8", 3)])
        table = section.records(section.count_line(), record)
        section.close()
        return table["id"].astype(np.int64), table["point"]
    rows = _lines(section)
    good = rows.widths == 4 if section.name == "Nodes" else rows.widths > 4
    good[0] = True
    rows.require(good, "a node needs a number and three coordinates.")
    table = windows(rows.values, rows.starts[1:-1], 4)
    return whole(table[:, 0], "a node's number"), table[:, 1:]


@compiled
def _walk(values: Array, sizes: Array, starts: Array, headers: Array) -> int:
    """Find each binary element and its header: type, count, tags. Returns the values used, or -1."""
    at = found = 0
    while found < len(starts):
        if at + 3 > len(values):
            return -1
        header, code, count, tags = at, values[at], values[at + 1], values[at + 2]
        if code < 0 or code >= len(sizes) or sizes[code] == 0 or tags < 0 or count > len(starts) - found:
            return -1
        at += 3
        for _ in range(count):
            starts[found], headers[found] = at, header
            at += 1 + tags + sizes[code]
            found += 1
    return at


def _binary(section: Section) -> tuple[Array, Array, Array, Array, Array]:
    count, words = _words(section)
    values = words.astype(np.int32)
    starts, headers = np.empty((2, count), np.int64)
    if _walk(values, _NODES, starts, headers) != len(values):
        raise section.mismatch()
    return values, values[starts], values[headers], starts + 1, values[headers + 2]


def _text(section: Section) -> tuple[Array, Array, Array, Array, Array]:
    rows = _lines(section)
    values, starts = rows.values, rows.starts[1:-1]
    codes, tags = values.take(starts + 1, mode="clip"), values.take(starts + 2, mode="clip")
    sizes = _NODES.take(codes, mode="clip")
    good = (tags >= 0) & (rows.widths[1:] == 3 + tags + sizes)
    if not sizes.all():
        element_type(int(codes[sizes.argmin()]))
    rows.require(np.concatenate([[True], good]), "the element's tags and nodes do not fit its type.")
    return values, values[starts], codes, starts + 3, tags


def elements(section: Section) -> Iterator[Block]:
    """Blocks whose groups are named by their physical tags."""
    values, ids, codes, first_tag, tags = _binary(section) if section.order else _text(section)
    physical = np.abs(values[first_tag]) * (tags > 0)
    for code, members in by_label(codes).items():
        kind, size = element_type(code)
        corners = windows(values, first_tag[members] + tags[members], size)
        groups = {str(tag): rows for tag, rows in by_label(physical[members]).items() if tag}
        yield _merged(Block(kind, corners, ids[members], groups))


def _merged(block: Block) -> Block:
    """Gmsh writes an element once for each of its groups, on consecutive lines."""
    if len(block.groups) < 2:
        return block
    new = np.concatenate([[True], (block.nodes[1:] != block.nodes[:-1]).any(axis=1)])
    row = np.cumsum(new) - 1
    groups: dict = {tag: row[members] for tag, members in block.groups.items()}
    return Block(block.kind, block.nodes[new], block.ids[new], groups)
