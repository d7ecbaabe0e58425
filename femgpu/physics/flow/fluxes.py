"""Approximate Riemann solvers.

Each takes two primitive states, the area vector from left to right, and a `Damping`. It returns the flux
of the conserved variables through that area, and the fastest wave speed times the area.
"""

from typing import NamedTuple

from femgpu.physics.flow.gas import conserved, direction_and_area, parts, sound_speed, state
from femgpu.pointwise import Real, Vector, maximum, minimum, reciprocal, rsqrt, where


class Damping(NamedTuple):
    """No wave is damped as if it were slower than `fix` times the fastest."""

    fix: Real
    expansions: bool  # nor slower than the two sides part, which rules out expansion shocks and vacuum


def flux_roe(
    left: Vector, right: Vector, normal: Vector, gamma: float, damping: Damping
) -> tuple[Vector, Real]:
    """Roe (1981), J. Comput. Phys. 43, 357."""
    n, area = direction_and_area(normal)
    (density_l, velocity_l, pressure_l), (density_r, velocity_r, pressure_r) = parts(left), parts(right)
    heat = gamma / (gamma - 1)
    enthalpy_l = heat * pressure_l + 0.5 * density_l * (velocity_l @ velocity_l)  # a volume
    enthalpy_r = heat * pressure_r + 0.5 * density_r * (velocity_r @ velocity_r)

    # The weights sqrt(density) / (sum of both) take one root and one reciprocal.
    product = density_l * density_r
    density = product * rsqrt(product)
    share = reciprocal(density_l + density_r + 2 * density)
    jump = velocity_r - velocity_l
    weight_r = (density_r + density) * share
    velocity = velocity_l + weight_r * jump
    per_density = rsqrt(product)
    enthalpy = share * (
        enthalpy_l * (1 + density_r * per_density) + enthalpy_r * (1 + density_l * per_density)
    )
    kinetic = 0.5 * (velocity @ velocity)
    sound_squared = (gamma - 1) * (enthalpy - kinetic)
    per_sound = rsqrt(sound_squared)
    sound = sound_squared * per_sound

    speed_l, parting = velocity_l @ n, jump @ n
    speed_r, speed = speed_l + parting, speed_l + weight_r * parting
    fastest = abs(speed) + sound
    floor = damping.fix * fastest
    floor = maximum(floor, parting) if damping.expansions else floor
    slow, middle, fast = (maximum(abs(wave), floor) for wave in (speed - sound, speed, speed + sound))

    # The strengths of the waves, each times its speed.
    compression, swell = (pressure_r - pressure_l) * per_sound * per_sound, density * parting * per_sound
    backward, forward = 0.5 * slow * (compression - swell), 0.5 * fast * (compression + swell)
    entropy, shear = middle * (density_r - density_l - compression), middle * density
    acoustic = backward + forward
    mass, push = acoustic + entropy, (forward - backward) * sound - shear * parting

    mass_l, mass_r = density_l * speed_l, density_r * speed_r
    momentum = (
        mass_l * velocity_l + mass_r * velocity_r + (pressure_l + pressure_r - push) * n - mass * velocity
    )
    energy = (
        speed_l * enthalpy_l + speed_r * enthalpy_r - acoustic * enthalpy - entropy * kinetic - push * speed
    )
    twice = state(mass_l + mass_r - mass, momentum - shear * jump, energy - shear * (velocity @ jump))
    return 0.5 * area * twice, area * fastest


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
