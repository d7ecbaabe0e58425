"""Static answers by dynamic relaxation: damped motion in steps of length one, with made-up masses.

Each node's mass follows its stiffness, so all nodes run at the limit of stability. The damping is nearly
critical for the slowest mode that is still moving, whose frequency comes from the Rayleigh quotient of the
recent motion. "Recent" scales with that mode's period, which averages out faster modes and rounding errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from femgpu.physics.clock import Halt, tick
from femgpu.physics.solid.algebra import narrowed, squared
from femgpu.physics.solid.cells import Terms
from femgpu.physics.solid.nodes import applied_force, moved, on_supports, present
from femgpu.pointwise import Real, Vector, maximum, minimum, reciprocal, where

SUMS = 5
ADRIFT_STEPS = 500  # of motion against no stiffness, after which a body will never settle
_LIMP = 1e-7  # a frequency too low for any run to wait for
_FASTEST = 0.1
_FADING = 2  # the recent motion fades, and the frequency may fall, at this many times the frequency
_DAMPING = 0.9  # of the critical value: a little less settles sooner
_LAG_OVER_TOLERANCE = 100
_HIDDEN_RADIANS = 10  # damp what rounding hides by a further e^-10


class Memory(NamedTuple):
    """What one step hands to the next."""

    progress: Real = 0.0  # of the loading, from zero to one
    frequency: Real = _FASTEST  # radians a step
    adrift: Real = 0.0  # steps in a row
    hidden: Real = 0.0  # radians run with a residual that rounding error could account for


def relax(
    force: Vector,
    stiffness: Real,
    rounding: Real,
    place: Vector,
    velocity: Vector,
    trail: Vector,
    inertia: Vector,
    eigenvalue: Real,
    cfl: Real,
    memory: Vector,
    factors: Vector,
    targets: Vector,
    epsilon: Real,
    gravity: Any = None,
    loads: Any = None,
    push: Any = None,
    held: Any = None,
    motions: Any = None,
    plane: Any = None,
) -> Terms:
    """`trail` holds the recent motion, and the cells' force from before it.

    inertia : the node's true mass, and its `stiffness` when undeformed
    eigenvalue : the undeformed body's largest, with those stiffnesses as its masses
    """
    (weight, at_rest), (lag, anchor), frequency = inertia, trail, Memory(*memory).frequency
    mass = (eigenvalue * at_rest + maximum(stiffness - at_rest, 0.0)) * reciprocal(4 * cfl * cfl)
    net = force + applied_force(weight, factors, gravity, loads, push)
    free = ((1 - frequency) * velocity + reciprocal(mass) * net) * reciprocal(1 + frequency)
    move = moved(place, free, 1, held, motions, targets, plane)
    contact = move.rebound * mass * (1 + frequency)
    if plane is not None:
        net = net + contact * plane[:-1]
    fading, size = _FADING * frequency, squared(narrowed(place[1]))
    sums = [
        squared(on_supports(held, 0.0, net)),
        lag @ (anchor - force),
        mass * squared(lag),
        mass * size,
        (epsilon * rounding) ** 2 + (np.finfo(float).eps * stiffness) ** 2 * size,
    ]
    return {
        "place_next": [place[0], move.displacement],
        "velocity_next": move.velocity,
        "trail_next": [(1 - fading) * lag + move.velocity, anchor + fading * (force - anchor)],
        "stiffest": stiffness * reciprocal(at_rest),
        "sums": sums,
    } | present(reaction=(held, on_supports(held, -net, 0.0)), contact=(plane, contact))


def _smooth(progress: Real) -> Real:
    return progress * progress * (3 - 2 * progress)


@dataclass(frozen=True)
class Settler:
    """Raises the loads, tunes the damping, and judges when the body is at rest."""

    plane_axes: Sequence[int]

    def plan(self, memory: Vector, pace: Vector, finals: Vector) -> Terms:
        """`pace` : the least and the most progress a step, and between them that for each radian."""
        old = Memory(*memory)
        later = minimum(old.progress + minimum(maximum(pace[2] * old.frequency, pace[0]), pace[1]), 1.0)
        return {"ahead": later, "factors": _smooth(old.progress) * finals, "targets": _smooth(later) * finals}

    def conclude(
        self,
        stiffest: Real,
        sums: Vector,
        contact: Real,
        memory: Vector,
        ahead: Real,
        pace: Vector,
        finals: Vector,
        step: Real,
        worst: Real,
        stepping: Real,
        limits: Vector,
        units: Vector,
        per_node: Real,
        watched: Vector = (),
        plane: Any = None,
    ) -> Terms:
        old, force_unit, tolerance = Memory(*memory), units[1], limits[3]
        squares, work, lag, size, noise = sums
        monitors = [_smooth(old.progress), *watched]
        monitors += [contact * force_unit * plane[axis] for axis in self.plane_axes]
        stable, scaled = where(stiffest < np.inf, 1.0, -1.0), squares * per_node * force_unit * force_unit
        clock = tick(stable, scaled, step, 0.0, 0.0, worst, stepping, limits, monitors)

        loaded, quotient = old.progress >= 1, where(lag > 0, work / lag, 0.0)
        # Where rounding hides the residual it would also raise the quotient, and the body would only creep.
        hidden = loaded & (squares <= noise)
        wanted = maximum(
            _DAMPING * np.sqrt(maximum(quotient, 0.0)), old.frequency * (1 - _FADING * old.frequency)
        )
        frequency = minimum(wanted, where(hidden, old.frequency, _FASTEST))
        # A body may fall freely for long before it meets a plane.
        limp = loaded & (lag > 0) & (abs(quotient) < _LIMP**2) & ~hidden & (plane is None)
        new = Memory(ahead, frequency, where(limp, old.adrift + 1, 0.0), old.hidden + hidden * frequency)

        # Small forces do not prove a small error in a soft mode, so the motion must have died down too.
        still = loaded & (lag <= (_LAG_OVER_TOLERANCE * tolerance) ** 2 * size)
        settled = ((clock["halt"] == Halt.CONVERGED) & still) | (hidden & (new.hidden >= _HIDDEN_RADIANS))
        hopeless = (clock["step"] >= limits[1]) | (new.adrift >= ADRIFT_STEPS)
        halt = where(settled, Halt.CONVERGED, where(hopeless, Halt.NOT_CONVERGED, Halt.RUNNING))
        halt = where(clock["halt"] == Halt.DIVERGED, Halt.DIVERGED, halt)
        results = {"halt": halt, "memory": new, "recalled": memory, "contact": contact}
        return clock | results | self.plan(new, pace, finals)
