"""An equation of your own: a blob of dye that the wind carries across a square."""

import numpy as np

import femgpu
from femgpu.mesh import generate
from femgpu.pointwise import where


def upwind(dye, normal, wind):
    """What flows into each end of one edge."""
    speed = normal @ wind
    flux = speed * where(speed > 0, dye[0], dye[1])
    return -flux, flux


def advance(dye, total, volume, dt):
    """One node's value after a step."""
    return dye + dt * total / volume


mesh = generate((200, 200), irregular=True)
start = np.exp(-200 * ((mesh.points - 0.3) ** 2).sum(axis=1))
data = {"dye": start, "wind": (1.0, 0.5), "dt": 0.0005}
step = femgpu.Assembler(upwind, mesh, "edges", data, finish=advance, reversible=True)

if __name__ == "__main__":
    dye = start
    for _ in range(800):
        dye = step(dye=dye)
    print("The blob has moved from (0.30, 0.30) to ({:.2f}, {:.2f}).".format(*dye @ mesh.points / dye.sum()))
