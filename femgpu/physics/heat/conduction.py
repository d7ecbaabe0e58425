"""Fourier's law between nodes. A conductance, in W/K, is minus an entry of the stiffness matrix.

Only differences of temperature enter, so a uniform field conducts exactly nothing in either precision.
"""

from itertools import combinations
from typing import Any

from femgpu.pointwise import Real, Vector


def corner_pairs(corners: int) -> list[tuple[int, int]]:
    """The order of a cell's conductances. Diagonals conduct too."""
    return list(combinations(range(corners), 2))


def edge_conduction(temperature: Vector, conductance: Real) -> dict[str, Any]:
    """The heat entering each end of an edge, in W."""
    flow = conductance * (temperature[1] - temperature[0])
    return {"conducted": (flow, -flow)}


def cell_conduction(temperature: Vector, conductance: Vector) -> dict[str, Any]:
    """The heat entering each corner of a cell, in W, from a conductance for each pair of corners."""
    entering = [0.0] * len(temperature)
    for (a, b), between in zip(corner_pairs(len(temperature)), conductance, strict=True):
        flow = between * (temperature[b] - temperature[a])
        entering[a] += flow
        entering[b] -= flow
    return {"conducted": entering}


def warmed(temperature: Real, change: Real, carry: Real | None) -> dict[str, Any]:
    """The next temperature. `carry` keeps what rounding drops, so that tiny changes still add up."""
    if carry is None:
        return {"following": temperature + change}
    owed = change + carry
    following = temperature + owed
    return {"following": following, "carry": owed - (following - temperature)}
