"""A mesh in figures."""

import sys
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh import ByType, Mesh, cell_measures, cell_quality
from femgpu.topology.coloring import color_entities
from femgpu.topology.edges import unique_edges


def _spread(values: Array) -> dict[str, float]:
    """JSON has no infinity, which an edge of no length would give."""
    figures = {"min": values.min(), "mean": values.mean(), "max": values.max()}
    return {name: min(figure.item(), sys.float_info.max) for name, figure in figures.items()}


def _sizes(groups: dict[str, ByType]) -> dict[str, int]:
    return {name: sum(map(len, group.values())) for name, group in groups.items()}


def _unnamed_faces(mesh: Mesh) -> int:
    bare = {kind: exterior.copy() for kind, exterior in mesh.exterior.items()}
    for group in mesh.boundaries.values():
        for kind, rows in group.items():
            bare[kind][rows] = False
    return sum(int(mask.sum()) for mask in bare.values())


def describe_mesh(mesh: Mesh) -> dict[str, Any]:
    """Sizes, groups, valence (edges at a node), colors and quality, as plain values for JSON."""
    nodes, edges = len(mesh.points), unique_edges(mesh)
    measures = np.concatenate([cell_measures(mesh.points, *item) for item in mesh.cells.items()])
    jacobians, ratios = np.hstack([cell_quality(mesh.points, *item) for item in mesh.cells.items()])
    colored = {"edges": edges} | mesh.cells
    return {
        "dimension": mesh.dimension,
        "nodes": nodes,
        "cells": {kind: len(cells) for kind, cells in mesh.cells.items()},
        "edges": len(edges),
        "exterior_faces": sum(int(mask.sum()) for mask in mesh.exterior.values()),
        "unnamed_exterior_faces": _unnamed_faces(mesh),
        "measure": float(measures.sum()),
        "bounds": [mesh.points.min(axis=0).tolist(), mesh.points.max(axis=0).tolist()],
        "boundaries": _sizes(mesh.boundaries),
        "regions": _sizes(mesh.regions),
        "node_sets": {name: len(members) for name, members in mesh.node_sets.items()},
        "valence": _spread(np.bincount(edges.ravel(), minlength=nodes)),
        "colors": {name: int(color_entities(each, nodes).max()) + 1 for name, each in colored.items()},
        "quality": {
            "measure": _spread(measures),
            "scaled_jacobian": _spread(jacobians),
            "edge_ratio": _spread(ratios),
            "worst_cell": int(np.concatenate(list(mesh.cell_ids.values()))[jacobians.argmin()]),
        },
    }
