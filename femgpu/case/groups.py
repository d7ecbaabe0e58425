"""Matching the names in a case to the groups of its mesh."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, overload

import numpy as np

from femgpu.arrays import Array
from femgpu.case.common import Case, Material
from femgpu.case.flow import FlowCase
from femgpu.case.heat import HeatCase, HeatMaterial
from femgpu.case.load import AnyCase, validate
from femgpu.case.names import listing, suggest
from femgpu.case.solid import SolidCase, SolidMaterial
from femgpu.mesh.mesh import ByType, Mesh

EVERY_OTHER = "*"
_NOBODY = -1


def check_case(case: AnyCase, mesh: Mesh) -> AnyCase:
    """The case with every vector of the mesh's dimension (a zero z is dropped in 2-D), its groups checked."""
    fitted = validate(type(case), _with_the_meshs_names(case, mesh), case.path, mesh.dimension)
    _check_groups(fitted, mesh)
    return fitted


def _speller(case: Case, *groups: Iterable[str]) -> Callable[[str], str]:
    """Gives the group that a name stands for, whatever its letter case and the encoding of its accents."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name.strip().casefold())

    alike = defaultdict(list)
    for name in dict.fromkeys(chain(*groups)):
        alike[folded(name)].append(name)

    def spelt(name: str) -> str:
        found = alike.get(folded(name), [name])
        if name not in found and len(found) > 1:
            raise case.error(f"{name!r} could be any of {listing(found)}. Use that group's own letter case.")
        return name if name in found else found[0]

    return spelt


def _with_the_meshs_names(case: Case, mesh: Mesh) -> dict[str, Any]:
    data = case.model_dump(exclude_unset=True)
    spelt, tables = _speller(case, mesh.boundaries, mesh.node_sets, mesh.empty_groups), {}
    for name, table in data.get("boundary", {}).items():
        if spelt(name) in tables:
            raise case.error(f"boundary {spelt(name)!r} has two tables, in different letter case. Keep one.")
        tables[spelt(name)] = table
    spelt = _speller(case, mesh.regions, mesh.empty_groups)
    for material in data.get("material", ()):
        if material.get("region") is not None:
            material["region"] = spelt(material["region"])
    return data | {"boundary": tables}


def _check_groups(case: Case, mesh: Mesh) -> None:
    boundary_faces(case, mesh)
    if isinstance(case, SolidCase | HeatCase):
        material_cells(case, mesh)


def _rows(masks: ByType) -> ByType:
    return {kind: np.flatnonzero(mask).astype(np.int32) for kind, mask in masks.items() if mask.any()}


def _on_every_rank(mesh: Mesh, types: ByType, group: ByType) -> ByType:
    """Pieces of one mesh must agree on a group's types, so in a piece it has them all."""
    if mesh.whole_numbers is None:
        return group
    return {kind: group.get(kind, np.empty(0, np.int32)) for kind in types}


def _touching(groups: dict[str, ByType], masks: ByType) -> list[str]:
    """The groups that hold any of the marked rows."""
    return [name for name, group in groups.items() if any(masks[k][rows].any() for k, rows in group.items())]


def _named_faces(case: Case, mesh: Mesh, name: str) -> ByType:
    if mesh.whole_numbers is not None:  # the whole mesh has passed these checks
        return mesh.boundaries.get(name, {})
    if any(len(rows) for rows in mesh.boundaries.get(name, {}).values()):
        return mesh.boundaries[name]
    if len(mesh.node_sets.get(name, ())):
        if case.boundary[name].needs_faces:
            raise case.error(
                f"boundary {name!r} is a set of nodes, but its condition acts on faces. "
                f"Name a group of faces: {listing(mesh.boundaries) or 'the mesh has none'}."
            )
        return {}
    if name in mesh.empty_groups:
        raise case.error(f"boundary {name!r} is empty in the mesh. {mesh.empty_groups[name]}")
    if name in mesh.boundaries or name in mesh.node_sets:
        raise case.error(f"boundary {name!r} is empty in the mesh. Remove its table, or mend the mesh.")
    known = [*mesh.boundaries, *(() if isinstance(case, FlowCase) else mesh.node_sets)]
    mend = suggest(name, known) if known else 'The mesh names none; [boundary."*"] covers every face.'
    raise case.error(f"boundary {name!r} is not in the mesh. {mend}")


def _one_condition_a_face(case: FlowCase, mesh: Mesh, groups: dict[str, ByType]) -> dict[str, ByType]:
    """A face that several groups give the same condition stays in the first of them alone."""
    names = list(groups)
    owners = {kind: np.full(len(faces), _NOBODY, np.int32) for kind, faces in mesh.faces.items()}
    kept: dict[str, ByType] = {name: {} for name in names}
    for index, name in enumerate(names):
        for kind, rows in groups[name].items():
            if not mesh.exterior[kind][rows].all():
                raise case.error(
                    f"boundary {name!r} has faces inside the mesh, where flow takes no condition. "
                    "Remove its table, or split the mesh there so that each side has its own nodes."
                )
            taken = owners[kind][rows] != _NOBODY
            for other in (names[each] for each in np.unique(owners[kind][rows[taken]])):
                if case.boundary[other] != case.boundary[name]:
                    raise case.error(
                        f"boundaries {other!r} and {name!r} share faces but have different conditions. "
                        "Remove one table, or make the groups disjoint."
                    )
            if not taken.all():
                kept[name][kind] = rows[~taken]
                owners[kind][rows[~taken]] = index
    return {name: _on_every_rank(mesh, groups[name], group) for name, group in kept.items()}


