"""What users read of a solid: boundary values and stresses, in the case's units."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Domain, Finish, Launch, Subset
from femgpu.assembly.loop import Data, Function
from femgpu.case import SolidCase
from femgpu.case.groups import EVERY_OTHER
from femgpu.physics.solid.algebra import deviator, mean_of, second_invariant, unpacked
from femgpu.physics.solid.cells import Terms
from femgpu.physics.solid.nodes import Watch
from femgpu.pointwise import Vector
from femgpu.solvers.part import Part
from femgpu.solvers.solid.conditions import AXES, Conditions
from femgpu.solvers.solid.units import Units

STRESS_NUMBERS = 9


def averaged_stress(weighted: Vector) -> Terms:
    """A node's packed stress, von Mises stress, pressure and plastic strain."""
    *numbers, plastic_strain = weighted[1:] / weighted[0]
    stress = unpacked(numbers)
    return {
        "result": [
            *numbers,
            np.sqrt(3 * second_invariant(deviator(stress))),
            -mean_of(stress),
            plastic_strain,
        ]
    }


def stress_fields(result: Array, unit: float, plastic: bool) -> dict[str, Array]:
    columns: dict[str, Any] = {"stress": slice(6), "von_mises": 6, "pressure": 7}
    fields = {name: np.multiply(result[:, column], unit, dtype=float) for name, column in columns.items()}
    return fields | ({"plastic_strain": result[:, 8].astype(float)} if plastic else {})


class Monitor(NamedTuple):
    name: str
    source: int  # as `physics.solid.nodes.Watch` takes it
    rows: Array
    weights: Any


def monitors_of(
    case: SolidCase, part: Part, conditions: Conditions, units: Units, taken: Sequence[str]
) -> list[Monitor]:
    """For each named table: its mean displacement along each axis that it does not fix, and its reactions."""
    monitors, dimension = [], part.mesh.dimension
    for name in (name for name in case.boundary if name != EVERY_OTHER):
        rows, support = conditions.rows[name], conditions.supports.get(name, {})
        count = part.sum(np.count_nonzero(part.owns(conditions.nodes[name])))
        moving = [axis for axis, value in support.items() if value] if support else range(dimension)
        monitors += [Monitor(f"{name}.displacement.{AXES[n]}", n, rows, units.length / count) for n in moving]
        monitors += [
            Monitor(
                f"{name}.reaction.{AXES[n]}", dimension + n, rows, units.force / conditions.holders[rows, n]
            )
            for n in support
        ]
    # A probe may have a boundary's name, and then has that name's displacement columns.
    return [each for each in monitors if each.name not in taken]


def watching(
    domain: Domain, subset: Subset, monitors: list[Monitor], conclude: Function, data: Data
) -> list[Launch]:
    """Sum the monitors over the boundaries' nodes, and conclude with them as `watched`."""
    weights = np.zeros((subset.size, len(monitors)))
    for column, monitor in zip(weights.T, monitors, strict=True):
        column[monitor.rows] = monitor.weights
    shares = Watch([monitor.source for monitor in monitors]).boundary_monitors
    data = {**data, "weights": domain.field(weights, subset)}
    return domain.map(Finish(shares, {"watched": "sum"}, conclude), data, subset)


def boundary_report(
    part: Part, conditions: Conditions, displacement: Array, reaction: Array
) -> dict[str, Any]:
    """`reaction` has a row for each of the conditions' nodes. Tables that hold a component share it."""
    mesh, report = part.mesh, {}
    faces = {
        name: np.unique(
            np.concatenate(
                [np.empty(0, np.int32), *(mesh.faces[k][rows].ravel() for k, rows in group.items())]
            )
        )
        for name, group in mesh.boundaries.items()
    }
    for name, nodes in (mesh.node_sets | faces | conditions.nodes).items():
        owned, force = part.owns(nodes), np.zeros(mesh.dimension)
        for axis in conditions.supports.get(name, ()):
            rows = conditions.rows[name][owned]
            force[axis] = (reaction[rows, axis] / conditions.holders[rows, axis]).sum()
        if count := part.sum(np.count_nonzero(owned)):
            mean = part.sum(displacement[nodes[owned]].sum(axis=0)) / count
            report[name] = {"displacement": mean.tolist(), "reaction": part.sum(force).tolist()}
    return report
