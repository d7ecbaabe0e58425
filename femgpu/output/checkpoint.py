"""Checkpoints: HDF5 files whose user block holds the format version and a checksum of all that follows."""

import hashlib
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.mesh import Mesh
from femgpu.output import hdf5
from femgpu.output.files import write_bytes

FORMAT_VERSION = 1
_HEADER_BYTES = 512
_HEADER = re.compile(rb"femgpu checkpoint, format (\d{1,9})\nsha256 ([0-9a-f]{64})\n")
_AFRESH = "run without --restart to start again"


@dataclass(frozen=True)
class Checkpoint:
    state: dict[str, Array]  # as `Solver.state` gives it
    physics: str
    mesh: dict[str, int]  # as `fingerprint` gives it
    case: dict[str, Any]  # resolved
    wall_seconds: float  # of all the runs that led here


def fingerprint(mesh: Mesh) -> dict[str, int]:
    """What tells one mesh from another. Groups are left out, so that they can be renamed."""
    checksum = 0
    for array in (mesh.points, *(mesh.cells[kind] for kind in sorted(mesh.cells))):
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return {"nodes": len(mesh.points), "cells": sum(map(len, mesh.cells.values())), "crc32": checksum}


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    about = {key: value for key, value in vars(checkpoint).items() if key != "state"}
    content = hdf5.encode({"state": checkpoint.state}, about, header_bytes=_HEADER_BYTES)
    digest = hashlib.sha256(content[_HEADER_BYTES:]).hexdigest()
    header = f"femgpu checkpoint, format {FORMAT_VERSION}\nsha256 {digest}\n".encode()
    content[: len(header)] = header
    write_bytes(path, content, durable=True)


def read_checkpoint(path: Path) -> Checkpoint:
    """The checksum is tested first, because damaged metadata can crash the HDF5 library."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read the checkpoint: {error.strerror}.") from None
    header = _HEADER.match(content)
    if header and int(header[1]) != FORMAT_VERSION:
        raise InputError(
            f"{path}: the checkpoint has format version {int(header[1])}, and this femgpu reads version "
            f"{FORMAT_VERSION}. Use the release that wrote it, or {_AFRESH}."
        )
    if not header or hashlib.sha256(memoryview(content)[_HEADER_BYTES:]).hexdigest() != header[2].decode():
        raise InputError(f"{path}: the checkpoint is damaged or cut short. Restore a copy, or {_AFRESH}.")
    tree, about = hdf5.decode(content)
    return Checkpoint(tree["state"], **about)


def check_match(path: Path, checkpoint: Checkpoint, physics: str, mesh: Mesh) -> None:
    """Refuse a checkpoint of another physics or another mesh."""
    if checkpoint.physics != physics:
        raise InputError(
            f"{path}: the checkpoint is from other physics: it holds a {checkpoint.physics} run, "
            f"and this is a {physics} case. Give the right --output, or {_AFRESH}."
        )
    theirs, ours = checkpoint.mesh, fingerprint(mesh)
    if theirs != ours:
        sizes = ["{nodes} nodes and {cells} cells".format(**each) for each in (theirs, ours)]
        difference = (
            f"this one has {sizes[1]}" if sizes[0] != sizes[1] else "this one's nodes or cells differ"
        )
        raise InputError(
            f"{path}: the checkpoint is from another mesh ({checkpoint.case.get('mesh', 'built in Python')}, "
            f"with {sizes[0]}; {difference}). Use that mesh, or {_AFRESH}."
        )
