"""A step of defect correction in pseudo-time, at a node.

The step solves (per_cfl + J) solution = right_side. The right side is the change of the conserved state in
an explicit step at a CFL number of one, and J is minus its derivative in the first-order scheme.

w : the newest state, whose `rate` and `local_dt` a survey gives
before : the state at the start of the step, with the entropy fix that its shocks call for
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from femgpu.kernel.derivatives import derivatives
from femgpu.physics.flow.gas import conserved, parts
from femgpu.physics.flow.jacobians import primitive_change
from femgpu.physics.flow.scheme import Scheme, Terms
from femgpu.physics.flow.walls import permitted
from femgpu.pointwise import Real, Vector, maximum, reciprocal, where

LARGEST_CHANGE = 0.3  # of a node's density or pressure in a step, so that both stay positive


def coupling(block: Vector, solution: Vector) -> Terms:
    return {"coupled": [block @ solution[1]]}


def relax(coupled: Vector, right_side: Vector, inverse: Vector) -> Terms:
    return {"solution": inverse @ (right_side - coupled)}


def note_halfway(solution: Vector) -> Terms:
    return {"halfway": solution}


@dataclass(frozen=True)
class Correction:
    scheme: Scheme

    def begin(self, w: Vector, rate: Vector, local_dt: Real, volume: Real, fix: Any = None) -> Terms:
        return {
            "before": w if fix is None else np.append(w[:-1], fix),
            "scale": local_dt * reciprocal(volume),
            "right_side": rate * local_dt,
            "solution": 0,
        }

    def compare(
        self, before: Vector, solution: Vector, halfway: Vector, corrections: Vector, volume: Real
    ) -> Terms:
        """Keep the correction of the primitive state, and sum its products with the earlier ones.

        `drift` tells how much the second half of the sweeps has changed it.
        """
        change = primitive_change(self.scheme.primitive(before), self.scheme.gamma)
        correction, drift = change @ solution, change @ (solution - halfway)
        sums = {"dots": corrections @ correction, "square": correction @ correction, "drift": drift @ drift}
        return sums | {"mass": before[0] * volume, "corrections": correction}

    def move(
        self,
        before: Vector,
        corrected: Vector,
        moved: Vector,
        go: Real,
        refill: Real,
        per_node: Real,
        blocked: Any = None,
        held: Any = None,
    ) -> Terms:
        """Add the weighted sums of the corrections and of the earlier moves; or, with no `go`, nothing.

        `refill` adds that share to the gas, at the same velocity and temperature.
        """
        own, gamma = self.scheme.primitive(before), self.scheme.gamma
        # The sums are of single-precision numbers, whose rounding would let the gas leak through walls.
        (change,) = derivatives(conserved(own, gamma), own, (corrected + moved)[:, None]).T
        change = primitive_change(own, gamma) @ permitted(change, blocked, held)
        change[[0, -1]] += own[[0, -1]] * refill
        relative = maximum(abs(change[0]) * reciprocal(own[0]), abs(change[-1]) * reciprocal(own[-1]))
        change = change * (LARGEST_CHANGE * reciprocal(maximum(relative, LARGEST_CHANGE)))
        change = where(go > 0, change, 0.0)
        w = np.append(own + change, before[len(own) :])
        density, velocity, pressure = parts(own + change)
        means = np.array([density, np.sqrt(velocity @ velocity), pressure]) * per_node
        return {"w": w, "moved": change, "asked": relative, "means": means}
