"""The nodes and elements of one part or instance of an Abaqus deck."""

import re
from dataclasses import dataclass

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.formats.abaqus_cards import Card
from femgpu.mesh.formats.draft import Block, joined
from femgpu.mesh.formats.text import Text, whole, windows
from femgpu.mesh.messages import SAVE_AGAIN

_SOLIDS = {4: "tetra", 10: "tetra", 5: "pyramid", 13: "pyramid", 6: "wedge", 15: "wedge"}
_SOLIDS |= {8: "hexahedron", 20: "hexahedron", 27: "hexahedron"}
_FLATS = {3: "triangle", 6: "triangle", 4: "quad", 8: "quad", 9: "quad"}
_SHELL = r"(?:STRI|D?S|(?:R|M|SFM)3D)(\d)"
# In each family's names, the first group is the number of nodes.
_FAMILIES = {
    r"(?:(?:C|DCC?|AC|EC|EMC|COH|GK|Q|F|FC)3D|SC|CSS)(\d+)": _SOLIDS,
    r"(?:CPS|CPEG?|CG?AX|(?:DCC?|AC|COH|EMC)(?:2D|AX)|GKP[SE])(\d+)": _FLATS,
    _SHELL: _FLATS,
    r"(?:T[23]D|R2D|RB[23]D|RAX|DCC?1D)(\d)": {2: "line", 3: "line"},
}
_BEAM = re.compile(r"(?:B|PIPE)[23]([123])")
_EMPTY_FIELD = re.compile(rb",(?=[ \t]*,)")


def element_type(name: str) -> tuple[str, int] | None:
    """The shape and number of nodes; None for springs, masses and the like."""
    if beam := _BEAM.match(name):
        return "line", 3 if beam[1] == "2" else 2
    for pattern, shapes in _FAMILIES.items():
        if (found := re.match(pattern, name)) and int(found[1][:3]) in shapes:
            return shapes[int(found[1])], int(found[1])
    return None


@dataclass
class Elements:
    """The data of one *ELEMENT card."""

    name: str  # the type, such as C3D8R
    block: Block  # without nodes if the type is unknown

    @property
    def known(self) -> bool:
        return self.block.nodes.shape[1] > 0

    def face(self, label: str) -> int | None:
        """The face, counted as in CELL_TYPES, that a surface's label means; None is the element itself."""
        if label in ("SPOS", "SNEG", "SP", "SN"):
            return None
        if not (found := re.fullmatch(r"(S|E|END)([1-9])", label)):
            return -1
        number = int(found[2]) - 1
        if found[1] == "S" and re.match(_SHELL, self.name):  # CalculiX counts a shell's two faces first
            return number - 2 if number >= 2 else None
        return number


def read_elements(card: Card) -> Elements:
    name = card.required("TYPE").upper()
    parts = [text.integers() for text in card.data]
    if not (shape := element_type(name)):
        ids = joined([np.empty(0, np.int64), *(rows.values[rows.starts[:-1]] for rows in parts)])
        return Elements(name, Block("vertex", np.empty((len(ids), 0), np.int64), ids))
    kind, count = shape
    # An element may run over several lines, but never starts inside one.
    before = 0
    for rows in parts:
        fits = (before + rows.starts[:-1]) % (count + 1) + rows.widths <= count + 1
        rows.require(fits, f"a {name} element needs a number and {count} nodes; this or the last has not.")
        before += len(rows.values)
    if before % (count + 1):
        raise card.fault(f"the last {name} element ends early: the file may be truncated. {SAVE_AGAIN}")
    table = joined([rows.values for rows in parts] or [np.empty(0, np.int64)]).reshape(-1, count + 1)
    nodes = table[:, [1, 3, 2]] if shape == ("line", 3) else table[:, 1:]
    return Elements(name, Block(kind, nodes, table[:, 0]))


def _padded(texts: list[Text], width: int) -> Array:
    """Rows of `width` numbers. Those that are left out or blank are zero."""
    tables = [np.empty((0, width))]
    for text in texts:
        if _EMPTY_FIELD.search(text.data, text.start, text.stop):
            data = b"\n" * text.data.count(b"\n", 0, text.start) + _EMPTY_FIELD.sub(b",0", text.content)
            text = Text(data, 0, len(data), text.file)
        rows = text.floats()
        table = windows(np.concatenate([rows.values, np.zeros(width)]), rows.starts[:-1], width)
        tables.append(np.where(np.arange(width) < rows.widths[:, None], table, 0))
    return np.concatenate(tables)


def read_nodes(card: Card, system: Card | None) -> tuple[Array, Array]:
    """Ids and global coordinates, given the last *SYSTEM card."""
    table = _padded(card.data, 4)
    points = table[:, 1:]
    kind = card.options.get("SYSTEM", "R").upper()
    if kind in ("C", "S"):
        radius, turn, third = points[:, 0], np.radians(points[:, 1]), points[:, 2]
        if kind == "S":
            radius, third = radius * np.cos(np.radians(third)), radius * np.sin(np.radians(third))
        points = np.column_stack([radius * np.cos(turn), radius * np.sin(turn), third])
    return whole(table[:, 0], "a node's number"), _from_local(points, system) if system else points


def _unit(vector: Array, card: Card) -> Array:
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise card.fault(f"the points of *{card.keyword} do not give an axis. Set them apart.")
    return vector / length


def _from_local(points: Array, system: Card) -> Array:
    rows = _padded(system.data, 6)
    if len(rows) == 0:
        return points
    origin = rows[0, :3]
    if len(rows) == 1 and len(next(system.lines())) <= 3:
        return points + origin
    x = rows[0, 3:] - origin
    z = _unit(np.cross(x, rows[1, :3] - origin), system) if len(rows) > 1 else np.array([0.0, 0.0, 1.0])
    x = _unit(x - (x @ z) * z, system)
    return origin + points @ np.array([x, np.cross(z, x), z])


def placed(points: Array, instance: Card) -> Array:
    """Shift by the card's first line, then turn about the axis on its second."""
    for line, row in enumerate(_padded(instance.data, 7)):
        if line == 0 and not row[3:].any():
            points = points + row[:3]
        elif row[6]:
            axis, angle, arm = _unit(row[3:6] - row[:3], instance), np.radians(row[6]), points - row[:3]
            along = np.outer(arm @ axis, axis)
            points = row[:3] + along + np.cos(angle) * (arm - along) + np.sin(angle) * np.cross(axis, arm)
    return points
