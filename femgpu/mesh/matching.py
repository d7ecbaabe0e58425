"""Which faces are the same face. Faces are bucketed by their lowest node, so the work is linear."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from femgpu import threads
from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.mesh.cells import CELL_TYPES, FACE_TYPES
from femgpu.mesh.mesh import ByType

_MOST_PIECES = 8  # each piece keeps a counter at every node
_CELLS_A_PIECE = 50_000


@compiled
def _bucket(
    start: int, stop: int, cells: Array, faces: Array, first_slot: int, cursors: Array, records: Array
) -> None:
    """Count faces at their lowest node or, given room in `records`, file them there.

    A record is the slot (complemented if the face turns the other way), the lowest node's two neighbours in
    rising order, and the corner opposite it in a quad. `faces` holds each face's size, then its corners.
    """
    pieces, filing = len(cursors), len(records) > 0
    for piece in range(start, stop):
        for cell in range(len(cells) * piece // pieces, len(cells) * (piece + 1) // pieces):
            for face in range(len(faces)):
                size = faces[face, 0]
                a, b = cells[cell, faces[face, 1]], cells[cell, faces[face, 2]]
                c, d = cells[cell, faces[face, 3]], cells[cell, faces[face, size]]
                lowest = min(min(a, b), min(c, d))
                row = cursors[piece, lowest]
                cursors[piece, lowest] = row + 1
                if not filing:
                    continue
                if size == 2:
                    after, before, opposite = (b, a, a) if lowest == a else (b, a, b)
                elif size == 3:
                    after = b if lowest == a else c if lowest == b else a
                    before, opposite = a ^ b ^ c ^ lowest ^ after, lowest
                else:
                    after = b if lowest == a else c if lowest == b else d if lowest == c else a
                    before = d if lowest == a else a if lowest == b else b if lowest == c else c
                    opposite = a ^ b ^ c ^ d ^ lowest ^ after ^ before
                slot = first_slot + cell * len(faces) + face
                records[row, 0] = slot if after > before else ~slot
                records[row, 1] = min(after, before)
                records[row, 2] = max(after, before)
                if records.shape[1] == 4:
                    records[row, 3] = opposite


@compiled
def _pair(
    start: int, stop: int, starts: Array, records: Array, room: int, slots: int, mates: Array, clashes: Array
) -> None:
    """Pair equal records in each node's bucket through a small hash table."""
    table = np.empty(room, np.int32)
    last = records.shape[1] - 1
    for node in range(start, stop):
        size = 4
        while size < 4 * (starts[node + 1] - starts[node]):
            size *= 2
        for place in range(size):
            table[place] = -1
        for row in range(starts[node], starts[node + 1]):
            mark, low, high = records[row, 0], records[row, 1], records[row, 2]
            slot = max(mark, ~mark)
            place = ((low * 0x9E3779B1 + high * 0x85EBCA77) >> 15) & (size - 1)
            twin = table[place]
            while twin >= 0 and not (
                (records[twin, 1] == low)
                & (records[twin, 2] == high)
                & (records[twin, last] == records[row, last])
            ):
                place = (place + 1) & (size - 1)
                twin = table[place]
            if twin < 0:
                mates[slot] = -1
                if slot < slots:
                    table[place] = row
                continue
            other = max(records[twin, 0], ~records[twin, 0])
            earlier = mates[other]
            if slot >= slots:
                mates[slot] = other if earlier < 0 else min(other, earlier)
                continue
            if earlier >= 0 or (mark ^ records[twin, 0]) >= 0:
                clashes[slot] = clashes[other] = clashes[other if earlier < 0 else earlier] = True
            mates[slot], mates[other] = other, slot


@dataclass(frozen=True)
class Matches:
    """A slot is one face of one cell, numbered by type, then cell, then face."""

    cells: ByType
    exterior: Array  # the slots that no other cell shares, rising
    clashes: Array  # the slots that three cells share, or two cells from the same side
    found: list[Array]  # for each array of sought faces: each face's lowest slot, or -1

    def locate(self, slots: Array) -> Iterator[tuple[str, Array, Array, Array]]:
        """For each cell type: which of `slots` are its own, their cells, and the faces in those cells."""
        first = 0
        for kind, cells in self.cells.items():
            sides = len(CELL_TYPES[kind].faces)
            own = np.flatnonzero((slots >= first) & (slots < first + sides * len(cells)))
            yield kind, own, *np.divmod(slots[own] - first, sides)
            first += sides * len(cells)

    def faces(self, slots: Array) -> dict[str, tuple[Array, Array]]:
        """By face type: which of `slots` have it, and their nodes, facing out of the cell."""
        nodes = np.empty((len(slots), 4), np.int32)
        sizes = np.empty(len(slots), np.int8)
        for kind, own, cells, sides in self.locate(slots):
            table = _face_table(CELL_TYPES[kind].faces)[sides]
            nodes[own], sizes[own] = self.cells[kind][cells[:, None], table[:, 1:]], table[:, 0]
        chosen = {size: np.flatnonzero(sizes == size) for size in FACE_TYPES}
        return {FACE_TYPES[size]: (own, nodes[own, :size]) for size, own in chosen.items() if len(own)}


def _face_table(faces: tuple[tuple[int, ...], ...]) -> Array:
    return np.array([(len(face), *(face * 2)[:4]) for face in faces], np.int32)


def match_faces(node_count: int, cells: ByType, sought: list[Array]) -> Matches:
    """Match the faces of positively oriented `cells` with each other and with `sought` (faces, corners)."""
    pieces = max(1, min(_MOST_PIECES, threads.count(), sum(map(len, cells.values())) // _CELLS_A_PIECE))
    cursors = np.zeros((pieces + 1, node_count), np.int32)
    # Sought faces use the last row of cursors, which puts them after the cells' faces in every bucket.
    blocks = [(nodes, _face_table(CELL_TYPES[kind].faces), cursors[:-1]) for kind, nodes in cells.items()]
    blocks += [(nodes, _face_table((tuple(range(nodes.shape[1])),)), cursors[-1:]) for nodes in sought]
    firsts = np.cumsum([0, *(len(nodes) * len(faces) for nodes, faces, _ in blocks)]).tolist()
    width = 4 if any(4 in faces[:, 0] for _, faces, _ in blocks) else 3

    def sweep(records: Array) -> None:
        for (nodes, faces, rows), first in zip(blocks, firsts, strict=False):
            threads.in_parallel(_bucket, len(rows), nodes, faces, first, rows, records, grain=1)

    records = np.empty((firsts[-1], width), np.int32)
    sweep(records[:0])
    sizes = cursors.sum(axis=0, dtype=np.int32)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    ends = starts[1:].astype(np.int32)
    for row in cursors[::-1]:
        ends -= row
        row[:] = ends
    sweep(records)

    slots = firsts[len(cells)]
    mates, clashes = np.empty(firsts[-1], np.int32), np.zeros(slots, bool)
    room = 8 * int(sizes.max()) + 4
    threads.in_parallel(_pair, node_count, starts, records, room, slots, mates, clashes, grain=4096)
    found = np.split(mates[slots:].copy(), [first - slots for first in firsts[len(cells) + 1 :]])[:-1]
    return Matches(cells, np.flatnonzero(mates[:slots] < 0), np.flatnonzero(clashes), found)
