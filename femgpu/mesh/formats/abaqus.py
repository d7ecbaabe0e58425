"""Abaqus and CalculiX decks: instances of parts, with their sets and surfaces."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.cells import CELL_TYPES, CORNERS, DIMENSIONS
from femgpu.mesh.checking import EMPTY_GROUP
from femgpu.mesh.formats.abaqus_cards import Card, read_cards
from femgpu.mesh.formats.abaqus_parts import Elements, placed, read_elements, read_nodes
from femgpu.mesh.formats.abaqus_sets import Numbering, Sets, shortest_names
from femgpu.mesh.formats.draft import Block, Draft, joined, spread
from femgpu.mesh.limits import check_count
from femgpu.mesh.matching import match_faces
from femgpu.mesh.messages import SAVE_AGAIN, counted, truncated
from femgpu.mesh.repairs import distinct

_GENERATORS = ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY")


@dataclass
class _Instance:
    name: str
    placement: Card | None = None
    cards: list[Card] = field(default_factory=list)


def _instances(cards: list[Card]) -> list[_Instance]:
    """The instances, each with its part's cards, and last the model, with the cards outside them."""
    model = current = _Instance("")
    parts: dict[str, _Instance] = {}
    instances: dict[str, _Instance] = {}
    for card in cards:
        if card.keyword in _GENERATORS:
            raise card.fault(
                f"*{card.keyword} is not supported. Export the mesh with every node and element listed."
            )
        if card.keyword in ("PART", "INSTANCE"):
            current = _Instance(card.required("NAME"))
            known = parts if card.keyword == "PART" else instances
            if known.setdefault(current.name.lower(), current) is not current:
                raise card.fault(f"the name {current.name!r} is used twice. Rename one.")
            if card.keyword == "INSTANCE":
                if not (part := parts.get(card.required("PART").lower())):
                    raise card.fault(f"there is no part {card.options['PART']!r}. Check its name.")
                current.placement, current.cards = card, list(part.cards)
        elif card.keyword in ("ENDPART", "ENDINSTANCE"):
            current = model
        else:
            current.cards.append(card)
    if current is not model:
        raise truncated(repr(current.name))
    return [*(instances or parts).values(), model]


