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


def stored_name(name: str) -> str:
    """To HDF5, "/" and a leading "." are parts of a path."""
    escaped = quote(name, safe="")
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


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
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=header_bytes, track_order=True) as file:
        file.attrs["about"] = json.dumps(plain(about))
        _store(file, tree)
    return buffer.getbuffer()


def decode(source: Path | bytes, *, arrays: bool = True) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tree and the `about` that were encoded."""
    # Python opens the file, so that HDF5 takes no lock, which many cluster file systems refuse.
    with (
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream,
        h5py.File(stream) as file,
    ):
        return _load(file) if arrays else {}, json.loads(file.attrs["about"])
