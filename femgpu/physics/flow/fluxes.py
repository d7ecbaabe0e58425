"""Approximate Riemann solvers.

Each takes two primitive states, the area vector from left to right, and a `Damping`. It returns the flux
of the conserved variables through that area, and the fastest wave speed times the area.
"""

from typing import NamedTuple

from femgpu.physics.flow.gas import area_and_inverse, conserved, direction_and_area, parts, sound_speed, state
from femgpu.pointwise import Real, Vector, maximum, minimum, reciprocal, rsqrt, where


class Damping(NamedTuple):
    """No wave is damped as if it were slower than `fix` times the fastest."""

    fix: Real
    expansions: bool  # nor slower than the two sides part, which rules out expansion shocks and vacuum


def flux_roe(
    left: Vector, right: Vector, normal: Vector, gamma: float, damping: Damping
) -> tuple[Vector, Real]:
    """Roe (1981), J. Comput. Phys. 43, 357.

    Every velocity is the left one plus a multiple of the jump, so momentum and energy are sums of few terms.
    Speeds along the normal carry its area, which spares scaling the normal and the flux.
    """
    area, per_area = area_and_inverse(normal)
    (density_l, velocity_l, pressure_l), (density_r, velocity_r, pressure_r) = parts(left), parts(right)
    jump = velocity_r - velocity_l

    # The right side's weight, sqrt(density) / (sum of both), takes one root and one reciprocal.
    product = density_l * density_r
    per_density = rsqrt(product)
    density = product * per_density
    share = reciprocal(density_r + density)
    weight = density_r * share
    mixing = (0.5 - 0.5 / gamma) * density * weight * (jump @ jump)
    sound_squared = gamma * share * (pressure_r + density_r * per_density * pressure_l + mixing)
    per_sound = rsqrt(sound_squared)
    sound = sound_squared * per_sound

    speed_l, parting, reach = velocity_l @ normal, jump @ normal, sound * area
    speed_r, speed = speed_l + parting, speed_l + weight * parting
    fastest = abs(speed) + reach
    floor = damping.fix * fastest
    floor = maximum(floor, parting) if damping.expansions else floor
    # The sign goes last, since a GPU drops it for free in a product, but not in a choice.
    waves = speed - reach, speed, speed + reach
    slow, middle, fast = (abs(where(abs(wave) > floor, wave, floor)) for wave in waves)

    # The strengths of the waves, each times its speed; the acoustic ones also times that of sound.
    stretch = parting * per_area
    compression, swell = (pressure_r - pressure_l) * per_sound, density * stretch
    backward, forward = slow * (compression - swell), fast * (compression + swell)
    acoustic, shear = 0.5 * (backward + forward), middle * density
    mass = per_sound * (acoustic - middle * compression) + middle * (density_r - density_l)
    push = (0.5 * (forward - backward) - shear * stretch) * per_area

    # Twice the flux: of mass, which carries the left velocity; and what carries the jump, and its energy.
    mass_r = density_r * speed_r
    of_left, of_jump = density_l * speed_l + mass_r - mass, mass_r - shear - weight * mass
    of_squared_jump = mass_r - weight * (mass_r + shear - of_jump)
    momentum = of_left * velocity_l + of_jump * jump + (pressure_l + pressure_r - push) * normal
    kinetic = 0.5 * (of_left * (velocity_l @ velocity_l) + of_squared_jump * (jump @ jump))
    heat = gamma * (pressure_l * speed_l + pressure_r * speed_r) - acoustic * sound
    energy = kinetic + of_jump * (velocity_l @ jump) + heat * (1 / (gamma - 1)) - push * speed
    return 0.5 * state(of_left, momentum, energy), fastest


class _Side(NamedTuple):
    conserved: Vector
    flux: Vector  # a unit area
    speed: Real  # along the normal
    sound: Real


def _side(primitive: Vector, n: Vector, gamma: float) -> _Side:
    _, velocity, pressure = parts(primitive)
    held, speed = conserved(primitive, gamma), velocity @ n
    return _Side(held, speed * held + pressure * state(0, n, speed), speed, sound_speed(primitive, gamma))


def _rusanov(left: _Side, right: _Side) -> tuple[Vector, Real]:
    fastest = maximum(abs(left.speed) + left.sound, abs(right.speed) + right.sound)
    return 0.5 * (left.flux + right.flux - fastest * (right.conserved - left.conserved)), fastest


def flux_rusanov(
    left: Vector, right: Vector, normal: Vector, gamma: float, damping: Damping
) -> tuple[Vector, Real]:
    """The mean flux, with every wave damped as the fastest."""
    n, area = direction_and_area(normal)
    flux, fastest = _rusanov(_side(left, n, gamma), _side(right, n, gamma))
    return area * flux, area * fastest


def flux_hllc(
    left: Vector, right: Vector, normal: Vector, gamma: float, damping: Damping
) -> tuple[Vector, Real]:
    """Toro, Spruce and Speares (1994), Shock Waves 4, 25; mixed with the share `fix` of Rusanov's flux."""
    n, area = direction_and_area(normal)
    a, b = _side(left, n, gamma), _side(right, n, gamma)
    slow, fast = minimum(a.speed - a.sound, b.speed - b.sound), maximum(a.speed + a.sound, b.speed + b.sound)
    swept_l, swept_r = left[0] * (slow - a.speed), right[0] * (fast - b.speed)
    contact = (right[-1] - left[-1] + swept_l * a.speed - swept_r * b.speed) * reciprocal(swept_l - swept_r)
    pressure = left[-1] + swept_l * (contact - a.speed)

    upwind = contact > 0
    wave, held, outer = (
        where(upwind, slow, fast),
        where(upwind, a.conserved, b.conserved),
        where(upwind, a.flux, b.flux),
    )
    inner = (contact * (wave * held - outer) + wave * pressure * state(0, n, contact)) * reciprocal(
        wave - contact
    )
    sharp = where(wave * contact > 0, outer, inner)
    blunt, fastest = _rusanov(a, b)
    return area * (sharp + damping.fix * (blunt - sharp)), area * fastest


FLUXES = {"roe": flux_roe, "hllc": flux_hllc, "rusanov": flux_rusanov}