class _Model:
    def __init__(self) -> None:
        self.points, self.node_ids = [np.empty((0, 3))], [np.empty(0, np.int64)]
        self.elements: list[Elements] = []
        self.node_count = self.element_count = 0
        self.node_sets, self.element_sets = Sets(), Sets()

    def add(self, instance: _Instance) -> None:
        first_node, first_element, known = self.node_count, self.element_count, len(self.elements)
        ids, system = [np.empty(0, np.int64)], None
        for card in instance.cards:
            if card.keyword == "SYSTEM":
                system = card
            elif card.keyword == "NODE":
                numbers, points = read_nodes(card, system)
                ids.append(numbers)
                self.points.append(placed(points, instance.placement) if instance.placement else points)
                if name := card.options.get("NSET"):
                    self.node_sets.add(instance.name, name, self.node_count + np.arange(len(numbers)))
                self.node_count += len(numbers)
            elif card.keyword == "ELEMENT":
                self.elements.append(read_elements(card))
                count = len(self.elements[-1].block.ids)
                if name := card.options.get("ELSET"):
                    self.element_sets.add(instance.name, name, self.element_count + np.arange(count))
                self.element_count += count
        check_count(max(self.node_count, self.element_count), "nodes or elements")
        self.node_ids.append(np.concatenate(ids))
        blocks = [each.block for each in self.elements[known:]]
        Draft(self.points[0], self.node_ids[-1], blocks).resolve()
        for block in blocks:
            block.nodes += first_node
        numbers = np.concatenate([ids[0], *(block.ids for block in blocks)])
        self.node_sets.numberings[instance.name.lower()] = Numbering(self.node_ids[-1], first_node, "node")
        self.element_sets.numberings[instance.name.lower()] = Numbering(numbers, first_element, "element")

    @cached_property
    def firsts(self) -> Array:
        return np.cumsum([0, *(len(each.block.ids) for each in self.elements)])

    def spread(self, positions: Array) -> Iterator[tuple[Elements, Array]]:
        for index, _, rows in spread(self.firsts, positions):
            if self.elements[index].known:
                yield self.elements[index], rows

    def read_set(self, card: Card, instance: str) -> None:
        if card.keyword == "ELSET":
            self.element_sets.read(card, instance, card.required("ELSET"))
        elif card.keyword == "NSET" and "ELSET" in card.options:
            owner = card.options.get("INSTANCE", instance)
            for each, rows in self.spread(self.element_sets.members([card.required("ELSET")], owner, card)):
                self.node_sets.add(instance, card.required("NSET"), distinct(each.block.nodes[rows]))
        elif card.keyword == "NSET":
            self.node_sets.read(card, instance, card.required("NSET"))
        elif card.keyword == "SURFACE" and card.options.get("TYPE", "").upper() == "NODE":
            nodes = self.node_sets.members((line[0] for line in card.lines()), instance, card)
            self.node_sets.add(instance, card.required("NAME"), nodes)

    def surface(self, card: Card, instance: str, name: str) -> Iterator[Block]:
        listed = defaultdict(list)
        for word, *rest in card.lines():
            listed[rest[0].upper() if rest else ""].append(word)
        for label, words in listed.items():
            positions = self.element_sets.members(words, instance, card)
            for each, rows in self.spread(positions):
                if label or DIMENSIONS[each.block.kind] < self.dimension:
                    yield each.block.side(rows, each.face(label) if label else None, name)
            if not label:
                for face, free in self.free_faces:
                    for each, rows in self.spread(np.intersect1d(positions, free)):
                        yield each.block.side(rows, face, name)

    @cached_property
    def dimension(self) -> int:
        return max([2, *(DIMENSIONS[each.block.kind] for each in self.elements)])

    @cached_property
    def free_faces(self) -> list[tuple[int, Array]]:
        """What a surface without labels means: each face's number, and the elements where it is free."""
        cells, positions = defaultdict(list), defaultdict(list)
        for each, first in zip(self.elements, self.firsts, strict=False):
            if DIMENSIONS[kind := each.block.kind] == self.dimension:
                cells[kind].append(each.block.nodes[:, : CORNERS[kind]].astype(np.int32, order="C"))
                positions[kind].append(first + np.arange(len(each.block.ids)))
        matches = match_faces(self.node_count, {kind: joined(parts) for kind, parts in cells.items()}, [])
        return [
            (face, joined(positions[kind])[rows[faces == face]])
            for kind, _, rows, faces in matches.locate(matches.exterior)
            for face in range(len(CELL_TYPES[kind].faces))
        ]

    def notes(self) -> Iterator[str]:
        if skipped := [each for each in self.elements if not each.known]:
            count, names = (
                sum(len(each.block.ids) for each in skipped),
                sorted({each.name for each in skipped}),
            )
            yield f"left out {counted(count, 'element')} whose type is not a cell's: {', '.join(names)}."
        if any("AX" in each.name for each in self.elements):
            yield "axisymmetric elements are read as plane ones."


def read(path: Path) -> Draft:
    model, instances = _Model(), _instances(read_cards(path))
    for instance in instances:
        model.add(instance)
    cards = [(card, instance.name) for instance in instances for card in instance.cards]
    for card, owner in cards:
        model.read_set(card, owner)
    draft = Draft(np.concatenate(model.points), np.concatenate(model.node_ids), notes=list(model.notes()))
    draft.blocks = [each.block for each in model.elements if each.known]
    if model.elements and not draft.blocks:
        card = next(card for card, _ in cards if card.keyword == "ELEMENT")
        raise card.fault(f"the element type {model.elements[0].name} is not a known cell. {SAVE_AGAIN}")
    draft.node_sets = model.node_sets.by_name()
    for name, positions in model.element_sets.by_name().items():
        if len(positions) == 0:
            draft.declared[name] = EMPTY_GROUP
        for each, rows in model.spread(positions):
            each.block.groups[name] = rows
    surfaces = [
        (card, (owner, card.required("NAME")))
        for card, owner in cards
        if card.keyword == "SURFACE"
        and card.options.get("TYPE", "ELEMENT").upper() == "ELEMENT"
        and not card.options.keys() & {"COMBINE", "CROP"}
    ]
    names = shortest_names([name for _, name in surfaces])
    for card, (owner, name) in surfaces:
        draft.declared[names[owner, name]] = EMPTY_GROUP
        draft.blocks += model.surface(card, owner, names[owner, name])
    return draft
