"""The highest frequency of the undeformed body, by Lanczos iterations over its own force loop."""

from math import ceil, frexp, ldexp, nan
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Finish
from femgpu.physics.solid.algebra import narrowed, squared
from femgpu.physics.solid.cells import Terms
from femgpu.pointwise import Real, Vector, reciprocal, rsqrt
from femgpu.solvers.part import Part
from femgpu.solvers.solid.body import Body

_ITERATIONS = 30
_STRAIN_BITS = 30  # a strain of 2^-30: every material is linear and elastic here
_KEPT_BITS = 7
_EXHAUSTED = 1e-3  # of the eigenvalue: the few modes of a tiny mesh have all been found


def _kept(force: Vector, stiffness: Real) -> Terms:
    return {"pull": force, "bound": stiffness}


def _quotient(pull: Vector, mode: Vector, per_node: Real, per_amplitude: Real) -> Terms:
    return {"alpha": -((pull * per_amplitude) @ mode) * per_node}


def _orthogonal(
    pull: Vector,
    weight: Real,
    mode: Vector,
    other: Vector,
    alpha: Real,
    norm: Real,
    per_node: Real,
    per_amplitude: Real,
) -> Terms:
    rest = (pull * per_amplitude) * -reciprocal(weight) - alpha * mode - np.sqrt(norm) * other
    return {"other": rest, "norm": squared(rest * np.sqrt(weight * per_node))}


def _next_mode(place: Vector, mode: Vector, other: Vector, norm: Real, per_amplitude: Real) -> Terms:
    unit = narrowed(other * rsqrt(norm))
    return {"mode": unit, "other": mode, "place": [place[0], unit / per_amplitude]}


def _scattered(numbers: Vector, dimension: int) -> Vector:
    """Noise that follows the file's node numbers, however the mesh is ordered or cut."""
    bits = numbers.astype(np.uint64)[:, None] * np.uint64(3) + np.arange(1, dimension + 1, dtype=np.uint64)
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return bits * 2.0**-64 - 0.5


class Spectrum:
    """`place` must be undeformed, and its displacement is spoilt. `bound` is each node's stiffness bound."""

    def __init__(self, part: Part, body: Body, place: Field) -> None:
        domain, shape = part.domain, (part.mesh.dimension,)
        self._part, self.bound = part, domain.zeros()
        self._data: dict[str, Any] = {"place": place, "pull": domain.zeros(shape), "bound": self.bound}
        self._forces = body.launches("trial_forces", place, _kept, self._data)
        domain.run(self._forces)

    def largest(self, weight: Field, heights: Array) -> float:
        """The largest eigenvalue with these nodal masses and no supports, which could only lower it.

        It is rounded up to a few bits, so that the order of the sums leaves no trace in the time step.
        It is NaN if the forces overflow. `heights` are the least of each node's cells.
        """
        domain, mesh = self._part.domain, self._part.mesh
        scalars = domain.scalars(alpha=0.0, norm=0.0)
        roots = np.sqrt(self._part.with_halo(weight.read()))
        start = _scattered(mesh.node_ids, mesh.dimension) / roots[:, None]
        # A mode moves a light node furthest, and on a graded mesh its cells are also the smallest.
        room = float(self._part.min((heights * roots)[: self._part.owned].min()))
        data = self._data | {
            "weight": weight,
            "mode": domain.field(start),
            "other": domain.zeros(start.shape[1:]),
        }
        data |= {**scalars, "per_node": 1 / self._part.node_count}
        data["per_amplitude"] = ldexp(1.0, _STRAIN_BITS - frexp(room)[1])
        turn = domain.map(Finish(_orthogonal, {"norm": "sum"}), data)
        iterate = (
            domain.map(_next_mode, data)
            + self._forces
            + domain.map(Finish(_quotient, {"alpha": "sum"}), data)
        )
        # With no force and this alpha, the first turn only measures the start.
        scalars.write(alpha=-1.0)
        domain.run(turn)
        data["mode"].write(0.0)
        program = domain.record(iterate + turn)
        alphas: list[float] = []
        betas: list[float] = []
        while len(alphas) < _ITERATIONS and (not betas or betas[-1] > _EXHAUSTED * max(alphas)):
            program(1)
            found = scalars.read()
            alphas.append(float(found["alpha"]))
            betas.append(float(found["norm"]) ** 0.5)
        if not np.isfinite([*alphas, *betas[:-1]]).all():
            return nan
        fraction, exponent = frexp(np.linalg.eigvalsh(np.diag(alphas) + np.diag(betas[:-1], -1))[-1])
        return ldexp(ceil(fraction * 2**_KEPT_BITS + 0.3), exponent - _KEPT_BITS)
