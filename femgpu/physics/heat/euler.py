"""A forward Euler step at a node, and the clock that follows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from femgpu.physics.clock import tick
from femgpu.physics.heat.conduction import warmed
from femgpu.pointwise import Real, Vector, reciprocal, where

SUMS = {"squares": "sum", "energy": "sum"}


def euler_step(
    conducted: Real,
    temperature: Real,
    capacity: Real,
    film: Real,
    loads: Vector,
    fixed: Real,
    held: Vector,
    factors: Vector,
    dt: Real,
    source: Real = 0.0,
    carry: Real | None = None,
) -> dict[str, Any]:
    """conducted, source : W entering the node
    capacity : J/K
    film : W/K, to the surroundings
    loads, held : the heat entering at zero degrees, and the temperature if `fixed`; a part for each curve
    factors : (2, curves), at the step's start and end
    """
    entering = conducted + source + loads @ factors[0] - film * temperature
    rate = where(fixed > 0, 0.0, entering * reciprocal(capacity))
    results = warmed(temperature, dt * rate, carry)
    following = results["following"] = where(fixed > 0, held @ factors[1], results["following"])
    return results | {"squares": entering * rate, "energy": capacity * following}


@dataclass(frozen=True)
class Timing:
    curves: Sequence[Callable[[Real], Real]]

    def next_step(
        self,
        squares: Real,
        energy: Real,
        whole_capacity: Real,
        ceiling: Real,
        stable: Real,
        step: Real,
        time: Real,
        dt: Real,
        worst: Real,
        stepping: Real,
        limits: Vector,
    ) -> dict[str, Any]:
        """The residual is the root mean square of the rate, in K/s. A stable run keeps it below `ceiling`."""
        mean_square, monitors = squares / whole_capacity, [energy / whole_capacity]
        stable = where(mean_square <= ceiling * ceiling, stable, 0.0)
        clock = tick(stable, mean_square, step, time, dt, worst, stepping, limits, monitors)
        times = clock["time"], clock["time"] + clock["dt"]
        return clock | {"factors": [[curve(each) for curve in self.curves] for each in times]}