def _refuse_bare_faces(case: Case, mesh: Mesh, bare: ByType) -> None:
    rows = _rows(bare)
    if groups := _touching(mesh.boundaries, bare):
        where, mend = f"in {listing(groups)}", "Add a [boundary.NAME] table for each, or"
    else:
        kind = next(iter(rows))
        centre = mesh.points[mesh.faces[kind][rows[kind][0]]].mean(axis=0)
        where, mend = f"in no group, one at ({', '.join(f'{each:g}' for each in centre)}),", "Add"
    count = sum(map(len, rows.values()))
    raise case.error(f'{count} boundary faces {where} have no condition. {mend} [boundary."*"] for the rest.')


def boundary_faces(case: Case, mesh: Mesh) -> dict[str, ByType]:
    """The rows of `mesh.faces` for each key of `case.boundary`; a node set has none.

    "*" gets the exterior faces that no other table names. In flow each exterior face appears exactly once.
    """
    groups = {name: _named_faces(case, mesh, name) for name in case.boundary if name != EVERY_OTHER}
    bare = {kind: exterior.copy() for kind, exterior in mesh.exterior.items()}
    for group in groups.values():
        for kind, rows in group.items():
            bare[kind][rows] = False
    if isinstance(case, FlowCase):
        groups = _one_condition_a_face(case, mesh, groups)
        if EVERY_OTHER not in case.boundary and _rows(bare):
            _refuse_bare_faces(case, mesh, bare)
    groups[EVERY_OTHER] = _on_every_rank(mesh, mesh.faces, _rows(bare))
    return {name: groups[name] for name in case.boundary}


def boundary_nodes(case: Case, mesh: Mesh) -> dict[str, Array]:
    """The sorted nodes for each key of `case.boundary`: those of its faces, or else of its node set."""
    nodes = {}
    for name, group in boundary_faces(case, mesh).items():
        parts = [mesh.faces[kind][rows].ravel() for kind, rows in group.items()]
        members = np.concatenate(parts) if parts else mesh.node_sets.get(name, np.empty(0))
        nodes[name] = np.unique(members).astype(np.int32)
    return nodes


def _region(case: Case, mesh: Mesh, name: str) -> ByType:
    if name not in mesh.regions and name in mesh.empty_groups:
        raise case.error(f"material region {name!r} is empty in the mesh. {mesh.empty_groups[name]}")
    if name not in mesh.regions:
        mend = suggest(name, mesh.regions) if mesh.regions else "The mesh names none; leave out `region`."
        raise case.error(f"material region {name!r} is not in the mesh. {mend}")
    return mesh.regions[name]


@overload
def material_cells(case: SolidCase, mesh: Mesh) -> list[tuple[SolidMaterial, ByType]]: ...
@overload
def material_cells(case: HeatCase, mesh: Mesh) -> list[tuple[HeatMaterial, ByType]]: ...
def material_cells(case: SolidCase | HeatCase, mesh: Mesh) -> list:
    """Each material with its rows of `mesh.cells`; every cell appears exactly once.

    The material with no region takes the cells that the others leave.
    """
    materials: tuple[Material, ...] = case.material
    if sum(material.region is None for material in materials) > 1:
        raise case.error("more than one [[material]] has no region. Name the region of each.")
    free = {kind: np.ones(len(cells), bool) for kind, cells in mesh.cells.items()}
    regions: dict[str, ByType] = {}
    for name in (material.region for material in materials if material.region is not None):
        region = _region(case, mesh, name)
        if not all(free[kind][rows].all() for kind, rows in region.items()):
            shared = {kind: np.isin(np.arange(len(free[kind])), region.get(kind, ())) for kind in free}
            raise case.error(
                f"region {name!r} shares cells with {listing(_touching(regions, shared))}, "
                "which already has a material. Give each cell one."
            )
        regions[name] = region
        for kind, rows in region.items():
            free[kind][rows] = False
    rest = _rows(free)
    if rest and len(regions) == len(materials):
        groups = _touching(mesh.regions, free)
        where = f"region {listing(groups)}" if groups else "no region"
        raise case.error(
            f"{sum(map(len, rest.values()))} cells in {where} have no material. "
            "Add a [[material]] for them; one without a region covers the rest."
        )
    rest = _on_every_rank(mesh, mesh.cells, rest)
    return [(each, rest if each.region is None else regions[each.region]) for each in materials]
