"""Finding the cell at which a run broke down."""

from typing import NamedTuple

import numpy as np

from femgpu.arrays import Array
from femgpu.physics.solid.cells import Deformation
from femgpu.physics.solid.elements import ELEMENTS
from femgpu.physics.solid.materials import swelling
from femgpu.solvers.part import Part

_MOST_SUSPECTS = 200


class Suspect(NamedTuple):
    volume: float  # over the undeformed one
    number: int  # as in the mesh file
    place: tuple[float, ...]  # the undeformed centre


def worst_cell(part: Part, place: Array, blame: Array) -> Suspect:
    """The most compressed of the cells whose corners bear most blame.

    place : (nodes, 2, dimension), as the cells see it
    blame : (nodes,), where NaN counts as infinite
    """
    mesh, offers = part.mesh, []
    blame = np.nan_to_num(part.with_halo(blame), nan=np.inf, posinf=np.inf)
    place = part.with_halo(place).astype(float)
    for kind, cells in mesh.cells.items():
        shares = blame[cells].min(axis=1)
        for row in np.flatnonzero(shares == shares.max(initial=0))[:_MOST_SUSPECTS]:
            with np.errstate(all="ignore"):
                volume = 1 + float(swelling(Deformation(ELEMENTS[kind], place[cells[row]]).h))
            centre = tuple(mesh.points[cells[row]].mean(axis=0).tolist())
            suspect = Suspect(volume, int(mesh.cell_ids[kind][row]), centre)
            offers.append(((-shares[row], np.nan_to_num(volume), suspect.number), suspect))
    found = part.least(*min(offers, default=(None, None)))
    assert found
    return found
