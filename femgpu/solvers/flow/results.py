"""What users read of a flow: fields, forces and surface data, in the case's units."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.case.flow import Flow
from femgpu.physics.flow.gas import parts, sound_speed
from femgpu.solvers.flow.boundaries import Patch
from femgpu.solvers.flow.conditions import free_stream, wind_axes

COEFFICIENTS = ("cl", "cd", "cm")


class Loads(NamedTuple):
    """A row for each node of a patch."""

    patch: Patch
    numbers: Array  # as in the mesh file
    points: Array
    pressure: Array
    shear: Array  # the force on the wall
    heat: Array  # the power into the gas


def flow_fields(primitive: Array, flow: Flow) -> dict[str, Array]:
    """From (variables, nodes)."""
    density, velocity, pressure = parts(primitive)
    return {
        "density": density,
        "velocity": velocity.T,
        "pressure": pressure,
        "temperature": pressure / (density * flow.gas_constant),
        "mach": np.linalg.norm(velocity, axis=0) / sound_speed(primitive, flow.gamma),
    }


def dynamic_pressure(flow: Flow) -> float:
    return 0.5 * flow.gamma * flow.pressure * (flow.mach or 0.0) ** 2


def coefficients(flow: Flow, points: Array, forces: Array) -> Array:
    """(nodes, 3): the lift, drag and nose-down moment coefficients of a force at each point.

    `forces` is (nodes, dimension), or has one more axis, and then so has the result.
    """
    drag, lift = wind_axes(flow, points.shape[1])
    arm = (points - (flow.reference.origin or 0.0)) / flow.reference.length
    levers = np.zeros((len(points), len(COEFFICIENTS), points.shape[1]))
    levers[:, 0], levers[:, 1], levers[:, 2, 0], levers[:, 2, -1] = lift, drag, -arm[:, -1], arm[:, 0]
    return np.einsum("ncd,nd...->nc...", levers, forces) / (dynamic_pressure(flow) * flow.reference.area)


def ambient_pressure(flow: Flow) -> float:
    """Forces are relative to the free stream's pressure, and absolute where there is none."""
    return 0.0 if flow.mach is None else float(free_stream(flow, 2)[-1])


def totals(flow: Flow, loads: Loads) -> dict[str, Array]:
    """Sums over a patch's nodes. Coefficients need a moving free stream."""
    forces = (loads.pressure - ambient_pressure(flow))[:, None] * loads.patch.normals + loads.shear
    sums = {"force": forces.sum(axis=0)}
    if flow.mach:
        sums |= zip(COEFFICIENTS, coefficients(flow, loads.points, forces).sum(axis=0), strict=True)
    if loads.patch.condition.type == "no-slip-wall":
        sums["cd_friction"] = coefficients(flow, loads.points, loads.shear)[:, 1].sum()
        sums["heat_flow"] = loads.heat.sum()
    return sums


def surface_table(flow: Flow, loads: Loads) -> dict[str, Array]:
    """A row for each node of a wall. `cf` is negative where the shear points upstream."""
    table = {
        "boundary": np.full(len(loads.points), loads.patch.name),
        "node": loads.numbers,
        **dict(zip("xyz", loads.points.T, strict=False)),
        "pressure": loads.pressure,
    }
    if not flow.mach:
        return table
    area = np.linalg.norm(loads.patch.normals, axis=1)
    area[area == 0] = np.inf
    friction = loads.shear / (area[:, None] * dynamic_pressure(flow))
    upstream = friction @ wind_axes(flow, friction.shape[1])[0] < 0
    table["cp"] = (loads.pressure - flow.pressure) / dynamic_pressure(flow)
    table["cf"] = np.linalg.norm(friction, axis=1) * np.where(upstream, -1, 1)
    if flow.reynolds:
        table |= zip(("cf_x", "cf_y", "cf_z"), friction.T, strict=False)
        table["heat_flux"] = loads.heat / area
    return table
