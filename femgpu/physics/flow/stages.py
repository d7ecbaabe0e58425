"""Explicit Runge-Kutta stages at a node.

Each stage is the step's first state plus a multiple of the summed rates. Unlike the usual averages of
states, that leaves an unchanging flow exactly as it is, in single precision too.

q : the conserved state at the start of the step
rate : the weighted sum of dq/dt over the stages so far
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from femgpu.physics.flow.gas import is_physical, parts, primitive, sound_speed
from femgpu.physics.flow.scheme import Scheme, Terms, fix_at_shock
from femgpu.physics.flow.walls import permitted
from femgpu.pointwise import Real, Vector, reciprocal, where

# For each stage: its rate's weight in the sum, and the sum's weight in the stage's state.
INTEGRATORS = {
    "euler": ((1, 1),),
    "ssp-rk2": ((1, 1), (1, 1 / 2)),
    "ssp-rk3": ((1, 1), (1, 1 / 4), (4, 1 / 6)),
}


@dataclass(frozen=True)
class Survey:
    """The first stage's rate, with all that the clock needs to know of a state."""

    scheme: Scheme
    local: bool  # whether each node takes its own time step

    def survey(
        self,
        outflow: Vector,
        waves: Real,
        w: Vector,
        volume: Real,
        courant: Real,
        per_node: Real,
        shock: Any = None,
        blocked: Any = None,
        wall_area: Real = 0,
        levers: Any = None,
        ambient: Real = 0,
        held: Any = None,
        shear_levers: Any = None,
    ) -> Terms:
        """`courant` is the CFL number times the time scale.

        `levers` turn pressure into coefficients, and `shear_levers` the momentum in a no-slip wall's
        `reaction`, which is what must leave through the wall for its node to stay as it is held.
        """
        own, unbalanced, outflow = self.scheme.primitive(w), outflow, permitted(outflow, blocked, held)
        per_wave = reciprocal(waves + sound_speed(own, self.scheme.gamma) * wall_area)
        stable = courant * volume * per_wave
        results = {
            "rate": -outflow * reciprocal(volume),
            "stable": where(is_physical(own), stable, -1.0),
            "squares": (outflow @ outflow) * per_wave * per_wave * per_node,
        }
        if self.local:
            results["local_dt"] = stable
        if shock is not None:
            results["fix"] = fix_at_shock(shock)
        if levers is not None:
            results["monitors"] = (parts(own)[2] - ambient) * levers
        if held is not None:
            results["reaction"] = outflow - unbalanced
            results["monitors"] += shear_levers @ parts(results["reaction"])[1]
        return results


@dataclass(frozen=True)
class Stage:
    scheme: Scheme
    weights: tuple[float, float]
    last: bool

    def first_stage(
        self, q: Vector, rate: Vector, step_length: Real, per_time: Real, fix: Any = None
    ) -> Terms:
        """`step_length` is in the case's unit of time, and `per_time` scales it."""
        q = q + (self.weights[1] * per_time * step_length) * rate
        w = primitive(q, self.scheme.gamma)
        return {"w_next": w if fix is None else np.append(w, fix)} | ({"q_next": q} if self.last else {})

    def later_stage(
        self,
        outflow: Vector,
        volume: Real,
        w: Vector,
        q: Vector,
        rate: Vector,
        step_length: Real,
        per_time: Real,
        blocked: Any = None,
        held: Any = None,
    ) -> Terms:
        rate = rate - permitted(outflow, blocked, held) * (self.weights[0] * reciprocal(volume))
        results = self.first_stage(
            q, rate, step_length, per_time, w[-1] if self.scheme.senses_shocks else None
        )
        return results if self.last else results | {"rate": rate}
