"""What follows from a mesh's connectivity: lists, edges, dual geometry, orderings, colors, point location."""

from femgpu.topology.boundary import boundary_normals, corner_normals
from femgpu.topology.coloring import color_entities, color_nodes, entity_conflicts, node_conflicts
from femgpu.topology.dual import Dual, median_dual
from femgpu.topology.edges import edge_numbers, edges_of, neighbours, unique_edges
from femgpu.topology.incidence import Incidence, incidence
from femgpu.topology.locate import Location, locate
from femgpu.topology.renumber import ORDERINGS, Renumbered, node_order, renumber

__all__ = [
    "ORDERINGS",
    "Dual",
    "Incidence",
    "Location",
    "Renumbered",
    "boundary_normals",
    "color_entities",
    "color_nodes",
    "corner_normals",
    "edge_numbers",
    "edges_of",
    "entity_conflicts",
    "incidence",
    "locate",
    "median_dual",
    "neighbours",
    "node_conflicts",
    "node_order",
    "renumber",
    "unique_edges",
]
