"""What users read of a flow: fields, forces and surface data, in the case's units."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.case.flow import Flow
from femgpu.physics.flow.gas import parts, sound_speed
from femgpu.solvers.flow.boundaries import WALLS, Patch
from femgpu.solvers.flow.conditions import free_stream, wind_axes

COEFFICIENTS = ("cl", "cd", "cm")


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
    """(nodes, 3): the lift, drag and nose-down moment coefficients of a force at each point."""
    drag, lift = wind_axes(flow, points.shape[1])
    arm = points - (flow.reference.origin or 0.0)
    moment = (arm[:, 0] * forces[:, -1] - arm[:, -1] * forces[:, 0]) / flow.reference.length
    return np.column_stack([forces @ lift, forces @ drag, moment]) / (
        dynamic_pressure(flow) * flow.reference.area
    )


def ambient_pressure(flow: Flow) -> float:
    """Forces are relative to the free stream's pressure, and absolute where there is none."""
    return 0.0 if flow.mach is None else float(free_stream(flow, 2)[-1])


def patch_report(flow: Flow, points: Array, forces: Array, mass_flow: float) -> dict[str, Any]:
    """From the force on each of a patch's nodes. Coefficients need a moving free stream."""
    report = {"force": forces.sum(axis=0).tolist(), "mass_flow": mass_flow}
    if flow.mach:
        report |= zip(COEFFICIENTS, coefficients(flow, points, forces).sum(axis=0).tolist(), strict=True)
    return report


def surface_table(
    flow: Flow, patches: list[Patch], points: Array, node_ids: Array, pressure: Array
) -> dict[str, Array]:
    """A row for each node of each wall, in the order of the file's numbers."""
    walls = [patch for patch in patches if patch.condition.type in WALLS]
    if not walls:
        return {}
    nodes = np.concatenate([wall.nodes[np.argsort(node_ids[wall.nodes])] for wall in walls])
    table = {
        "boundary": np.repeat([wall.name for wall in walls], [len(wall.nodes) for wall in walls]),
        "node": node_ids[nodes],
        **dict(zip("xyz", points[nodes].T, strict=False)),
        "pressure": pressure[nodes],
    }
    if flow.mach:
        table |= {
            "cp": (pressure[nodes] - flow.pressure) / dynamic_pressure(flow),
            "cf": np.zeros(len(nodes)),
        }
    return table
