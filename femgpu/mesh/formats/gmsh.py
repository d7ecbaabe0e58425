"""Gmsh's MSH 2.2, 4.1 and 4.2, as text or binary."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import DIMENSIONS
from femgpu.mesh.checking import EMPTY_GROUP
from femgpu.mesh.formats import gmsh2
from femgpu.mesh.formats.draft import ALL, Block, Draft, joined
from femgpu.mesh.formats.gmsh_section import Section
from femgpu.mesh.formats.gmsh_types import element_type
from femgpu.mesh.formats.text import Text, contents, decoded
from femgpu.mesh.messages import SAVE_AGAIN, truncated

_HEADING = re.compile(rb"\$(\w+)[ \t\r]*\n")
_FORMAT = re.compile(rb"\s*([0-9.]+)[ \t]+([01])[ \t]+([48])[ \t\r]*\n")
_NAME = re.compile(rb'^[ \t]*([0-3])[ \t]+-?([0-9]{1,18})[ \t]+"(.*)"', re.MULTILINE)
_SAVE_AS = "Save it from Gmsh as version 4.1 (-format msh41)."
_SAVE_ALL = "In MSH 2.2, Mesh.SaveAll discards the groups: turn it off, or save as version 4.1."

Key = tuple[int, int]  # a dimension and a tag


def _sections(data: bytes) -> Iterator[tuple[str, Text]]:
    at = 0
    while heading := _HEADING.search(data, at):
        name = heading[1].decode()
        # A search for one byte is several times quicker, and in text it finds the end at once.
        end, stop = b"$End" + heading[1], data.find(b"$", heading.end())
        if not data.startswith(end, stop):  # binary, where the elements are the bulk and come last
            stop = (data.rfind if name == "Elements" else data.find)(end, stop)
        if stop < 0:
            raise truncated(f"${name[:40]}")
        yield name, Text(data, heading.end(), stop)
        at = stop + 1


def _format(texts: dict[str, list[Text]]) -> tuple[str, str, int]:
    """The version, the byte order of a binary file (else ""), and the bytes in a size."""
    text = texts.get("MeshFormat", [Text(b"", 0, 0)])[0]
    if not (header := _FORMAT.match(text.data, text.start, text.stop)):
        raise InputError(
            f"there is no valid $MeshFormat: this is not a Gmsh mesh of version 2 or 4. {_SAVE_AS}"
        )
    version = header[1].decode()
    if version not in ("2", "2.0", "2.1", "2.2", "4.1", "4.2"):
        raise InputError(f"MSH version {'4.0' if version == '4' else version} is not supported. {_SAVE_AS}")
    order = "<" if text.data.startswith(b"\1", header.end()) else ">"
    return version, order if header[2] == b"1" else "", int(header[3])


def _entities(section: Section, version: str) -> dict[Key, list[int]]:
    """The physical tags of each entity."""
    partitioned = section.name == "PartitionedEntities"
    if partitioned:
        section.count()
        section.take(2 * section.count(), "int")
    physical = {}
    for dimension, count in enumerate(section.take(4, "size").tolist()):
        for _ in range(count):
            tag, *parent = section.take(3 if partitioned else 1, "int").tolist()
            if partitioned:
                section.take(section.count(), "int")
            section.take(6 if dimension else 3, "float")
            tags = np.abs(section.take(section.count(), "int")).tolist()
            if dimension:
                section.take(section.count(), "int")  # those that bound it
            if dimension and version == "4.2":
                section.take(2 * section.count(), "int")  # those embedded in it
            # A seam between partitions carries the tags of the larger entity that it cuts.
            physical[dimension, tag] = [] if partitioned and parent[0] != dimension else tags
    section.close()
    return physical


def _nodes(section: Section) -> Iterator[tuple[Array, Array]]:
    for _ in range(section.take(4, "size")[0]):
        dimension, _, parametric = section.take(3, "int").tolist()
        count, width = section.count(), 3 + (abs(dimension) if parametric else 0)
        yield section.take(count, "size"), section.take(count * width, "float").reshape(count, width)[:, :3]
    section.close()


def _elements(section: Section, physical: dict[Key, list[int]]) -> Iterator[Block]:
    for _ in range(section.take(4, "size")[0]):
        dimension, entity, code = section.take(3, "int").tolist()
        count, (kind, nodes) = section.count(), element_type(code)
        table = section.take(count * (1 + nodes), "size").reshape(count, 1 + nodes)
        groups: dict = {str(tag): ALL for tag in physical.get((dimension, entity), ())}
        yield Block(kind, table[:, 1:], table[:, 0], groups)
    section.close()


def _named(block: Block, names: dict[Key, str]) -> Block:
    """The block with names in place of its tags. Two tags may have one name."""
    named = Block(block.kind, block.nodes, block.ids)
    for tag, members in block.groups.items():
        named.include(names.get((DIMENSIONS[block.kind], int(tag))) or tag, members)
    return named


def read(path: Path) -> Draft:
    texts: dict[str, list[Text]] = {}
    for name, text in _sections(contents(path)):
        texts.setdefault(name, []).append(text)
    version, order, size = _format(texts)
    old = version.startswith("2")

    def sections(*wanted: str) -> list[Section]:
        return [Section(name, text, order, size) for name in wanted for text in texts.get(name, ())]

    if old:
        nodes = [gmsh2.nodes(section) for section in sections("Nodes", "ParametricNodes")]
        blocks = [block for section in sections("Elements") for block in gmsh2.elements(section)]
    else:
        physical: dict[Key, list[int]] = {}
        for section in sections("Entities", "PartitionedEntities"):
            physical |= _entities(section, version)
        nodes = [part for section in sections("Nodes") for part in _nodes(section)]
        blocks = [block for section in sections("Elements") for block in _elements(section, physical)]
    if not nodes or "Elements" not in texts:
        raise InputError(
            f"the file ends without {'elements' if nodes else 'nodes'}: it is truncated, or was saved before "
            f"meshing. {SAVE_AGAIN}"
        )
    names = {
        (int(dimension), int(tag)): decoded(name)
        for text in texts.get("PhysicalNames", ())
        for dimension, tag, name in _NAME.findall(text.content)
    }
    mend = _SAVE_ALL if old and not any(block.groups for block in blocks) else EMPTY_GROUP
    return Draft(
        joined([points for _, points in nodes]),
        joined([ids for ids, _ in nodes]),
        [_named(block, names) for block in blocks],
        declared=dict.fromkeys(filter(None, names.values()), mend),
    ).resolve()
