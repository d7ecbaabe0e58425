"""A case's boundary conditions lumped at nodes, and the heat that crosses each boundary."""

import warnings
from itertools import combinations

import numpy as np

from femgpu.arrays import Array
from femgpu.case import HeatBoundary, HeatCase, boundary_faces, boundary_nodes
from femgpu.errors import InputWarning
from femgpu.mesh import ByType
from femgpu.solvers.curves import LoadCurve
from femgpu.solvers.heat.integrals import face_integrals
from femgpu.solvers.part import Part


def _film_and_flux(condition: HeatBoundary) -> tuple[float, float]:
    """On a unit area, the heat entering is flux * factor - film * temperature."""
    film, ambient = (x.coefficient, x.ambient) if (x := condition.convection) else (0.0, 0.0)
    return film, (condition.heat_flux or 0.0) + film * ambient


class Boundaries:
    """The arrays have a row for each of `nodes`; `loads` and `held` have a column for each of `curves`.

    film : W/K to the surroundings
    loads : W entering at zero degrees
    fixed, held : whether the temperature is fixed, and at what
    """

    def __init__(self, case: HeatCase, part: Part) -> None:
        self._case, self._part, mesh = case, part, part.mesh
        self._faces, self._members = boundary_faces(case, mesh), boundary_nodes(case, mesh)
        self._areas = {kind: face_integrals(mesh.points, kind, faces) for kind, faces in mesh.faces.items()}
        self._points = list(dict.fromkeys(each.curve for each in case.boundary.values())) or [None]
        self.curves = [LoadCurve(part.domain.backend, points) for points in self._points]
        self.nodes = np.unique(np.concatenate([np.empty(0, np.int32), *self._members.values()]))
        self._rows = np.zeros(len(mesh.points), np.int32)
        self._rows[self.nodes] = np.arange(len(self.nodes))
        self.film, self._holders = np.zeros((2, len(self.nodes)))
        self.loads, self.held = np.zeros((2, len(self.nodes), len(self.curves)))
        self._fixing = [name for name, each in case.boundary.items() if each.temperature is not None]
        for name, condition in case.boundary.items():
            self._add(name, condition)
        self.fixed = self._holders > 0
        self.held /= np.maximum(self._holders, 1)[:, None]
        for pair in combinations(self._fixing, 2):
            self._check_overlap(*pair)

    def _add(self, name: str, condition: HeatBoundary) -> None:
        curve = self._points.index(condition.curve)
        if condition.temperature is not None:
            rows = self._rows[self._members[name]]
            self.held[rows, curve] += condition.temperature
            self._holders[rows] += 1
        film, flux = _film_and_flux(condition)
        for kind, faces in self._faces[name].items():
            rows, areas = self._rows[self._part.mesh.faces[kind][faces]], self._areas[kind][faces]
            np.add.at(self.film, rows, film * areas)
            np.add.at(self.loads[:, curve], rows, flux * areas)

    def _check_overlap(self, a: str, b: str) -> None:
        case, faces = self._case, self._faces
        if case.boundary[a] == case.boundary[b]:
            return
        shared = np.intersect1d(self._members[a], self._members[b], assume_unique=True)
        if any(np.isin(rows, faces[b].get(kind, [])).any() for kind, rows in faces[a].items()):
            raise case.error(
                f"boundaries {a!r} and {b!r} share faces but fix different temperatures. "
                "Remove one table, or make the groups disjoint."
            )
        if count := int(self._part.sum(self._part.owns(shared).sum())):
            note = f"boundaries {a!r} and {b!r} fix different temperatures at {count} node{'s' * (count > 1)}"
            warnings.warn(f"{case.label()}: {note}; the mean is used", InputWarning, stacklevel=2)

    def factors(self, time: float) -> Array:
        return np.array([curve(time) for curve in self.curves])

    def swings(self) -> Array:
        """The sum of each curve's rises and falls."""
        return np.array([abs(np.diff([factor for _, factor in x or ()])).sum() for x in self._points])

    def everywhere(self, values: Array) -> Array:
        """A row for each node of the mesh, zero away from these."""
        spread = np.zeros(len(self._rows), values.dtype)
        spread[self.nodes] = values
        return spread

    def entering(self, temperature: Array, time: float) -> Array:
        """W at each node of the mesh, by flux and convection."""
        return self.everywhere(self.loads @ self.factors(time) - self.film * temperature[self.nodes])

    def flows(self, temperature: Array, supplied: Array, time: float) -> dict[str, float]:
        """W entering through each group of faces, and each table. `supplied` is what each fixed node takes.

        A node's supply is shared by area among its fixed faces or, if it has none, among its node sets.
        """
        part, mesh = self._part, self._part.mesh
        supplied = np.where(part.owns(np.arange(len(supplied))), supplied, 0.0)
        through = self._by_loads(temperature, time)
        fixed_areas = {kind: np.zeros(areas.shape) for kind, areas in self._areas.items()}
        for name in self._fixing:
            for kind, rows in self._faces[name].items():
                fixed_areas[kind][rows] = self._areas[kind][rows]
        area = np.zeros(len(supplied))
        for kind, areas in fixed_areas.items():
            np.add.at(area, mesh.faces[kind], areas)
        density = np.divide(supplied, area, out=np.zeros(len(area)), where=area > 0)
        for kind, areas in fixed_areas.items():
            through[kind] += (areas * density[mesh.faces[kind]]).sum(axis=1)
        groups = mesh.boundaries | self._faces
        flows = {
            name: sum(through[k][rows].sum() for k, rows in faces.items()) for name, faces in groups.items()
        }
        for name in self._fixing:
            alone = self._members[name][area[self._members[name]] == 0]
            flows[name] += (supplied[alone] / self._holders[self._rows[alone]]).sum()
        return dict(zip(flows, part.sum(np.array(list(flows.values()), float)).tolist(), strict=True))

    def _by_loads(self, temperature: Array, time: float) -> ByType:
        """W through each face by flux and convection, at its owned corners."""
        faces, factors = self._part.mesh.faces, self.factors(time)
        through = {kind: np.zeros(len(nodes)) for kind, nodes in faces.items()}
        for name, condition in self._case.boundary.items():
            (film, flux), factor = _film_and_flux(condition), factors[self._points.index(condition.curve)]
            for kind, rows in self._faces[name].items():
                nodes = faces[kind][rows]
                corners = self._areas[kind][rows] * (flux * factor - film * temperature[nodes])
                through[kind][rows] += (corners * self._part.owns(nodes)).sum(axis=1)
        return through
