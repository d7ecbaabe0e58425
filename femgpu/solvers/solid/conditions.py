"""A solid's supports, loads and rigid plane, checked and turned into data at its nodes."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Loop
from femgpu.assembly.loop import Data
from femgpu.case import SolidCase
from femgpu.case.groups import EVERY_OTHER, boundary_faces, boundary_nodes
from femgpu.physics.solid.cells import follower_pressure
from femgpu.physics.solid.elements import face_areas
from femgpu.physics.solid.materials import MODELS
from femgpu.solvers.part import Part
from femgpu.solvers.solid.units import Units

AXES = "xyz"
_TOUCHING = 1e-6  # of a cell: a node no deeper than this behind a plane lies on it


def _where(part: Part, node: int) -> str:
    found = part.place_of(node)
    return f"node {found['number']} ({', '.join(f'{x:g}' for x in found['place'])})"


class Conditions:
    """In `units`. Arrays have a row for each of `members`, the nodes of the case's boundaries."""

    def __init__(self, case: SolidCase, part: Part, units: Units) -> None:
        self._case, self._part, self._units = case, part, units
        self.curves = list(dict.fromkeys([None, *(table.curve for table in case.boundary.values())]))
        self._faces, self.nodes = boundary_faces(case, part.mesh), boundary_nodes(case, part.mesh)
        self.members = np.unique(np.concatenate([np.empty(0, np.int32), *self.nodes.values()]))
        self.rows = {name: np.searchsorted(self.members, nodes) for name, nodes in self.nodes.items()}
        self.subset = part.domain.subset(self.members)
        # For each table, the displacement along each axis that it holds.
        self.supports = {
            name: {
                AXES.index(axis): value
                for axis, value in table.displacement.model_dump(exclude_none=True).items()
            }
            for name, table in case.boundary.items()
            if table.displacement
        }
        self.holders, self.motions = self._supported()
        self._follows = any(MODELS[material.model].finite for material in case.material)
        self._check_pressures()
        self.plane = self._plane()

    def _by_curve(self) -> Array:
        return np.zeros((len(self.members), len(self.curves), self._part.mesh.dimension))

    def _supported(self) -> tuple[Array, Array]:
        """How many tables hold each component, and its motion. A named table outranks "*" where they meet."""
        case, names = self._case, sorted(self.supports, key=lambda name: name == EVERY_OTHER)
        motions = self._by_curve()
        holders, first = np.zeros_like(motions[:, 0]), np.zeros(motions[:, 0].shape, int)
        for number, name in enumerate(names):
            for axis, value in self.supports[name].items():
                rows, wanted = self.rows[name], np.zeros(len(self.curves))
                wanted[self.curves.index(case.boundary[name].curve)] = value / self._units.length
                taken = holders[rows, axis] > 0
                clash = rows[taken & (motions[rows, :, axis] != wanted).any(axis=1)]
                if len(clash) and name != EVERY_OTHER:
                    node = _where(self._part, self.members[clash[0]])
                    raise case.error(
                        f"boundaries {names[first[clash[0], axis]]!r} and {name!r} conflict: they give "
                        f"different displacements along {AXES[axis]} to {node}. "
                        f"Give both the same value and curve, or leave {AXES[axis]} free in one."
                    )
                motions[rows[~taken], :, axis], first[rows[~taken], axis] = wanted, number
                holders[rows, axis] += 1
        return holders, motions

    def _check_pressures(self) -> None:
        for name, faces in self._faces.items():
            outside = all(self._part.mesh.exterior[kind][rows].all() for kind, rows in faces.items())
            if self._case.boundary[name].pressure and not outside:
                raise self._case.error(
                    f"boundary {name!r} has faces inside the mesh, where a pressure has no direction. "
                    "Give a traction instead."
                )

    def _plane(self) -> Array | None:
        if (plane := self._case.solid.rigid_plane) is None:
            return None
        normal = np.array(plane.normal) / np.abs(plane.normal).max()
        normal /= np.linalg.norm(normal)
        gaps = (self._part.mesh.points - plane.point) @ normal
        if gaps.min(initial=0) < -_TOUCHING * self._units.length:
            raise self._case.error(
                f"solid.rigid_plane: {_where(self._part, int(gaps.argmin()))} starts {-gaps.min():g} behind "
                "the plane. Move its point, or turn its normal towards the body."
            )
        return np.append(normal, (plane.point - self._units.centre) @ normal / self._units.length)

    def _loads(self) -> Array:
        """Tractions, for each undeformed area, and pressures that need not follow the surface."""
        mesh, loads = self._part.mesh, self._by_curve()
        for name, table in self._case.boundary.items():
            for kind, rows in self._faces[name].items() if table.needs_faces else ():
                nodes = mesh.faces[kind][rows]
                corners = mesh.points[nodes].transpose(1, 2, 0)
                areas = face_areas(corners[1:] - corners[0]).transpose(2, 0, 1)
                forces = np.linalg.norm(areas, axis=2, keepdims=True) * np.array(table.traction or 0.0)
                forces = forces - (0.0 if self._follows else table.pressure or 0.0) * areas
                of_curve = loads[:, self.curves.index(table.curve)]
                np.add.at(of_curve, np.searchsorted(self.members, nodes), forces / self._units.force)
        return loads

    def data(self) -> dict[str, Any]:
        """What `physics.solid.nodes` takes. What the case lacks is left out, and so costs nothing."""
        case, domain, units = self._case, self._part.domain, self._units
        data: dict[str, Any] = {} if self.plane is None else {"plane": self.plane}
        if any(case.solid.gravity or ()):
            data["gravity"] = np.array(case.solid.gravity) * (units.time / units.speed)
        if any(self.supports.values()):
            data["held"] = domain.field(np.minimum(self.holders, 1.0), self.subset)
        if any(any(values.values()) for values in self.supports.values()):
            data["motions"] = domain.field(self.motions, self.subset)
        if any(table.traction or (table.pressure and not self._follows) for table in case.boundary.values()):
            data["loads"] = domain.field(self._loads(), self.subset)
        return data

    def pressure_loops(self, place: Field, data: Data) -> list[Loop]:
        """A loop for each type of face on which a pressure follows the deformed surface."""
        mesh, loops, tables = self._part.mesh, [], self._case.boundary
        for kind, faces in mesh.faces.items():
            names = [
                name
                for name in tables
                if self._follows and tables[name].pressure and kind in self._faces[name]
            ]
            if names:
                rows = [self._faces[name][kind] for name in names]
                curves = np.eye(len(self.curves))[[self.curves.index(tables[name].curve) for name in names]]
                pressures = (
                    curves * np.array([[tables[name].pressure] for name in names]) / self._units.stress
                )
                entities = self._part.domain.entities(faces[np.concatenate(rows)], onto=self.subset)
                pressure = entities.field(np.repeat(pressures, list(map(len, rows)), axis=0))
                loops.append(
                    Loop(entities, follower_pressure, {**data, "place": place, "pressure": pressure})
                )
        return loops
