"""SU2's native format: KEY= VALUE lines, each followed by its rows of numbers."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CORNERS, DIMENSIONS
from femgpu.mesh.checking import EMPTY_GROUP
from femgpu.mesh.formats.draft import ALL, Block, Draft, by_label
from femgpu.mesh.formats.text import Rows, Text, contents, decoded, windows, without_comments
from femgpu.mesh.messages import SAVE_AGAIN, truncated

TYPES = {3: "line", 5: "triangle", 9: "quad", 10: "tetra", 12: "hexahedron", 13: "wedge", 14: "pyramid"}
# Each code's shape and nodes. Gmsh also writes VTK's codes for second-order cells.
_SHAPES = {code: (kind, CORNERS[kind]) for code, kind in TYPES.items()}
_SHAPES |= {21: ("line", 3), 22: ("triangle", 6), 23: ("quad", 8), 28: ("quad", 9), 24: ("tetra", 10)}
_SHAPES |= {25: ("hexahedron", 20), 29: ("hexahedron", 27), 26: ("wedge", 15), 32: ("wedge", 18)}


def _entries(data: bytes) -> Iterator[tuple[str, str, Text]]:
    """Each key, its value, and the lines up to the next key."""
    sign = data.find(b"=")
    while sign >= 0:
        end = data.find(b"\n", sign) % (len(data) + 1)
        following = data.find(b"=", end)
        stop = len(data) if following < 0 else data.rfind(b"\n", end, following)
        key = data[data.rfind(b"\n", 0, sign) + 1 : sign]
        yield decoded(key).upper(), decoded(data[sign + 1 : end]), Text(data, end, stop)
        sign = following


def _count(key: str, value: str, text: Text) -> int:
    if not (number := re.match(r"[0-9]{1,18}(?!\S)", value)):
        raise text.fault(text.start, f"{key}= needs a count, not {value[:40]!r}. {SAVE_AGAIN}")
    return int(number[0])


def _counted(key: str, value: str, rows: Rows) -> Rows:
    text, count = rows.text, _count(key, value, rows.text)
    if len(rows) < count and text.stop == len(text.data):
        raise truncated(f"{key}, after {len(rows):,} of {count:,} lines")
    if len(rows) != count:
        raise text.fault(text.start, f"{key}= claims {count:,} lines, but {len(rows):,} follow. {SAVE_AGAIN}")
    return rows


def _elements(rows: Rows, dimension: int, groups: dict) -> Iterator[Block]:
    starts = rows.starts[:-1]
    codes = rows.values[starts]
    sizes = np.zeros(max(_SHAPES) + 2, np.int8)
    for code, (kind, size) in _SHAPES.items():
        sizes[code] = size * (DIMENSIONS[kind] == dimension)
    needed = sizes.take(codes, mode="clip")
    rows.require(needed > 0, f"the element type is not one of SU2's {dimension}-D types; check NDIME.")
    rows.require(rows.widths > needed, "the element has too few nodes: the line ends early.")
    for code, members in by_label(codes).items():
        kind, size = _SHAPES[code]
        yield Block(
            kind, windows(rows.values, starts[members] + 1, size), np.arange(len(rows))[members], groups
        )


def _points(rows: Rows, dimension: int) -> Array:
    """SU2 numbers nodes by their place, whatever the index column says."""
    widths = rows.widths
    rows.require(widths == widths[:1], "this node has more or fewer numbers than the first.")
    return rows.table(dimension, "a node")


def read(path: Path) -> Draft:
    data = without_comments(contents(path), b"%")
    draft = Draft(np.empty((0, 3)), np.empty(0, np.int64))
    seen: set[str] = set()
    dimension, markers, marker = 0, 0, None
    for key, value, text in _entries(data):
        if (key == "NZONE" and _count(key, value, text) > 1) or (key in seen & {"NDIME", "NELEM", "NPOIN"}):
            raise text.fault(text.start, "the file holds several zones. Save each zone in a file of its own.")
        seen.add(key)
        if key == "NDIME":
            dimension = _count(key, value, text)
        elif key in ("NELEM", "NPOIN", "MARKER_ELEMS") and dimension not in (2, 3):
            raise text.fault(text.start, f"NDIME= 2 or NDIME= 3 must come before {key}. {SAVE_AGAIN}")
        elif key == "NELEM":
            draft.blocks += _elements(_counted(key, value, text.integers()), dimension, {})
        elif key == "NPOIN":
            draft.points = _points(_counted(key, value, text.floats()), dimension)
            draft.node_ids = np.arange(len(draft.points))
        elif key == "NMARK":
            markers = _count(key, value, text)
        elif key == "MARKER_TAG":
            marker = value
        elif key == "MARKER_ELEMS":
            if not marker:
                raise text.fault(text.start, f"MARKER_ELEMS has no MARKER_TAG before it. {SAVE_AGAIN}")
            if marker != "SEND_RECEIVE":
                draft.blocks += _elements(_counted(key, value, text.integers()), dimension - 1, {marker: ALL})
                draft.declared[marker] = EMPTY_GROUP
            markers, marker = markers - 1, None
    if "NDIME" not in seen:
        raise InputError("there is no NDIME= line, so this is not an SU2 mesh. Check the file's extension.")
    if missing := [key for key in ("NELEM", "NPOIN") if key not in seen]:
        raise truncated(f"the mesh, before {missing[0]}")
    if markers > 0 or marker:
        raise truncated("the markers")
    if "NMARK" not in seen:
        if not data[-1:].isspace():  # the last number may have lost digits
            raise truncated("a line, before NMARK")
        draft.notes.append("the file has no NMARK line. If it should have markers, it is truncated.")
    return draft
