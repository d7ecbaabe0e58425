"""Lines of numbers, read in bulk."""

import codecs
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled
from femgpu.mesh.messages import SAVE_AGAIN

# Commas part numbers as blanks do, and Fortran writes exponents with a D.
_PLAIN = bytes.maketrans(b",dD", b" ee")
_NEWLINE, _SPACE, _COMMA, _PLUS, _MINUS, _ZERO = b"\n ,+-0"
_MOST_DIGITS = 18
# Text whose first line ends in a carriage return alone. A binary Gmsh file's ends in a line feed.
CR_LINES = re.compile(rb"[^\r\n]*+\r++(?!\n)")


def contents(path: Path) -> bytes:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r", b"\n") if CR_LINES.match(data) else data


def without_comments(data: bytes, sign: bytes) -> bytes:
    """Blank each line from `sign` on, which leaves the line numbers as they were."""
    return re.sub(re.escape(sign) + rb"[^\n]*", b"", data) if sign in data else data


def decoded(name: bytes) -> str:
    return name.decode(errors="replace").strip()


@compiled
def _scan(text: Array, whole: bool, values: Array, starts: Array) -> tuple[int, int]:
    """Record the first word of each line that has any and, if `whole`, each word's value.

    Returns the number of lines, and the offset of a word that is not an integer or else -1.
    """
    size, at, words, lines = len(text), 0, 0, 0
    while at < size:
        letter = text[at]
        if letter <= _SPACE or letter == _COMMA:
            at += 1
            if letter == _NEWLINE and words > starts[lines]:
                lines += 1
                starts[lines] = words
            continue
        negative = letter == _MINUS
        first = at = at + (negative | (letter == _PLUS))
        value = 0
        while at < size:
            digit = text[np.uint64(at)] - _ZERO
            if digit < 0 or digit > 9:
                break
            value = 10 * value + digit
            at += 1
        digits = at
        while at < size and text[at] > _SPACE and text[at] != _COMMA:
            at += 1
        if whole:
            if at != digits or at == first or at - first > _MOST_DIGITS:
                return lines, at - 1
            values[words] = -value if negative else value
        words += 1
    if words > starts[lines]:
        lines += 1
        starts[lines] = words
    return lines, -1


@dataclass(frozen=True)
class Text:
    """A stretch of a file, which knows its line numbers."""

    data: bytes
    start: int
    stop: int
    file: str = ""  # for a file other than the one that the user named

    def fault(self, at: int, cause: str) -> InputError:
        line = self.data.count(b"\n", 0, at) + 1
        return InputError(f"{self.file and self.file + ', '}line {line}: {cause}")

    @property
    def content(self) -> bytes:
        return self.data[self.start : self.stop]

    def integers(self) -> "Rows":
        values = np.empty((self.stop - self.start + 1) // 2, np.int64)
        starts, bad = self._lines(True, values)
        if bad >= 0:
            end = self.start + bad + 1
            word = re.split(rb"[\s,]", self.data[max(self.start, end - 40) : end])[-1]
            raise self.fault(end - 1, f"{decoded(word)!r} is not a whole number. {SAVE_AGAIN}")
        return Rows(values[: starts[-1]], starts, self)

    def floats(self) -> "Rows":
        starts, _ = self._lines(False, np.empty(0, np.int64))
        plain = self.content.translate(_PLAIN)
        if starts[-1] == 0:
            return Rows(np.empty(0), starts, self)
        if len(values := _floats(plain)) == starts[-1]:
            return Rows(values, starts, self)
        good, bad = 0, len(plain)  # bisect for the line, which keeps a large file's refusal quick
        while (middle := plain.find(b"\n", (good + bad) // 2, bad - 1) + 1) > good:
            part = plain[good:middle]
            good, bad = (middle, bad) if part.isspace() or len(_floats(part)) else (good, middle)
        words = re.finditer(rb"\S+", plain[good:bad])
        at, end = next((word.span() for word in words if len(_floats(word[0])) != 1), (0, 0))
        word = self.data[self.start + good + at : self.start + good + min(end, at + 40)]
        raise self.fault(self.start + good + at, f"{decoded(word)!r} is not a number. {SAVE_AGAIN}")

    def _lines(self, whole: bool, values: Array) -> tuple[Array, int]:
        text = np.frombuffer(self.data, np.uint8)[self.start : self.stop]
        starts = np.zeros(np.count_nonzero(text == _NEWLINE) + 2, np.int64)
        lines, bad = _scan(text, whole, values, starts)
        return starts[: lines + 1], bad


def _floats(plain: bytes) -> Array:
    """The numbers in `plain`, or none if it holds anything else."""
    with warnings.catch_warnings(action="error"), suppress(ValueError, DeprecationWarning):
        return np.fromstring(plain, sep=" ")
    return np.empty(0)


@dataclass(frozen=True)
class Rows:
    """The numbers on the lines that have any: row i is values[starts[i] : starts[i + 1]]."""

    values: Array
    starts: Array
    text: Text

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def widths(self) -> Array:
        return np.diff(self.starts)

    def require(self, good: Array, cause: str) -> None:
        """Refuse the first row that is not `good`, naming its line."""
        if not good.all():
            lines = re.compile(rb"[^\x00- ,][^\n]*").finditer(self.text.data, self.text.start, self.text.stop)
            row = int(good.argmin())
            line = next(line for index, line in enumerate(lines) if index == row)
            raise self.text.fault(line.start(), f"{cause} {SAVE_AGAIN}")

    def table(self, width: int, what: str) -> Array:
        """The first `width` numbers of every row."""
        self.require(self.widths >= width, f"{what} needs {width} numbers.")
        return windows(self.values, self.starts[:-1], width)


def windows(values: Array, starts: Array, width: int) -> Array:
    """The `width` values from each of the rising `starts`; a view where these are evenly spaced."""
    if len(starts) == 0:
        return np.empty((0, width), values.dtype)
    rows = sliding_window_view(values, width)
    steps = np.diff(starts)
    if len(steps) and steps.min() == steps.max():
        return rows[starts[0] : starts[-1] + 1 : steps[0]]
    return rows[starts]


def whole(values: Array, what: str) -> Array:
    """Numbers that were read as floats but must be integers."""
    if not (good := (np.abs(values) < 2**53) & (values == np.floor(values))).all():
        raise InputError(f"{what} is {values[~good][0]}, not a whole number. {SAVE_AGAIN}")
    return values.astype(np.int64)
