"""A meshed body as heat capacities at nodes and conductances between them, on the host."""

import numpy as np

from femgpu.arrays import Array
from femgpu.case import HeatCase, material_cells
from femgpu.jit import compiled
from femgpu.mesh import ByType
from femgpu.mesh.nodes import piece_of_each_node, place
from femgpu.physics.heat.conduction import corner_pairs
from femgpu.solvers.heat.integrals import cell_integrals
from femgpu.solvers.part import Part
from femgpu.topology import edge_numbers, edges_of
from femgpu.topology.edges import first_edges, whole_order

_PAIRS_AT_ONCE = 1 << 22
_BOUND_ITERATIONS = 8


@compiled
def _add_neighbours(edges: Array, weights: Array, values: Array, unsigned: bool, out: Array) -> None:
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        weight = abs(weights[edge]) if unsigned else weights[edge]
        out[a] += weight * values[b]
        out[b] += weight * values[a]


class Network:
    """edges, conductance : every pair of nodes that share a cell, and the sum of their cells' W/K
    of_cells : by type, (cells, pairs of corners) W/K; only for the element formulation
    volume, capacity, diagonal : each node's volume, its J/K, and the sum of its edges' W/K
    """

    def __init__(self, case: HeatCase, part: Part) -> None:
        self._case, self._part, mesh = case, part, part.mesh
        size, cells = len(mesh.points), mesh.cells.values()
        self.edges = edges_of(cells, [corner_pairs(each.shape[1]) for each in cells], size)
        self.conductance = np.zeros(len(self.edges))
        self.volume, self.capacity = np.zeros(size), np.zeros(size)
        self.of_cells: ByType = {}
        materials = material_cells(case, mesh)
        self._properties = np.array([(x.conductivity, x.density * x.specific_heat) for x, _ in materials])
        for kind, nodes in mesh.cells.items():
            material = np.empty(len(nodes), np.int32)
            for number, (_, rows) in enumerate(materials):
                material[rows.get(kind, [])] = number
            self._add_cells(kind, nodes, material)
        order = whole_order(mesh, self.edges)
        self.edges, self.conductance = self.edges[order], self.conductance[order]
        self.diagonal = self._neighbours(np.ones(size))

    def _add_cells(self, kind: str, cells: Array, material: Array) -> None:
        pairs, points = corner_pairs(cells.shape[1]), self._part.mesh.points
        if self._case.heat.formulation == "element":
            self.of_cells[kind] = np.empty((len(cells), len(pairs)))
        span, first = _PAIRS_AT_ONCE // len(pairs), first_edges(self.edges, len(points))
        for start in range(0, len(cells), span):
            rows = slice(start, start + span)
            conductance, volume = cell_integrals(points, kind, cells[rows])
            if np.isnan(volume.sum()):
                raise self._folded(kind, start + int(np.isnan(volume[:, 0]).argmax()))
            conductivity, capacity = self._properties.take(material[rows], axis=0).T[..., None]
            conductance *= conductivity
            edges = edge_numbers(self.edges, len(points), cells[rows], pairs, first)
            np.add.at(self.conductance, edges.ravel(), conductance.ravel())
            np.add.at(self.volume, cells[rows].ravel(), volume.ravel())
            volume *= capacity
            np.add.at(self.capacity, cells[rows].ravel(), volume.ravel())
            if kind in self.of_cells:
                self.of_cells[kind][rows] = conductance

    def _folded(self, kind: str, cell: int) -> Exception:
        mesh = self._part.mesh
        centre = place(mesh.points[mesh.cells[kind][cell]].mean(axis=0))
        return self._case.error(
            f"{kind} {mesh.cell_ids[kind][cell]} of the mesh, at {centre}, is so distorted that it folds "
            "over itself. Mesh that part again."
        )

    def _neighbours(self, values: Array, unsigned: bool = False) -> Array:
        sums = np.zeros(len(values))
        _add_neighbours(self.edges, self.conductance, self._part.with_halo(values), unsigned, sums)
        return sums

    def conducted(self, temperature: Array) -> Array:
        """The heat entering each node from the others, in W."""
        return self._neighbours(temperature) - self.diagonal * temperature

    def fastest_decay(self, film: Array, free: Array) -> float:
        """An upper bound, in 1/s, on the eigenvalues of the free nodes, with `film` W/K to the surroundings.

        No eigenvalue of A exceeds the largest (|A| v) / v, for any positive v. With v = 1 that is
        Gershgorin's bound, which obtuse cells need; power iterations on |A| only ever tighten it.
        """
        part, own = self._part, slice(self._part.owned)
        diagonal, vector = self.diagonal + film, free.astype(float)
        # This is for a mesh with no free node, and is below the bound of any other.
        least = bound = part.min((diagonal[own] / self.capacity[own]).min(initial=np.inf))
        for _ in range(_BOUND_ITERATIONS):
            product = free * (self._neighbours(vector, unsigned=True) + diagonal * vector) / self.capacity
            ratios = np.divide(product, vector, out=np.zeros(len(vector)), where=free)
            bound = part.max(ratios[own].max(initial=least))
            vector = np.where(free, np.maximum(product / bound, 1e-200), 0.0)
        return float(bound)

    def joined_to(self, marked: Array) -> Array:
        """Which nodes are in the same body as a marked one."""
        body = piece_of_each_node(self._part.mesh)
        while True:
            marked = self._part.with_halo(marked)
            reached = np.bincount(body[marked], minlength=len(body))[body] > 0
            if not self._part.any((reached != marked)[: self._part.owned]):
                return marked
            marked = reached
