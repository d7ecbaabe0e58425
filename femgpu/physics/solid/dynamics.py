"""Central differences, with the energy balance and the next stable step.

One kernel finds the forces at a state and moves the nodes on. So the length of a step is fixed before its
forces are known, by the stiffness of the state before, which the CFL number's margin covers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from femgpu.physics.clock import tick
from femgpu.physics.solid.algebra import squared
from femgpu.physics.solid.cells import Terms
from femgpu.physics.solid.nodes import applied_force, moved, on_supports, present
from femgpu.pointwise import Real, Vector, maximum, minimum, reciprocal, where

ENERGIES = ("kinetic_energy", "internal_energy", "hourglass_energy", "external_work")
SUMS = 6
CRUSHED = 1e-4  # of the first time step
_SLIVER = 1e-9


class Memory(NamedTuple):
    """What one step hands to the next, in the case's units. Works run half way to the next state."""

    behind: Real  # the length of the step that led here; zero at the start
    planned: Real  # the stable length of the next
    internal: Real = 0.0
    external: Real = 0.0
    supplied: Real = 0.0  # the most energy that the body has had from its first motion and from outside
    initial: Real = 0.0  # the first kinetic energy


def advance(
    force: Vector,
    stiffness: Real,
    place: Vector,
    velocity: Vector,
    inertia: Vector,
    eigenvalue: Real,
    spans: Vector,
    factors: Vector,
    targets: Vector,
    hourglass: Any = None,
    gravity: Any = None,
    loads: Any = None,
    push: Any = None,
    held: Any = None,
    motions: Any = None,
    plane: Any = None,
) -> Terms:
    """`velocity` is that of the step behind; `spans` are the lengths of that step and the next.

    inertia : the node's mass, and its `stiffness` when undeformed
    eigenvalue : the square of the undeformed body's highest frequency

    Stiffness over mass bounds that square rigorously, but several times too high. So it counts only by
    how much it has grown, on top of the true value.
    """
    (mass, at_rest), (behind, ahead) = inertia, spans
    per_mass, span = reciprocal(mass), 0.5 * (behind + ahead)
    applied = applied_force(mass, factors, gravity, loads, push)
    move = moved(
        place, velocity + (span * per_mass) * (force + applied), ahead, held, motions, targets, plane
    )
    velocity = on_supports(held, where(behind > 0, velocity, move.velocity), velocity)
    acceleration = (move.velocity - velocity) * reciprocal(span)
    contact = move.rebound * mass * reciprocal(span)
    if plane is not None:
        applied = applied + contact * plane[:-1]
    reaction = on_supports(held, mass * acceleration - force - applied, 0 * force)
    outside = applied + reaction
    sums = [
        squared(mass * acceleration),
        0.5 * mass * squared(velocity + (0.5 * behind) * acceleration),
        *(-(force @ each) for each in (velocity, move.velocity)),
        *(outside @ each for each in (velocity, move.velocity)),
    ]
    return {
        "place_next": [place[0], move.displacement],
        "velocity_next": move.velocity,
        "stiffest": (stiffness - maximum(at_rest - eigenvalue * mass, 0.0)) * per_mass,
        "sums": sums,
    } | present(reaction=(held, reaction), contact=(plane, contact), hourglass_energy=(hourglass, hourglass))


@dataclass(frozen=True)
class Timekeeper:
    """Works in the case's units. `units` are the solver's for time, force and energy."""

    curves: Sequence[Callable[[Real], Real]]
    plane_axes: Sequence[int]

    def plan(self, time: Real, memory: Vector, limits: Vector, units: Vector) -> Terms:
        """What `advance` needs at `time`. The last two steps share what is left, so that none is tiny."""
        end_time, (behind, planned, *_) = limits[0], memory
        left = end_time - time
        last = (left > 0) & (planned * (1 + _SLIVER) >= left)
        ahead = where(last, left, where(left > 0, minimum(planned, 0.5 * left), planned))
        later = where(last, end_time, time + ahead)
        return {
            "ahead": [ahead, later],
            "spans": [behind / units[0], ahead / units[0]],
            "factors": [curve(time) for curve in self.curves],
            "targets": [curve(later) for curve in self.curves],
        }

    def conclude(
        self,
        stiffest: Real,
        sums: Vector,
        contact: Real,
        memory: Vector,
        ahead: Vector,
        spans: Vector,
        step: Real,
        time: Real,
        worst: Real,
        stepping: Real,
        limits: Vector,
        units: Vector,
        eigenvalue: Real,
        cfl: Real,
        per_node: Real,
        hourglass_energy: Real,
        watched: Vector = (),
        plane: Any = None,
    ) -> Terms:
        old, (time_unit, force_unit, energy_unit) = Memory(*memory), units
        squares, kinetic, hourglass = sums[0], sums[1] * energy_unit, hourglass_energy * energy_unit
        internal = np.cumsum([old.internal, *(0.5 * energy_unit * spans * sums[2:4])])
        external = np.cumsum([old.external, *(0.5 * energy_unit * spans * sums[4:6])])
        initial = where(old.behind > 0, old.initial, kinetic)
        supplied = maximum(old.supplied, initial + maximum(external[1], external[2]))
        # Central differences overstate the energy of the highest mode by up to 1 / (1 - cfl^2).
        grown = kinetic + internal[1] > 2 * supplied / (1 - minimum(cfl, 0.95) ** 2)
        stable = 2 * cfl * time_unit / np.sqrt(maximum(stiffest, eigenvalue))
        sound = (stiffest * CRUSHED**2 < eigenvalue) & ~grown
        monitors = [kinetic, internal[1] - hourglass, hourglass, external[1], *watched]
        monitors += [contact * force_unit * plane[axis] for axis in self.plane_axes]
        squares = squares * per_node * force_unit * force_unit
        clock = tick(
            where(sound, stable, -1.0), squares, step, time, old.behind, worst, stepping, limits, monitors
        )
        new = Memory(ahead[0], stable, internal[2], external[2], supplied, initial)
        results = {"memory": new, "recalled": memory, "grown": where(grown, kinetic + internal[1], 0.0)}
        return (
            clock
            | results
            | self.plan(ahead[1], new, limits, units)
            | {"contact": contact, "stiffest": stiffest}
        )
