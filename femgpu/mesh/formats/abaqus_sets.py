"""Node sets or element sets of an Abaqus deck, whose names ignore letter case."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.formats.abaqus_cards import Card
from femgpu.mesh.formats.draft import finder
from femgpu.mesh.formats.text import Text
from femgpu.mesh.messages import SAVE_AGAIN
from femgpu.mesh.repairs import distinct

_NUMBER = re.compile(r"[0-9]{1,18}")
_NONE = np.empty(0, np.int64)

Name = tuple[str, str]  # an instance, or "" for the whole model, and a name within it


class Numbering:
    """The numbers that one instance gives its nodes or elements, which start at `first` in the model."""

    def __init__(self, ids: Array, first: int, what: str) -> None:
        self.find, self.first, self.what = finder(ids, what), first, what
        self.rising = distinct(ids)

    def positions(self, numbers: Array, card: Card) -> Array:
        found = self.find(numbers)
        if found.min(initial=0) < 0:
            missing = numbers[found.argmin()]
            raise card.fault(
                f"*{card.keyword} lists {self.what} {missing}, which is not defined. {SAVE_AGAIN}"
            )
        return found.astype(np.int64) + self.first

    def generated(self, text: Text) -> Array:
        """The defined numbers in lines of first, last and step."""
        rows = text.integers()
        numbers = [_NONE]
        steps = np.where(rows.widths > 2, rows.values.take(rows.starts[:-1] + 2, mode="clip"), 1)
        for (first, last), step in zip(rows.table(2, "a GENERATE line").tolist(), steps.clip(1), strict=True):
            within = self.rising[self.rising.searchsorted(first) : self.rising.searchsorted(last, "right")]
            numbers.append(within[(within - first) % step == 0])
        return np.concatenate(numbers)


@dataclass
class _Set:
    name: Name  # as first spelled
    parts: list[Array]
    hidden: bool = False


class Sets:
    """Members are positions in the whole model."""

    def __init__(self) -> None:
        self.numberings: dict[str, Numbering] = {}  # by instance, in lower case
        self._sets: dict[Name, _Set] = {}

    def add(self, instance: str, name: str, members: Array) -> _Set:
        found = self._sets.setdefault((instance.lower(), name.lower()), _Set((instance, name), []))
        found.parts.append(members)
        return found

    def read(self, card: Card, instance: str, name: str) -> None:
        """Add the members that an *NSET or *ELSET card lists."""
        owner = card.options.get("INSTANCE", instance)
        if owner.lower() not in self.numberings:
            raise card.fault(f"there is no instance {owner!r}. Check its name.")
        numbering = self.numberings[owner.lower()]
        if "GENERATE" in card.options:
            parts = [numbering.positions(numbering.generated(text), card) for text in card.data]
        elif any(text.content.translate(None, b"0123456789, \t\r\n") for text in card.data):
            parts = [self.members((word for line in card.lines() for word in line), owner, card)]
        else:
            parts = [numbering.positions(text.integers().values, card) for text in card.data]
        # Abaqus/CAE makes such a set for each side of a surface.
        hidden = "INTERNAL" in card.options and bool(re.fullmatch(r"_.*_(S\d|E\d|SPOS|SNEG|)", name))
        self.add(instance, name, np.concatenate([_NONE, *parts])).hidden = hidden

    def members(self, words: Iterable[str], instance: str, card: Card) -> Array:
        """Each word is a number or a set's name, perhaps after an instance's name and a dot."""
        parts, numbers = [_NONE], defaultdict(list)
        for word in dict.fromkeys(words):
            owner, name = instance.lower(), word.lower()
            prefix, _, rest = name.rpartition(".")
            if (owner, name) not in self._sets and prefix and prefix in self.numberings:
                owner, name = prefix, rest
            if _NUMBER.fullmatch(name):
                numbers[owner].append(int(name))
            elif found := self._sets.get((owner, name)):
                parts += found.parts
            else:
                raise card.fault(
                    f"*{card.keyword} lists the set {word[:80]!r}, which is not defined. Define it first."
                )
        parts += [self.numberings[owner].positions(np.array(each), card) for owner, each in numbers.items()]
        return distinct(np.concatenate(parts))

    def by_name(self) -> dict[str, Array]:
        sets = [each for each in self._sets.values() if not each.hidden]
        names = shortest_names([each.name for each in sets])
        return {names[each.name]: np.concatenate(each.parts) for each in sets}


def shortest_names(names: list[Name]) -> dict[Name, str]:
    """A name carries its instance in front only where several instances use it."""
    uses = Counter(name.lower() for _, name in set(names))
    return {
        (owner, name): f"{owner}.{name}" if owner and uses[name.lower()] > 1 else name
        for owner, name in names
    }
