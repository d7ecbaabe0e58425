"""An Abaqus or CalculiX deck as cards: a *KEYWORD line and its data, with includes put in place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from femgpu.errors import InputError
from femgpu.mesh.formats.text import Text, contents, decoded

_MOST_INCLUDES = 10_000
_DEEPEST_INCLUDE = 32
_FIELD = re.compile(r'(?:"[^"]*"|[^,"])+')
# A keyword line that ends in a comma goes on, if more parameters follow.
_KEYWORD = re.compile(rb"\*[^\n]*(?:(?:(?<=,)|(?<=,\s)|(?<=,\s\s))\n[ \t]*(?i:[a-z ]+=|generate\b)[^\n]*)*")
_BULK = ("NODE", "ELEMENT", "NSET", "ELSET")


def fields(line: str) -> list[str]:
    """The non-blank fields between commas, without their quotes."""
    return [word.replace('"', "") for word in map(str.strip, _FIELD.findall(line)) if word]


@dataclass
class Card:
    keyword: str  # in upper case and without blanks, as are the options' keys
    options: dict[str, str]
    line: Text
    data: list[Text] = field(default_factory=list)  # comments and includes cut it in pieces

    def fault(self, cause: str) -> InputError:
        return self.line.fault(self.line.start, cause)

    def required(self, option: str) -> str:
        if not self.options.get(option):
            raise self.fault(f"*{self.keyword} has no {option}. Add {option}=... to the line.")
        return self.options[option]

    def lines(self) -> Iterator[list[str]]:
        return filter(
            None, (fields(line) for text in self.data for line in decoded(text.content).splitlines())
        )


def _card(line: Text) -> Card:
    keyword, *options = fields(decoded(line.content))
    pairs = (option.partition("=") for option in options)
    return Card(_plain(keyword[1:]), {_plain(key): value.strip() for key, _, value in pairs}, line)


def _plain(word: str) -> str:
    return "".join(word.split()).upper()


def _pieces(data: bytes, file: str) -> Iterator[Card | Text]:
    start = at = 0
    while keyword := _KEYWORD.match(data, data.find(b"*", at) % (len(data) + 1)):
        line = data.rfind(b"\n", 0, keyword.start()) + 1
        at = keyword.end()
        if data[line : keyword.start()].strip():
            continue
        yield Text(data, start, line, file)
        if data.startswith(b"**", keyword.start()):
            at = data.find(b"\n", keyword.start()) % (len(data) + 1)
        else:
            yield _card(Text(data, *keyword.span(), file))
        start = at
    yield Text(data, start, len(data), file)


def read_cards(path: Path) -> list[Card]:
    cards: list[Card] = []
    files = [(path, _pieces(contents(path), ""))]
    includes = 0
    while files:
        piece = next(files[-1][1], None)
        if piece is None:
            files.pop()
        elif isinstance(piece, Text):
            if cards and piece.stop > piece.start + 1:
                cards[-1].data.append(piece)
        else:
            if piece.keyword != "INCLUDE":
                cards.append(piece)
            if piece.keyword == "INCLUDE" or (piece.keyword in _BULK and "INPUT" in piece.options):
                included = _included(piece, [file for file, _ in files], includes := includes + 1)
                files.append((included, _pieces(contents(included), included.name)))
    return cards


def _included(card: Card, open_files: list[Path], count: int) -> Path:
    """The file beside the one that includes it, or else beside the deck."""
    name = card.required("INPUT").replace("\\", "/")
    choices = [file.parent / name for file in (open_files[-1], open_files[0])]
    if not (path := next((choice for choice in choices if choice.is_file()), None)):
        raise card.fault(f"the included file {name!r} is missing. Put it beside the deck, or mend its name.")
    if any(map(path.samefile, open_files)):
        raise card.fault(f"{name!r} includes itself. Remove this line.")
    if len(open_files) > _DEEPEST_INCLUDE or count > _MOST_INCLUDES:
        raise card.fault(
            f"includes are past the limit of {_MOST_INCLUDES:,}, {_DEEPEST_INCLUDE} deep. Join the files."
        )
    return path
