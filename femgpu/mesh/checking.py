"""The one pass that turns arrays into a checked Mesh, whatever they came from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from femgpu.arrays import Array
from femgpu.errors import InputError
from femgpu.mesh.cells import CELL_TYPES, CORNERS, DIMENSIONS, FACE_TYPES
from femgpu.mesh.limits import check_count
from femgpu.mesh.matching import Matches, match_faces
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.messages import SAVE_AGAIN, about, counted, note
from femgpu.mesh.nodes import in_plane, note_gaps, used_and_pieces
from femgpu.mesh.repairs import Cells, distinct, without_collapsed

Groups = Mapping[str, Mapping[str, ArrayLike]]

_LARGEST_COORDINATE = 1e60  # its fourth power is still finite
EMPTY_GROUP = "Give it members in the mesher."


def make_mesh(
    points: ArrayLike,
    cells: Mapping[str, ArrayLike],
    *,
    boundaries: Groups | None = None,
    regions: Groups | None = None,
    node_sets: Mapping[str, ArrayLike] | None = None,
    node_ids: ArrayLike | None = None,
    cell_ids: Mapping[str, ArrayLike] | None = None,
    empty_groups: Mapping[str, str] | None = None,
    source: object = "mesh",
) -> Mesh:
    """Check and mend a mesh given as arrays, which are left as they are. Indices start at zero.

    points : (nodes, 2 or 3)
    cells : by cell type, (cells, corners) nodes, turning either way
    boundaries : by name and face type (line, triangle or quad), (faces, corners) nodes, turning either way
    regions : by name and cell type, rows of `cells`
    node_sets : by name, nodes
    node_ids, cell_ids : the numbers that messages and output use; by default, positions
    empty_groups : by name, the mend for a group that is known to have no members
    source : what messages call the mesh
    """
    with about(source):
        xyz = np.array(points, np.float64, order="C")
        if xyz.ndim != 2 or xyz.shape[1] not in (2, 3):
            raise InputError(f"the nodes have shape {xyz.shape}. Give each node two or three coordinates.")
        check_count(len(xyz), "nodes")
        ids = _ids(node_ids, len(xyz), "node")
        body = _cells(cells, cell_ids or {}, regions or {}, len(xyz))
        sought = {
            (name, kind): faces
            for name, group in (boundaries or {}).items()
            for kind, faces in _boundary(name, group, len(xyz)).items()
        }
        sets = {
            name: _indices(nodes, len(xyz), f"node set {name!r}") for name, nodes in (node_sets or {}).items()
        }

        used, pieces = used_and_pieces(len(xyz), body.nodes)
        if not used.all():
            number = np.where(used, np.cumsum(used, dtype=np.int32) - 1, np.int32(-1))
            xyz, ids, pieces = xyz[used], ids[used], number[pieces]
            body.nodes = {kind: number[nodes] for kind, nodes in body.nodes.items()}
            sought = {key: number[faces] for key, faces in sought.items()}
            sets = {name: number[nodes[used[nodes]]] for name, nodes in sets.items()}
        xyz = _coordinates(xyz, ids, DIMENSIONS[next(iter(body.nodes))], source)

        body.reduce_collapsed(source)
        body.orient(xyz)
        within = [faces[(faces >= 0).all(axis=1)] for faces in sought.values()]
        matches = _match(body, len(xyz), within, source)

    faces, exterior, named = _faces(matches, sought, source)
    parts = {name: _filled(group) for name, group in body.regions.items()}
    sets = {name: distinct(nodes) for name, nodes in sets.items()}
    mesh = Mesh(
        xyz, body.nodes, faces, exterior, _filled(named), _filled(parts), _filled(sets), ids, body.ids
    )
    note_gaps(mesh, pieces, source)
    empty = dict.fromkeys([*(boundaries or {}), *parts, *sets], EMPTY_GROUP) | dict(empty_groups or {})
    return _with_empty_groups(mesh, empty, source)


def _filled(groups: dict) -> dict:
    return {name: members for name, members in groups.items() if len(members)}


def _known(arrays: Mapping[str, ArrayLike], kinds: list[str]) -> ByType:
    for kind in arrays:
        if kind not in kinds:
            raise InputError(f"{kind!r} is not a type that fits here. Use one of: {', '.join(kinds)}.")
    return {kind: np.asarray(arrays[kind]) for kind in kinds if kind in arrays and np.size(arrays[kind])}


def _ids(ids: ArrayLike | None, count: int, what: str, first: int = 0) -> Array:
    numbers = np.arange(first, first + count) if ids is None else np.array(ids, np.int64)
    if numbers.shape != (count,):
        raise InputError(f"there are {numbers.size} ids for {counted(count, what)}. Give one id to each.")
    return numbers


def _indices(values: ArrayLike, count: int, owner: str, ids: Array | None = None) -> Array:
    """A copy of `values` as int32, once each is known to be in range(count)."""
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{owner} indices are of type {array.dtype}. Give integers.")
    if array.size and (array.min() < 0 or array.max() >= count):
        at = tuple(np.argwhere((array < 0) | (array >= count))[0])
        what = f"{at[0] if ids is None else ids[at[0]]} refers to node" if array.ndim == 2 else "holds index"
        raise InputError(
            f"{owner} {what} {array[at]}, which is out of range: there are {count:,}. {SAVE_AGAIN}"
        )
    return array.astype(np.int32, order="C")


def _nodes(nodes: Array, kind: str, node_count: int, owner: str, ids: Array | None = None) -> Array:
    if nodes.ndim != 2 or nodes.shape[1] != CORNERS[kind]:
        raise InputError(f"the {kind} array has shape {nodes.shape}. Give {CORNERS[kind]} nodes a row.")
    return _indices(nodes, node_count, owner, ids)


def _boundary(name: str, group: Mapping[str, ArrayLike], node_count: int) -> ByType:
    given = _known(group, list(FACE_TYPES.values()))
    owner = f"boundary {name!r}: face"
    return without_collapsed({kind: _nodes(faces, kind, node_count, owner) for kind, faces in given.items()})


def _cells(
    cells: Mapping[str, ArrayLike], ids: Mapping[str, ArrayLike], regions: Groups, nodes: int
) -> Cells:
    given = _known(cells, list(CELL_TYPES))
    if not given:
        raise InputError(
            "there are no 2-D or 3-D cells. Mesh the surface or volume and save its elements too "
            "(in Gmsh, add a Physical Surface or Volume)."
        )
    if len({DIMENSIONS[kind] for kind in given}) > 1:
        raise InputError("the cells mix 2-D and 3-D types. Give faces as boundaries.")
    check_count(sum(map(len, given.values())), "cells")
    body = Cells({}, {}, {})
    for kind, corners in given.items():
        body.ids[kind] = _ids(ids.get(kind), len(corners), "cell", sum(map(len, body.ids.values())))
        body.nodes[kind] = _nodes(corners, kind, nodes, "cell", body.ids[kind])
    for name, group in regions.items():
        body.regions[name] = {
            kind: distinct(_indices(rows, len(given.get(kind, ())), f"region {name!r}"))
            for kind, rows in _known(group, list(CELL_TYPES)).items()
        }
    return body


def _coordinates(points: Array, ids: Array, dimension: int, source: object) -> Array:
    if not -_LARGEST_COORDINATE < points.min() <= points.max() < _LARGEST_COORDINATE:
        node, axis = np.argwhere(~(np.abs(points) < _LARGEST_COORDINATE))[0]
        raise InputError(
            f"node {ids[node]} has the coordinate {points[node, axis]}. Mend it in the mesher: coordinates "
            f"must be finite, and below {_LARGEST_COORDINATE:g}."
        )
    if points.shape[1] < dimension:
        raise InputError("the cells are 3-D but the nodes have two coordinates. Give three.")
    return in_plane(points, source) if points.shape[1] > dimension else points


def _match(body: Cells, node_count: int, sought: list[Array], source: object) -> Matches:
    """A repeated cell shows as a clash of faces, so a sound mesh pays nothing to look for repeats."""
    matches = match_faces(node_count, body.nodes, sought)
    if len(matches.clashes):
        body.drop_repeats(
            {kind: distinct(rows) for kind, _, rows, _ in matches.locate(matches.clashes)}, source
        )
        matches = match_faces(node_count, body.nodes, sought)
    if len(matches.clashes):
        ids = np.concatenate([body.ids[kind][rows] for kind, _, rows, _ in matches.locate(matches.clashes)])
        ids, faces = np.unique(ids, return_counts=True)
        raise InputError(
            f"cell {ids[faces.argmax()]} overlaps a neighbour: two cells lie on the same side of a face "
            f"({counted(len(ids), 'cell')} in all). The mesh is tangled there; smooth or remesh it."
        )
    return matches


def _faces(
    matches: Matches, sought: dict[tuple[str, str], Array], source: object
) -> tuple[ByType, ByType, dict[str, ByType]]:
    """Mesh.faces, Mesh.exterior and Mesh.boundaries."""
    slots = distinct(np.concatenate([matches.exterior, *(found[found >= 0] for found in matches.found)]))
    outside = np.zeros(len(slots), bool)
    outside[np.searchsorted(slots, matches.exterior)] = True
    rows = np.empty(len(slots), np.int32)
    faces, exterior = {}, {}
    for kind, (own, nodes) in matches.faces(slots).items():
        faces[kind], exterior[kind], rows[own] = nodes, outside[own], np.arange(len(own))
    named: dict[str, ByType] = {}
    for ((name, kind), listed), found in zip(sought.items(), matches.found, strict=True):
        found = found[found >= 0]
        if len(found) < len(listed):
            note(
                source,
                f"boundary {name!r} loses {counted(len(listed) - len(found), kind)} that no cell has as a "
                "face. Check that the cells beside it were meshed and saved.",
            )
        if len(found):
            named.setdefault(name, {})[kind] = rows[np.searchsorted(slots, distinct(found))]
    return faces, exterior, named


def _with_empty_groups(mesh: Mesh, mends: dict[str, str], source: object) -> Mesh:
    filled = mesh.boundaries.keys() | mesh.regions.keys() | mesh.node_sets.keys()
    empty = {name: mend for name, mend in mends.items() if name not in filled}
    for mend in dict.fromkeys(empty.values()):
        names = ", ".join(repr(name) for name in empty if empty[name] == mend)
        note(source, f"these groups are empty: {names}. {mend}")
    return replace(mesh, empty_groups=empty)
