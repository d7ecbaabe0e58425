"""XDMF. meshio reads the arrays; the grids are walked here, since FEniCS puts tags in further ones."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

import numpy as np

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.jit import compiled
from femgpu.mesh.formats.attributes import group_blocks, group_nodes
from femgpu.mesh.formats.draft import Block, Draft, by_label
from femgpu.mesh.formats.foreign import guarded, meshio, shape_of
from femgpu.mesh.formats.text import windows
from femgpu.mesh.limits import check_count
from femgpu.mesh.messages import truncated

_NAMES = {"polyvertex": "vertex", "polyline": "line", "edge": "line", "tri": "triangle", "tet": "tetra"}
_NAMES |= {"hex": "hexahedron"}
# In a mixed topology: each code's name and nodes. The first three are followed by their number of nodes.
_MIXED = {1: ("vertex", 0), 2: ("line", 0), 3: ("polygon", 0), 4: ("triangle", 3), 5: ("quad", 4)}
_MIXED |= {6: ("tetra", 4), 7: ("pyramid", 5), 8: ("wedge", 6), 9: ("hexahedron", 8), 34: ("line", 3)}
_MIXED |= {35: ("quad", 9), 36: ("triangle", 6), 37: ("quad", 8), 38: ("tetra", 10), 39: ("pyramid", 13)}
_MIXED |= {40: ("wedge", 15), 41: ("wedge", 18), 48: ("hexahedron", 20), 50: ("hexahedron", 27)}
_SIZES = np.array([_MIXED.get(code, ("", -1))[1] for code in range(max(_MIXED) + 1)])
_MOST_NODES = 32

Load = Callable[[Element], Array]


@compiled
def _walk(values: Array, sizes: Array, starts: Array, types: Array) -> int:
    """Find each mixed cell's first node and code * _MOST_NODES + nodes. Returns the count, or -1."""
    at = found = 0
    while at + 1 < len(values):
        code = values[at]
        size = sizes[code] if 0 <= code < len(sizes) else -1
        if size == 0:
            at += 1
            size = values[at]
        if not 0 < size < _MOST_NODES:
            return -1
        starts[found], types[found] = at + 1, code * _MOST_NODES + size
        at += 1 + size
        found += 1
    return found if at == len(values) else -1


def _blocks(topology: Element, load: Load) -> Iterator[Block]:
    name = (topology.get("TopologyType") or topology.attrib["Type"]).lower()
    if count := topology.get("NumberOfElements"):
        check_count(int(count), "cells")
    values = load(topology)
    if offset := int(topology.get("BaseOffset", 0)):
        values = values - offset * (name != "mixed")
    if name != "mixed":
        values = (
            values if values.ndim == 2 else values.reshape(int(count or topology.attrib["Dimensions"]), -1)
        )
        name = re.sub(r"_\d+$", "", name)
        yield Block(shape_of(_NAMES.get(name, name), values.shape[1]), values, np.arange(len(values)))
        return
    values = values.ravel().astype(np.int64)
    starts, types = np.empty((2, len(values) // 3 + 1), np.int64)
    if (found := _walk(values, _SIZES, starts, types)) < 0:
        raise truncated("a cell of the mixed topology")
    for key, members in by_label(types[:found]).items():
        code, size = divmod(key, _MOST_NODES)
        nodes = windows(values, starts[:found][members], size) - offset
        yield Block(shape_of(_MIXED[code][0], size), nodes, np.arange(found)[members])


def _loader(path: Path, root: Element) -> Load:
    reader = meshio().xdmf.main.XdmfReader(path)

    def load(parent: Element) -> Array:
        item = parent.findall("DataItem")[0]
        item.attrib.setdefault("Format", "XML")
        if item.get("Format") == "Binary":  # meshio would look in the working folder
            item.text = str(path.absolute().parent / (item.text or "").strip())
        return reader._read_data_item(item, root)

    return load


def _attributes(grid: Element, centre: str, load: Load) -> dict[str, Array]:
    return {
        each.attrib["Name"]: load(each)
        for each in grid.findall("Attribute")
        if each.get("Center", "Node") == centre
        and (centre == "Cell" or each.attrib["Name"].startswith("group"))
    }


def read(path: Path) -> Draft:
    """The first grid gives the nodes. Later ones without nodes of their own add tagged cells and faces."""
    with guarded("XDMF"):
        root = parse(path).getroot()
        load = _loader(path, root)
        meshes = root.findall(".//Grid[Topology][Geometry]")
        if not meshes:
            raise InputError("there is no grid with both nodes and cells. Give the file that holds the mesh.")
        if (
            len(
                root.findall("Domain/Grid[Geometry]")
                + root.findall(".//Grid[@CollectionType='Spatial']/Grid[Geometry]")
            )
            > 1
        ):
            raise InputError(
                "the file holds several meshes. Save the one that you want in a file of its own."
            )
        geometry = meshes[0].findall("Geometry")[0]
        layout = (geometry.get("GeometryType") or geometry.get("Type") or "XYZ").upper()
        if layout not in ("XY", "XYZ"):
            raise InputError(f"the geometry type {layout} is not supported. Save it as XYZ.")
        points = load(geometry)
        points = points if points.ndim == 2 else points.reshape(-1, len(layout))
        draft = Draft(points, np.arange(len(points)))
        group_nodes(draft, _attributes(meshes[0], "Node", load))
        for grid in [
            meshes[0],
            *(each for each in root.findall("Domain/Grid[Topology]") if each not in meshes),
        ]:
            blocks = list(_blocks(grid.findall("Topology")[0], load))
            arrays = _attributes(grid, "Cell", load)
            group_blocks(
                blocks, {key: [values[block.ids] for block in blocks] for key, values in arrays.items()}
            )
            draft.blocks += blocks
    return draft
