"""The solver's own units, in which cells, moduli and densities are near one.

Single precision then neither overflows nor underflows, whatever the case's units. They are powers of four,
so converting loses no bit.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from femgpu.arrays import Array
from femgpu.case import SolidCase
from femgpu.mesh import Mesh


def _power_of_four(value: float) -> float:
    return 4.0 ** round(log(value, 4))


@dataclass(frozen=True)
class Units:
    centre: Array  # the origin of positions
    length: float
    stress: float
    density: float

    @classmethod
    def of(cls, case: SolidCase, mesh: Mesh) -> "Units":
        low, high = (np.array([bound(column) for column in mesh.points.T]) for bound in (np.min, np.max))
        spacing = np.exp((np.log(high - low).sum() - log(len(mesh.points))) / mesh.dimension)
        stiffest = max(case.material, key=lambda material: sum(material.moduli))
        return cls((low + high) / 2, *map(_power_of_four, (spacing, sum(stiffest.moduli), stiffest.density)))

    @property
    def speed(self) -> float:
        return (self.stress / self.density) ** 0.5

    @property
    def time(self) -> float:
        return self.length / self.speed

    @property
    def force(self) -> float:
        """In plane strain, for a unit of thickness."""
        return self.stress * self.length ** (len(self.centre) - 1)

    @property
    def energy(self) -> float:
        return self.force * self.length
