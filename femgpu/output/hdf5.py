"""Nested dicts of arrays as HDF5 files."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from femgpu.output.files import plain

_ROOM_FOR_STRUCTURE = 2**20


def stored_name(name: str) -> str:
    """To HDF5, "/" and a leading "." are parts of a path."""
    escaped = quote(name, safe="")
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


class _Image(io.RawIOBase):
    """A file in memory. Unlike BytesIO it copies without the GIL, so that the solver can go on."""

    def __init__(self, room: int) -> None:
        self._bytes, self._size, self._at = np.zeros(room, np.uint8), 0, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def truncate(self, size: int | None = None) -> int:
        self._size = self._at if size is None else size
        if self._size > len(self._bytes):
            self._bytes = np.pad(self._bytes, (0, self._size))
        return self._size

    def write(self, data: Any) -> int:
        given = np.frombuffer(data, np.uint8)
        start, self._at = self._at, self._at + len(given)
        self.truncate(max(self._size, self._at))
        self._bytes[start : self._at] = given
        return len(given)

    def readinto(self, target: Any) -> int:
        found = self.content()[self._at : self._at + len(target)]
        memoryview(target).cast("B")[: len(found)] = found
        self._at += len(found)
        return len(found)

    def content(self) -> memoryview:
        return self._bytes[: self._size].data


def _bytes_in(tree: Mapping[str, Any]) -> int:
    return sum(_bytes_in(x) if isinstance(x, Mapping) else getattr(x, "nbytes", 0) for x in tree.values())


def _store(group: h5py.Group, tree: Mapping[str, Any]) -> None:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            _store(group.create_group(stored_name(name), track_order=True), value)
        else:
            group[stored_name(name)] = value


def _load(group: h5py.Group) -> dict[str, Any]:
    return {
        unquote(name): _load(item) if isinstance(item, h5py.Group) else np.asarray(item[()])
        for name, item in group.items()
    }


def encode(tree: Mapping[str, Any], about: Mapping[str, Any], *, header_bytes: int = 0) -> memoryview:
    """The bytes of a file, with `about` as JSON in an attribute and room for a header of one's own.

    It is built in memory because the HDF5 library cannot be trusted to survive a full disk.
    """
    buffer = _Image(_bytes_in(tree) + _ROOM_FOR_STRUCTURE)
    with h5py.File(buffer, "w", userblock_size=header_bytes, track_order=True) as file:
        file.attrs["about"] = json.dumps(plain(about))
        _store(file, tree)
    return buffer.content()


def decode(source: Path | bytes, *, arrays: bool = True) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tree and the `about` that were encoded."""
    # Python opens the file, so that HDF5 takes no lock, which many cluster file systems refuse.
    with (
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream,
        h5py.File(stream) as file,
    ):
        return _load(file) if arrays else {}, json.loads(file.attrs["about"])
