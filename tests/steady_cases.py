"""Steady flows: an airfoil, and Couette flow with its exact solution."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from flow_cases import started

from femgpu.mesh import generate, read_mesh

ROOT = Path(__file__).parents[1]
AIRFOIL = {"airfoil": {"type": "slip-wall"}, "farfield": {"type": "far-field"}}

GAS_CONSTANT, HEAT_CAPACITY, PRANDTL, PRESSURE, COLD, HOT = 287.058, 3.5 * 287.058, 0.72, 1e5, 300.0, 330.0
MACH, REYNOLDS = 0.8, 20.0
SPEED = MACH * np.sqrt(1.4 * GAS_CONSTANT * COLD)
VISCOSITY = PRESSURE / (GAS_CONSTANT * COLD) * SPEED / REYNOLDS


@cache
def shipped(name):
    return read_mesh(ROOT / "meshes" / f"{name}.msh")


def airfoil(mach=0.8, angle=1.25, run=(), precision="double", **flow):
    flow = {"mach": mach, "angle_of_attack": angle, **flow}
    return started(shipped("naca0012"), flow, AIRFOIL, {"steady": True, **dict(run)}, precision=precision)


def converged(solver):
    solver.advance(10**6)
    assert solver.status == "converged"
    return solver


def gap(shape, cell, length=2.0, squeeze=0.0, irregular=False):
    """Between plates at y = 0 and 1. `squeeze` draws the nodes towards the lower one."""
    mesh = generate(shape, size=[length, 1.0, length][: len(shape)], cell=cell, irregular=irregular)
    points = mesh.points.copy()
    points[:, 1] = points[:, 1] * (1 - squeeze + squeeze * points[:, 1])
    return replace(mesh, points=points)


def couette(mesh, run=None, adiabatic=False, speed=SPEED, reynolds=REYNOLDS, **options):
    """The upper plate slides. The gas starts at rest, and may pass through both ends."""
    still = [0.0] * mesh.dimension
    flow = {"mach": MACH, "reynolds": reynolds, "pressure": PRESSURE, "temperature": COLD, "limiter": "none"}
    ends = {"type": "outlet", "pressure": PRESSURE}
    boundary = {
        "ymin": {"type": "no-slip-wall", "temperature": COLD},
        "ymax": {
            "type": "no-slip-wall",
            "velocity": [speed, *still[1:]],
            "temperature": None if adiabatic else HOT,
        },
        **dict.fromkeys(("xmin", "xmax"), ends),
        **{name: {"type": "symmetry"} for name in ("zmin", "zmax") if mesh.dimension == 3},
    }
    run = run or {"steady": True, "tolerance": 1e-8}
    return started(mesh, flow | {"initial": {"velocity": still}}, boundary, run, **options)


def exact_couette(y, adiabatic=False):
    """Speed and temperature at these heights, the shear stress, and the lower plate's heat flux into the gas.

    With a constant Prandtl number, temperature is a parabola in speed whatever the viscosity, and the
    height is the integral of viscosity over speed, divided by the stress.
    """
    share, heating = np.linspace(0, 1, 20001), PRANDTL * SPEED**2 / (2 * HEAT_CAPACITY)
    rise = heating if adiabatic else HOT - COLD
    temperature = COLD + rise * share + heating * share * (1 - share)
    viscosity = VISCOSITY * (temperature / COLD) ** 1.5 * (COLD + 110.4) / (temperature + 110.4)
    height = np.append(0, np.cumsum((viscosity[1:] + viscosity[:-1]) / 2 * np.diff(share) * SPEED))
    stress = height[-1]
    heat_flux = -HEAT_CAPACITY / PRANDTL * stress * (rise + heating) / SPEED
    return (
        np.interp(y, height / stress, share * SPEED),
        np.interp(y, height / stress, temperature),
        stress,
        heat_flux,
    )
