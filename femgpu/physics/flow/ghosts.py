"""The primitive state outside an open boundary, from the state inside and the outward unit normal."""

import numpy as np

from femgpu.physics.flow.gas import parts, sound_speed, state
from femgpu.pointwise import Real, Vector, maximum, minimum, where


def ghost_far_field(inside: Vector, n: Vector, free: Vector, gamma: float) -> Vector:
    """The invariants u.n +- 2c/(gamma - 1), entropy and tangential velocity, each from upstream."""
    factor = 2 / (gamma - 1)
    speed, sound = parts(free)[1] @ n, sound_speed(free, gamma)
    speed_in, sound_in = parts(inside)[1] @ n, sound_speed(inside, gamma)
    leaving = where(speed > -sound, speed_in + factor * sound_in, speed + factor * sound)
    entering = where(speed > sound, speed_in - factor * sound_in, speed - factor * sound)
    speed_out, sound_out = 0.5 * (leaving + entering), (leaving - entering) * (0.5 / factor)
    # Where a disturbance draws gas in against the free stream, values from inside would feed on themselves.
    leaves = (speed > 0) & (speed_in > 0)
    density, velocity, _ = parts(where(leaves, inside, free))
    density = density * (sound_out / where(leaves, sound_in, sound)) ** round(factor, 12)
    velocity = velocity + (speed_out - velocity @ n) * n
    return state(density, velocity, density * sound_out * sound_out / gamma)


def ghost_inlet(inside: Vector, n: Vector, total: Vector, direction: Vector, gamma: float) -> Vector:
    """The reservoir's (density, pressure) `total`, expanded along `direction` to meet the outgoing invariant.

    The inflow chokes at Mach 1.
    """
    half = 0.5 * (gamma - 1)
    still = gamma * total[1] / total[0]  # the square of the reservoir's speed of sound
    leaving, slant = parts(inside)[1] @ n + sound_speed(inside, gamma) / half, direction @ n
    # With c = half (leaving - slant u), solve c^2 + half u^2 = still for the speed u.
    a, b, c = 1 + half * slant * slant, half * slant * leaving, half * leaving * leaving - still / half
    speed = (b + np.sqrt(maximum(b * b - a * c, 0.0))) / a
    speed = minimum(maximum(speed, 0.0), np.sqrt(still / (1 + half)))
    cooling = 1 - half * speed * speed / still
    density = total[0] * cooling ** (1 / (gamma - 1))
    return state(density, speed * direction, density * cooling * still / gamma)


def ghost_outlet(inside: Vector, n: Vector, pressure: Real, gamma: float) -> Vector:
    """The given pressure, with the inner entropy and outgoing invariant; all from inside if supersonic."""
    density, velocity, pressure_in = parts(inside)
    sound_in = sound_speed(inside, gamma)
    density = density * (pressure / pressure_in) ** (1 / gamma)
    outflow = velocity + (sound_in - np.sqrt(gamma * pressure / density)) * (2 / (gamma - 1)) * n
    return where(velocity @ n >= sound_in, inside, state(density, outflow, pressure))
