"""Cases that exercise each physics on any mesh, and boxes of any size to run them on."""

from typing import Any

import numpy as np

from femgpu.case import Case, check_case, load_case
from femgpu.mesh import Mesh, generate

PHYSICS = ("flow-1", "flow-2", "heat-edge", "heat-element", "solid")
_WAVES = 3  # across the mesh


def box(nodes: int, cell: str) -> Mesh:
    """An irregular mesh of about this many nodes."""
    dimension = 2 if cell in ("triangle", "quad") else 3
    return generate([max(round(nodes ** (1 / dimension)) - 1, 1)] * dimension, cell=cell, irregular=True)


def _tables(physics: str, waves: list[str]) -> dict[str, Any]:
    family, _, variant = physics.partition("-")
    if family == "flow":
        initial = {
            "density": f"1.2 + 0.2 * {waves[0]}",
            "pressure": f"1e5 + 1e4 * {waves[1]}",
            "velocity": [f"100 + 50 * {wave}" for wave in waves],
        }
        return {
            "flow": {"mach": 0.5, "order": int(variant), "initial": initial},
            "boundary": {"*": {"type": "far-field"}},
            "run": {"steps": 2, "integrator": "euler"},
        }
    if family == "heat":
        heat = {"formulation": variant, "initial": f"100 * {waves[0]} * {waves[1]}"}
        return {"heat": heat, "material": [{"density": 1, "conductivity": 1, "specific_heat": 1}]}
    return {
        "solid": {"initial_velocity": [f"0.2 * {wave}" for wave in waves]},
        "material": [{"model": "neo-hookean", "density": 1, "young": 1, "poisson": 0.3}],
    }


def sample_case(physics: str, mesh: Mesh) -> Case:
    """Smooth waves, so that every entity contributes something different."""
    numbers = 2 * np.pi * _WAVES / np.ptp(mesh.points, axis=0)
    waves = [f"sin({number:.17g} * {axis} + 1)" for number, axis in zip(numbers, "xyz", strict=False)]
    return check_case(load_case({"run": {"steps": 2}} | _tables(physics, waves)), mesh)
