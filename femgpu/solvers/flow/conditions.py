"""A flow case's free stream and initial state, and the scales that make its numbers near one."""

from dataclasses import dataclass

import numpy as np

from femgpu.arrays import Array
from femgpu.case import FlowCase, evaluate
from femgpu.case.flow import Flow
from femgpu.mesh import Mesh
from femgpu.physics.flow.viscous import SUTHERLAND_KELVIN
from femgpu.solvers.part import Part


@dataclass(frozen=True)
class Scales:
    """Solvers work in these units, so the limiter and single precision do not depend on the user's."""

    density: float
    pressure: float
    length: float
    centre: Array

    @property
    def speed(self) -> float:
        return float(np.sqrt(self.pressure / self.density))

    @property
    def time(self) -> float:
        return self.length / self.speed

    @property
    def area(self) -> float:
        return self.length ** (len(self.centre) - 1)

    @property
    def primitive(self) -> Array:
        return np.array([self.density, *[self.speed] * len(self.centre), self.pressure])


def wind_axes(flow: Flow, dimension: int) -> tuple[Array, Array]:
    """The directions of drag and lift."""
    angle = np.radians(flow.angle_of_attack)
    along, up = np.eye(dimension)[[0, -1]]
    return np.cos(angle) * along + np.sin(angle) * up, np.cos(angle) * up - np.sin(angle) * along


def free_stream(flow: Flow, dimension: int) -> Array:
    """The primitive state far away, in the case's units."""
    density = flow.pressure / (flow.gas_constant * flow.temperature)
    speed = (flow.mach or 0.0) * np.sqrt(flow.gamma * flow.pressure / density)
    return np.array([density, *speed * wind_axes(flow, dimension)[0], flow.pressure])


def stream_data(flow: Flow, scales: Scales) -> dict[str, Array]:
    """What the scheme knows of the free stream."""
    stream = free_stream(flow, len(scales.centre)) / scales.primitive
    if not flow.reynolds:
        return {"free_stream": stream}
    viscosity = np.linalg.norm(stream[1:-1]) * flow.reference.length / (scales.length * flow.reynolds)
    transport = np.array([viscosity, SUTHERLAND_KELVIN / flow.temperature, flow.prandtl])
    return {"free_stream": stream, "transport": transport}


def initial_state(case: FlowCase, points: Array) -> Array:
    """(nodes, variables) primitive, in the case's units."""
    initial, dimension = case.flow.initial, points.shape[1]
    given = [
        ("density", initial.density),
        *(("velocity", each) for each in initial.velocity or [None] * dimension),
    ]
    columns = []
    for (key, value), default in zip(
        [*given, ("pressure", initial.pressure)], free_stream(case.flow, dimension), strict=True
    ):
        column = evaluate(default if value is None else value, points, case.label(f"flow.initial.{key}"))
        if key != "velocity" and column.min(initial=1) <= 0:
            place = ", ".join(f"{x:g}" for x in points[column.argmin()])
            raise case.error(
                f"flow.initial.{key} is {column.min():g} at ({place}). It must be above zero everywhere."
            )
        columns.append(column)
    return np.column_stack(columns)


def _length_and_centre(mesh: Mesh) -> tuple[float, Array]:
    columns = np.ascontiguousarray(mesh.points.T)
    # Cells are smallest where nodes are densest, so that is where coordinates need their digits.
    centre = np.quantile(columns, 0.5, axis=1, method="lower")
    return float(2.0 ** np.ceil(np.log2(np.ptp(columns, axis=1).max()))), centre


def scales_of(flow: Flow, part: Part, initial: Array) -> Scales:
    """The free stream's density and pressure or, with none, the lowest at the start."""
    dimension = part.mesh.dimension
    reference = part.min(initial.min(axis=0)) if flow.mach is None else free_stream(flow, dimension)
    return Scales(float(reference[0]), float(reference[-1]), *part.of_whole(_length_and_centre))
