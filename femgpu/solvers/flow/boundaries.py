"""A flow case's boundaries as nodes with area vectors."""

import warnings
from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.case import FlowBoundary, FlowCase, boundary_faces
from femgpu.case.groups import EVERY_OTHER
from femgpu.errors import InputWarning
from femgpu.mesh import Mesh
from femgpu.topology import boundary_normals

WALLS = ("slip-wall", "no-slip-wall")
MIRRORS = ("slip-wall", "symmetry")
_SAME_SURFACE = np.cos(np.radians(30))  # groups whose normals are nearer than this continue each other
_CANCELLED = 1e-9


class Patch(NamedTuple):
    name: str
    condition: FlowBoundary
    nodes: Array
    normals: Array  # outward, in the case's units

    def on(self, chosen: Array) -> "Patch":
        return self._replace(nodes=self.nodes[chosen], normals=self.normals[chosen])


def patches_of(case: FlowCase, mesh: Mesh) -> list[Patch]:
    groups = boundary_faces(case, mesh).items()
    return [Patch(name, case.boundary[name], *boundary_normals(mesh, faces)) for name, faces in groups]


def check_inlets(case: FlowCase, mesh: Mesh) -> None:
    """Refuse an inflow that points out of the mesh, and note a stream that cannot pass."""
    conditions = case.boundary.values()
    if any(each.direction for each in conditions):
        for name, condition, _, normals in patches_of(case, mesh):
            if condition.direction and len(normals) and (normals @ condition.direction >= 0).all():
                raise case.error(
                    f"boundary {name!r} has the direction {list(condition.direction)}, which does not point "
                    "into the mesh. Turn it, or leave it out for an inflow along the normal."
                )
    supply = max((each.total_pressure for each in conditions if each.total_pressure), default=np.inf)
    back = min((each.pressure for each in conditions if each.pressure), default=0.0)
    if back > supply:
        note = f"an outlet's {back:g} is above every inlet's total_pressure. Both are absolute; check them"
    elif case.flow.mach and case.run.steady and all(each.type in MIRRORS for each in conditions):
        note = "every boundary is closed, so the stream of flow.mach only comes to rest. Make one a far-field"
    else:
        return
    warnings.warn(f"{case.label()}: {note}", InputWarning, stacklevel=1)


def sides_of(case: FlowCase, mesh: Mesh, patches: list[Patch]) -> list[Patch]:
    """The patches, with a "*" slip wall parted by the mesh's own groups, so that its corners are corners."""
    rest = next((each for each in patches if each.name == EVERY_OTHER), None)
    if rest is None or rest.condition.type not in MIRRORS:
        return patches
    left = {kind: np.zeros(len(faces), bool) for kind, faces in mesh.faces.items()}
    whole = boundary_faces(case, mesh)[EVERY_OTHER]
    for kind, rows in whole.items():
        left[kind][rows] = True
    sides = [each for each in patches if each is not rest]
    for group in (*mesh.boundaries.values(), whole):
        faces = {kind: rows[left[kind][rows]] for kind, rows in group.items()}
        sides.append(Patch(rest.name, rest.condition, *boundary_normals(mesh, faces)))
        for kind, rows in faces.items():
            left[kind][rows] = False
    return sides


def blocked_directions(patches: list[Patch], nodes: Array, dimension: int) -> Array:
    """(nodes, dimension, dimension): for these sorted nodes, the projection onto the patches' normals.

    Where two patches meet at an angle, both normals are blocked. Where one continues or doubles back on
    the other, as at a trailing edge, their normals add, as they would within one group.
    """
    surfaces, area = np.zeros((len(nodes), dimension + 1, dimension)), np.zeros(len(nodes))
    for patch in patches:
        rows, size = np.searchsorted(nodes, patch.nodes), np.linalg.norm(patch.normals, axis=1)
        known = surfaces[rows]
        overlap = abs(np.einsum("nsd,nd->ns", known, patch.normals))
        fits = (
            overlap >= _SAME_SURFACE * np.linalg.norm(known, axis=2) * size[:, None]
        )  # as an empty one does
        surfaces[rows, fits.argmax(axis=1)] += patch.normals
        area[rows] += size
    blocked = np.zeros((len(nodes), dimension, dimension))
    for normals in surfaces.swapaxes(0, 1):
        rest = normals - np.einsum("nij,nj->ni", blocked, normals)
        size = np.linalg.norm(rest, axis=1)
        unit = rest / np.where(size > _CANCELLED * area, size, np.inf)[:, None]
        blocked += unit[:, :, None] * unit[:, None, :]
    return blocked
