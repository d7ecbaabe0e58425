"""Walls.

blocked : at slip walls, projects onto the directions in which a node may not move; zero elsewhere
held : where there are no-slip walls, projects a change of the conserved state onto those that every wall
    permits; the identity elsewhere
"""

from typing import Any

import numpy as np

from femgpu.physics.flow.gas import parts, state
from femgpu.pointwise import Vector


def along_walls(row: Vector, blocked: Vector) -> Vector:
    """A state or residual without its normal velocity or momentum."""
    first, middle, last = parts(row)
    return state(first, middle - blocked @ middle, last)


def permitted(change: Vector, blocked: Any, held: Any) -> Vector:
    """A residual or a change of the conserved state, less what the walls take up."""
    if held is not None:
        return held @ change
    return change if blocked is None else along_walls(change, blocked)


def mirrored_gradient(gradient: Vector, blocked: Vector) -> Vector:
    """Primitive gradients, (variables, dimension), of a flow that is its own mirror image in the wall."""
    across = gradient @ blocked
    along = gradient - across
    return np.array([along[0], *(along[1:-1] + blocked @ (across[1:-1] - along[1:-1])), along[-1]])
