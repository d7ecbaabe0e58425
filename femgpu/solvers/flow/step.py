"""The device's part of an implicit step: the matrix, its sweeps, and the accelerated move."""

from dataclasses import astuple
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Finish, Launch
from femgpu.assembly.stacks import Stack
from femgpu.assembly.sweeps import Sweeps
from femgpu.kernel.values import SINGLE
from femgpu.physics.flow.correction import Correction, coupling, note_halfway, relax
from femgpu.physics.flow.jacobians import Linearised
from femgpu.solvers.flow.anderson import DEPTH
from femgpu.solvers.flow.residual import Residual

_SUMS = ("dots", "square", "drift", "mass")


def step_scalars() -> dict[str, Any]:
    """What `Correction` sums over the nodes."""
    return dict.fromkeys((*_SUMS, "asked"), 0) | {"dots": np.zeros(DEPTH), "means": np.zeros(3)}


def _linear_system(residual: Residual, data: dict[str, Any]) -> tuple[list[Launch], list[Launch]]:
    """The launches that make the matrix, and those of a sweep."""
    domain, block = residual.domain, (residual.scheme.variables,) * 2
    linearised, sweeps = Linearised(*astuple(residual.scheme)), Sweeps(domain, residual.edges.nodes)
    data = data | {
        "normal": sweeps.links.field(np.concatenate([residual.normals, -residual.normals])),
        "block": sweeps.link_zeros(block, SINGLE),
        "inverse": sweeps.node_zeros(block, SINGLE),
    }
    matrix = []
    if residual.openings:
        data["opening"] = domain.zeros(block, residual.outer)
        matrix = domain.assemble(*residual.open_loops(linearised, data))
    matrix += sweeps.sweep(linearised.couplings, linearised.inverse_diagonal, data)
    return matrix, sweeps.sweep(coupling, relax, data, SINGLE)


class Step:
    """Changes the state `w`. `survey` gives its residual, and `data` holds what that reads and writes."""

    def __init__(self, residual: Residual, w: Field, survey: list[Launch], data: dict[str, Any]) -> None:
        domain, width, zeros = residual.domain, residual.scheme.variables, np.zeros(DEPTH)
        self._orders = domain.scalars(
            per_cfl=0, go=0, refill=0, slot=0, used=0, of_corrections=zeros, of_moves=zeros
        )
        slot, used = self._orders["slot"], self._orders["used"]
        corrections, moves = (Stack(domain.nodes, DEPTH, width, slot, count) for count in (used, slot))
        self.history = {"corrections": corrections, "moves": moves}
        data = {
            **residual.data,
            **data,
            **self._orders,
            **{name: domain.zeros((width,), dtype=SINGLE) for name in ("right_side", "solution", "halfway")},
            "w": w,
            "before": domain.zeros(w.shape),
            "scale": domain.zeros(),
            "corrections": corrections.vectors(),
            "corrected": corrections.combination(self._orders["of_corrections"]),
            "moved": moves.combination(self._orders["of_moves"]),
        }
        correction, (matrix, sweep) = Correction(residual.scheme), _linear_system(residual, data)
        compare = Finish(correction.compare, dict.fromkeys(_SUMS, "sum"))
        move = Finish(correction.move, {"asked": "max", "means": "sum"})
        programs = (
            domain.map(correction.begin, data) + matrix,
            sweep,
            domain.map(note_halfway, data),
            domain.map(compare, data),
            domain.map(move, data) + survey,
        )
        domain.backend.compile_ahead([launch for program in programs for launch in program])
        self._begin, self._sweep, self._note_halfway, self._compare, self._move = map(domain.record, programs)

    def correct(self, cfl: float, sweeps: int, slot: int) -> None:
        """Find the correction, and put it at this place in the history."""
        self._orders.write(per_cfl=1 / cfl, slot=slot, used=slot + 1)
        self._begin(1)
        self._sweep(sweeps // 2)
        self._note_halfway(1)
        self._sweep(sweeps // 2)
        self._compare(1)

    def move(self, of_corrections: Array, of_moves: Array, refill: float) -> None:
        self._orders.write(go=1, refill=refill, of_corrections=of_corrections, of_moves=of_moves)
        self._move(1)

    def undo(self) -> None:
        self._orders.write(go=0)
        self._move(1)
