"""The loads and constraints at a node, which moving and relaxing solids share.

held : one for each component that a support holds, else zero
motions, loads : (curves, dimension), the displacement and the force that each curve's factor scales
factors, targets : each curve's factor now and after this step. The first is that of loads with no curve.
plane : the unit normal of a rigid plane, towards the body, then its offset along that normal
"""

from typing import Any, NamedTuple

from femgpu.physics.solid.algebra import narrowed
from femgpu.pointwise import Real, Vector, maximum, reciprocal, where

_GRAZING = 1e-6  # a plane cannot push a node whose free directions are this close to lying in it


class Move(NamedTuple):
    velocity: Vector
    displacement: Vector
    rebound: Real  # the speed that the plane added, along its normal


def applied_force(mass: Real, factors: Vector, gravity: Any, loads: Any, push: Any) -> Any:
    """Each of `gravity`, `loads` and `push` may be None."""
    total = 0 if push is None else push
    if gravity is not None:
        total = total + (mass * factors[0]) * gravity
    return total if loads is None else total + factors @ loads


def moved(
    place: Vector, velocity: Vector, dt: Real, held: Any, motions: Any, targets: Vector, plane: Any
) -> Move:
    """Step a node that would have this velocity if it were free. The plane has no friction."""
    (position, displacement), rebound = place, 0
    target = 0.0 if motions is None else targets @ motions
    if held is not None:
        velocity = where(_flags(held), narrowed(target - displacement) * reciprocal(dt), velocity)
    if plane is not None:
        normal = plane[:-1]
        free = normal if held is None else normal * (1 - held)
        gap = maximum(narrowed((position @ normal - plane[-1]) + displacement @ normal), 0.0)
        excess = maximum(-gap * reciprocal(dt) - velocity @ normal, 0.0)
        rebound = where(free @ normal > _GRAZING, excess * reciprocal(free @ normal), 0.0)
        velocity = velocity + rebound * free
    return Move(velocity, on_supports(held, target, displacement + dt * velocity), rebound)


def _flags(held: Vector) -> list[Any]:
    return [each > 0 for each in held]


def on_supports(held: Any, fixed: Any, free: Any) -> Any:
    """`fixed` in the components that are held, and `free` in the others."""
    return free if held is None else where(_flags(held), fixed, free)


def present(**results: tuple[Any, Any]) -> dict[str, Any]:
    """Of pairs of a cause and its result, the results whose cause the case has."""
    return {name: result for name, (cause, result) in results.items() if cause is not None}


class Watch(NamedTuple):
    sources: list[int]  # for each monitor, a place in a node's displacement followed by its reaction

    def boundary_monitors(self, place: Vector, reaction: Vector, weights: Vector) -> dict[str, Any]:
        numbers = [*narrowed(place[1]), *reaction]
        return {"watched": weights * [numbers[source] for source in self.sources]}
