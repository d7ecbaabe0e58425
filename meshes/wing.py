"""Make wing.vtu: half of a swept, tapered wing with a NACA 0010 section and a round tip.

A grid around the upper half of the section is carried from the root to the tip, turned about the tip's
chord, and carried back underneath. Its cells are long along the span, where the flow changes slowly.
"""

import warnings
from pathlib import Path

import numpy as np

from femgpu.mesh import make_mesh, write_mesh

ALONG_CHORD, OUTWARDS, ALONG_SPAN, AROUND_TIP = 44, 22, 10, 6  # cells
GROWTH = 7.4  # of the layers from the wall to the far field, before the map
THICKNESS, SPAN, TIP_CHORD, SWEEP, FAR = 0.1, 1.2, 0.5, np.radians(30), 12.0


def half_section():
    """x + iz, (chord, outwards): circles about a near-circle, which Joukowski's map makes the section."""
    x = (1 - np.cos(np.linspace(0, np.pi, ALONG_CHORD + 1))) / 2
    z = 5 * THICKNESS * (0.2969 * x**0.5 - 0.126 * x - 0.3516 * x**2 + 0.2843 * x**3 - 0.1036 * x**4)
    z[-1] = 0
    nose = 0.55 * THICKNESS**2  # half the radius of the leading edge
    middle, half = (1 + nose) / 2, (1 - nose) / 2
    wall = (x + 1j * z - middle) / half
    steps = np.cumsum([0, *np.geomspace(1, GROWTH, OUTWARDS)])
    circles = np.outer(wall + np.sqrt(wall - 1) * np.sqrt(wall + 1), (2 * FAR / half) ** (steps / steps[-1]))
    grid = middle + half * (circles + 1 / circles) / 2
    grid.imag[[0, -1]] = 0
    return grid


def grid_points():
    """(station, chord, outwards, 3)."""
    rising = np.sin(np.linspace(0, 0.42 * np.pi, ALONG_SPAN + 1))
    share = np.r_[rising, [rising[-1]] * (AROUND_TIP - 1), rising[::-1]][:, None, None] / rising[-1]
    turn = np.pi * np.clip((np.arange(len(share)) - ALONG_SPAN) / AROUND_TIP, 0, 1)[:, None, None]
    section = half_section()
    near = 1 / (1 + abs(section - section[:, :1]))  # the taper fades away from the wing
    placed = section * (1 - (1 - TIP_CHORD) * share * near) + share * SPAN * np.tan(SWEEP)
    y, z = share * SPAN + placed.imag * np.sin(turn), placed.imag * np.cos(turn)
    return np.stack([placed.real, y, z], axis=-1)


def quads(sheet):
    """The corners of each cell between the first two axes."""
    return np.stack([sheet[:-1, :-1], sheet[1:, :-1], sheet[1:, 1:], sheet[:-1, 1:]], axis=-1)


def make():
    grid = grid_points()
    # Ahead of the wing and behind it, the upper and the lower grid share their nodes.
    points, nodes = np.unique(grid.reshape(-1, 3).round(7) + 0.0, axis=0, return_inverse=True)
    order = np.argsort(np.unique(nodes, return_index=True)[1])  # the grid's own, which compresses well
    nodes = np.argsort(order)[nodes].reshape(grid.shape[:-1])
    layers = quads(nodes)
    sides = {
        "wing": layers[:, :, 0],
        "symmetry": np.stack([quads(nodes[0]), quads(nodes[-1])]),
        "farfield": layers[:, :, -1],
    }
    cells = np.concatenate([layers[:, :, :-1], layers[:, :, 1:]], axis=-1).reshape(-1, 8)
    with warnings.catch_warnings(action="ignore"):  # hexahedra on the tip's axis are meant to become wedges
        return make_mesh(
            points[order],
            {"hexahedron": cells},
            boundaries={name: {"quad": faces.reshape(-1, 4)} for name, faces in sides.items()},
        )


if __name__ == "__main__":
    write_mesh(make(), Path(__file__).with_name("wing.vtu"))
