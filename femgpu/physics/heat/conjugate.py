"""Conjugate gradients with the diagonal as preconditioner, at a node and on the scalars between.

`imbalance` is the heat entering a node, in W. It is kept at fixed nodes too, where it is the heat that
leaves through them. `resistance` is one over the diagonal, in K/W, and zero at fixed nodes.
"""

from typing import Any

import numpy as np

from femgpu.physics.clock import tick
from femgpu.physics.heat.conduction import warmed
from femgpu.pointwise import Real, Vector, where

SUMS = {"power": "sum", "unbalanced": "sum", "throughput": "sum"}
# The heat that may stay unbalanced, as a share of what flows through the body, over the tolerance.
BALANCE = 100.0
_UNREACHABLE = 1e-300


def turn(direction: Real, imbalance: Real, resistance: Real, beta: Real) -> dict[str, Any]:
    return {"direction": resistance * imbalance + beta * direction}


def respond(conducted: Real, direction: Real, film: Real) -> dict[str, Any]:
    response = conducted - film * direction
    return {"response": response, "curvature": -direction * response}


def step_length(curvature: Real, last_power: Real) -> dict[str, Any]:
    return {"alpha": last_power / curvature}


def survey(temperature: Real, imbalance: Real, resistance: Real, film: Real, load: Real) -> dict[str, Any]:
    """`load` is the heat that the boundary would bring in at zero degrees."""
    unbalanced = where(resistance > 0, abs(imbalance), 0.0)
    return {
        "power": resistance * imbalance * imbalance,
        "unbalanced": unbalanced,
        "throughput": abs(imbalance) - unbalanced + abs(load - film * temperature),
    }


def descend(
    temperature: Real,
    imbalance: Real,
    direction: Real,
    response: Real,
    resistance: Real,
    film: Real,
    load: Real,
    alpha: Real,
    carry: Real | None = None,
) -> dict[str, Any]:
    results = warmed(temperature, alpha * direction, carry) | {"imbalance": imbalance + alpha * response}
    return results | survey(results["following"], results["imbalance"], resistance, film, load)


def judge(
    power: Real,
    unbalanced: Real,
    throughput: Real,
    last_power: Real,
    beta: Real,
    whole_diagonal: Real,
    step: Real,
    time: Real,
    worst: Real,
    stepping: Real,
    limits: Vector,
) -> dict[str, Any]:
    """The residual is in K: the root mean square of the change that would balance each node by itself.

    Its fall is not enough: it is tiny where a good conductor, set in a poor one, is at the wrong level.
    """
    end_time, last_step, completes, tolerance, noise = limits
    tolerance = where(unbalanced <= BALANCE * tolerance * throughput, tolerance, _UNREACHABLE)
    limits = np.array([end_time, last_step, completes, tolerance, noise])
    return tick(1.0, power / whole_diagonal, step, time, 0.0, worst, stepping, limits) | {
        "beta": where(stepping > 0, power / last_power, beta),
        # A first look keeps what a restart brought, which another kernel may have rounded differently.
        "last_power": where((stepping > 0) | (last_power == 0), power, last_power),
    }
