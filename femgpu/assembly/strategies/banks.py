"""An order of rows that avoids bank conflicts.

Shared memory serves 16-byte loads eight threads at a time, in one cycle only if their rows are equal or
differ modulo eight. Rows at random take 2.6 cycles, and the order of the work is ours to choose.
"""

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled

BANKS = 8
_LOOK_AHEAD = 48


@compiled
def order_rows(begin: int, end: int, bounds: Array, arity: int, corners: Array, rows: Array) -> None:
    """Reorder each range of rows, greedily, so that neighbouring threads' nodes lie in different banks."""
    held, depth = np.zeros((arity, BANKS), np.int32), np.zeros((arity, BANKS), np.int32)
    worst = np.zeros(arity, np.int32)
    for chunk in range(begin, end):
        for row in range(bounds[chunk, 0], bounds[chunk, 1]):
            if row % BANKS == 0 or row == bounds[chunk, 0]:
                for corner in range(arity):
                    worst[corner] = 1
                    for bank in range(BANKS):
                        held[corner, bank], depth[corner, bank] = -1, 0
            best, least = row, arity + 1
            for other in range(row, min(row + _LOOK_AHEAD, bounds[chunk, 1])):
                cost = 0
                for corner in range(arity):
                    node = corners[other, corner]
                    cost += (held[corner, node % BANKS] != node) & (
                        depth[corner, node % BANKS] >= worst[corner]
                    )
                if cost < least:
                    best, least = other, cost
                    if cost == 0:
                        break
            rows[row], rows[best] = rows[best], rows[row]
            for column in range(corners.shape[1]):
                corners[row, column], corners[best, column] = corners[best, column], corners[row, column]
            for corner in range(arity):
                node = corners[row, corner]
                depth[corner, node % BANKS] += held[corner, node % BANKS] != node
                held[corner, node % BANKS] = node
                worst[corner] = max(worst[corner], depth[corner, node % BANKS])
