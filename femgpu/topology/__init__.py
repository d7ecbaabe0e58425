"""What follows from a mesh's connectivity: lists, edges, dual geometry, orderings, colors, point location."""

from femgpu.topology.boundary import boundary_normals, corner_normals
from femgpu.topology.dual import Dual, median_dual
from femgpu.topology.edges import edge_numbers, edges_of, neighbours, unique_edges
from femgpu.topology.incidence import Incidence, incidence
from femgpu.topology.renumber import ORDERINGS, Renumbered, node_order, renumber

__all__ = [
    "ORDERINGS",
    "Dual",
    "Incidence",
    "Renumbered",
    "boundary_normals",
    "corner_normals",
    "edge_numbers",
    "edges_of",
    "incidence",
    "median_dual",
    "neighbours",
    "node_order",
    "renumber",
    "unique_edges",
]
