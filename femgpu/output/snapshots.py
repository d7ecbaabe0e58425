"""The mesh, stored once, and the fields at a moment, a file each. XDMF files point ParaView at them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.mesh import Mesh
from femgpu.output import hdf5
from femgpu.output.files import write_bytes, writing
from femgpu.output.folder import FRAME_FILES, FRAMES, MESH, SERIES

# XDMF's name for a cell type, and its number in a mixed list.
_TOPOLOGIES = {
    "triangle": ("Triangle", 4),
    "quad": ("Quadrilateral", 5),
    "tetra": ("Tetrahedron", 6),
    "pyramid": ("Pyramid", 7),
    "wedge": ("Wedge", 8),
    "hexahedron": ("Hexahedron", 9),
}
_MIXED = "mixed_cells"


def write_mesh(folder: Path, mesh: Mesh) -> None:
    tree = {name: value for name, value in vars(mesh).items() if value is not None}
    if len(mesh.cells) > 1:
        tagged = (np.insert(cells, 0, _TOPOLOGIES[kind][1], axis=1) for kind, cells in mesh.cells.items())
        tree[_MIXED] = np.concatenate([cells.ravel() for cells in tagged])
    write_bytes(folder / MESH, hdf5.encode(tree, {}))


def read_stored_mesh(folder: Path) -> Mesh:
    tree, _ = hdf5.decode(folder / MESH)
    tree.pop(_MIXED, None)
    return Mesh(**tree)


def write_snapshot(path: Path, fields: Mapping[str, Array], about: Mapping[str, Any]) -> None:
    """`about` holds at least `steps` and `time`."""
    write_bytes(path, hdf5.encode(fields, about))


def frame_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(FRAME_FILES), key=lambda path: (len(path.name), path.name))


def _data_item(parent: Element, address: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
    kind = "Float" if dtype.kind == "f" else "Int"
    sizes = " ".join(map(str, shape))
    item = SubElement(parent, "DataItem", Dimensions=sizes, NumberType=kind, Precision=str(dtype.itemsize))
    item.set("Format", "HDF")
    item.text = address


def _grid(mesh: Mesh, fields: Mapping[str, Array], snapshot: str, time: float) -> bytes:
    """The XML for one moment. `snapshot` is the fields' file, relative to the output folder."""
    grid = Element("Grid", Name="fields", GridType="Uniform")
    SubElement(grid, "Time", Value=repr(float(time)))
    (kind, cells), *others = mesh.cells.items()
    count = sum(map(len, mesh.cells.values()))
    name = "Mixed" if others else _TOPOLOGIES[kind][0]
    topology = SubElement(grid, "Topology", TopologyType=name, NumberOfElements=str(count))
    if others:
        size = count + sum(each.size for each in mesh.cells.values())
        _data_item(topology, f"{MESH}:/{_MIXED}", (size,), cells.dtype)
    else:
        _data_item(topology, f"{MESH}:/cells/{kind}", cells.shape, cells.dtype)
    geometry = SubElement(grid, "Geometry", GeometryType="XYZ"[: mesh.dimension])
    _data_item(geometry, f"{MESH}:/points", mesh.points.shape, mesh.points.dtype)
    for name, values in fields.items():
        role = "Scalar" if values.ndim == 1 else "Vector" if values.shape[1] == mesh.dimension else "Matrix"
        attribute = SubElement(grid, "Attribute", Name=name, AttributeType=role, Center="Node")
        shape = (*values.shape, 1) if role == "Matrix" else values.shape  # nodes, rows, columns
        _data_item(attribute, f"{snapshot}:/{hdf5.stored_name(name)}", shape, values.dtype)
    return tostring(grid) + b"\n"


def _write_xdmf(path: Path, grids: bytes) -> None:
    write_bytes(path, b'<?xml version="1.0"?>\n<Xdmf Version="2.0"><Domain>\n%s</Domain></Xdmf>\n' % grids)


def write_xdmf(path: Path, mesh: Mesh, fields: Mapping[str, Array], snapshot: str, time: float) -> None:
    _write_xdmf(path, _grid(mesh, fields, snapshot, time))


class Series:
    """Frames in a file each, so that a crash can spoil none that was finished."""

    def __init__(self, folder: Path, mesh: Mesh) -> None:
        self._folder, self._mesh = folder, mesh
        self._grids: dict[int, bytes] = {}
        self._listed = 0

    def resume(self, step: int, fields: Mapping[str, Array]) -> None:
        """Take over the frames up to `step`, and drop later ones. `fields` gives their names and shapes."""
        with writing(self._folder / FRAMES):
            for path in frame_paths(self._folder):
                _, about = hdf5.decode(path, arrays=False)
                if about["steps"] > step:
                    path.unlink()
                else:
                    self._list(path, fields, about)
            (self._folder / SERIES).unlink(missing_ok=True)
        self.write_index()

    def add(self, fields: Mapping[str, Array], about: Mapping[str, Any]) -> None:
        if about["steps"] in self._grids:
            return
        path = self._folder / FRAME_FILES.replace("*", f"{about['steps']:08d}")
        with writing(path.parent):
            path.parent.mkdir(exist_ok=True)
        write_snapshot(path, fields, about)
        self._list(path, fields, about)
        # Rewriting a long index for every frame would take quadratic time.
        if len(self._grids) > 1.02 * self._listed:
            self.write_index()

    def _list(self, path: Path, fields: Mapping[str, Array], about: Mapping[str, Any]) -> None:
        moment = about["steps"] if about["steady"] else about["time"]
        self._grids[about["steps"]] = _grid(self._mesh, fields, f"{FRAMES}/{path.name}", moment)

    def write_index(self) -> None:
        if len(self._grids) > self._listed:
            start = b'<Grid Name="series" GridType="Collection" CollectionType="Temporal">\n'
            _write_xdmf(self._folder / SERIES, start + b"".join(self._grids.values()) + b"</Grid>\n")
            self._listed = len(self._grids)
