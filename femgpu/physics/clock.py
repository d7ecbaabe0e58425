"""The end of every step, on the device: count it, judge it, and choose the next time step."""

from enum import IntEnum
from math import inf
from typing import Any

import numpy as np

from femgpu.pointwise import Real, Vector, maximum, where


class Halt(IntEnum):
    RUNNING = 0
    FINISHED = 1
    CONVERGED = 2
    NOT_CONVERGED = 3
    DIVERGED = 4


# The scalars that `tick` keeps, at the start of a run. `stepping` is zero for the first look at a state.
CLOCK = {"step": 0, "time": 0, "dt": 0, "worst": 0, "halt": Halt.RUNNING, "stepping": 0}
_SLIVER = 1e-9  # a step this much longer than the stable one is taken, rather than leave a sliver


def tick(
    stable: Real,
    squares: Real,
    step: Real,
    time: Real,
    dt: Real,
    worst: Real,
    stepping: Real,
    limits: Vector,
    monitors: Vector = (),
) -> dict[str, Any]:
    """The clock after a step.

    stable : the largest stable time step of the new state; not positive, or NaN, if that state is bad
    squares : the square of its residual
    worst : the largest residual so far, against which a steady run measures its progress
    limits : see `limits_of`
    """
    end_time, last_step, completes, tolerance, noise = limits
    step, residual = step + stepping, np.sqrt(squares)
    time = where(stepping * dt >= end_time - time, end_time, time + stepping * dt)
    worst = maximum(worst, residual)
    halt = where(step >= last_step, where(completes > 0, Halt.FINISHED, Halt.NOT_CONVERGED), Halt.RUNNING)
    halt = where(time >= end_time, Halt.FINISHED, halt)
    halt = where((tolerance > 0) & (residual <= maximum(tolerance * worst, noise)), Halt.CONVERGED, halt)
    # A time step too small to move the clock would never end.
    sound = (stable > 0) & (residual < inf) & ((tolerance > 0) | (time + stable > time))
    following = where(stable * (1 + _SLIVER) >= end_time - time, end_time - time, stable)
    return {
        "history": [step, time, dt, residual, *monitors],
        "step": step,
        "time": time,
        "dt": where(tolerance > 0, 0.0, following),
        "worst": worst,
        "halt": where(sound, halt, Halt.DIVERGED),
        "stepping": 1,
    }


def limits_of(
    end_time: float | None, last_step: float, completes: bool, tolerance: float | None, noise: float
) -> Vector:
    """When to stop.

    completes : whether reaching `last_step` is what was asked for, rather than a failure to finish
    tolerance : for a steady run, the fall of the residual that ends it. Its time stands still.
    noise : a residual that is all rounding error, and ends a steady run too
    """
    return np.array([end_time or inf, last_step, completes, tolerance or 0, noise])
