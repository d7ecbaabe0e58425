"""Draws strategies.png: what each assembly strategy does with the edges of one small mesh."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from femgpu.mesh import generate
from femgpu.topology import color_entities, unique_edges

mesh = generate((5, 4), size=(5, 4), irregular=True, seed=3)
points, edges = mesh.points, unique_edges(mesh)
middles = points[edges].mean(axis=1)
hub, other = (int(np.argmin(np.linalg.norm(points - place, axis=1))) for place in ((2, 2), (3, 2)))
FAINT = "0.82"


def lines(axes, chosen, color, width=2.2):
    axes.add_collection(LineCollection(points[edges[chosen]], colors=color, linewidths=width))


def arrows(axes, node, color):
    """From the middle of each of a node's edges to the node."""
    for middle in middles[(edges == node).any(axis=1)]:
        style = {"arrowstyle": "-|>", "color": color, "shrinkA": 0, "shrinkB": 4, "linewidth": 1.6}
        axes.annotate("", points[node], middle, arrowprops=style)
    axes.plot(*points[node], "o", color=color, markersize=8, zorder=4)


def color(axes):
    colors = color_entities(edges, len(points))
    for number in range(3):
        lines(axes, colors == number, f"C{number}", 3)
    return "color", "Edges of one color share no node.\nEach color is a launch (three shown)."


def atomic(axes):
    lines(axes, slice(None), "C0", 1.2)
    arrows(axes, hub, "C3")
    return "atomic", "All edges run at once, and take\nturns at a node in any order."


def gather(axes):
    for node, shade in ((hub, "C0"), (other, "C1")):
        lines(axes, (edges == node).any(axis=1), shade, 1.2)
        arrows(axes, node, shade)
    return "gather", "Each node computes all its edges,\nso every edge is computed twice."


def stored(axes):
    axes.plot(*middles.T, "s", color="C2", markersize=4.5)
    arrows(axes, hub, "C0")
    return "gather-stored", "One kernel stores each edge's result;\nin a second, each node sums its own."


def tile(axes):
    left = (points[:, 0] < 2.5)[edges].sum(axis=1)
    for start, inside, shade in ((-0.2, left == 2, "C0"), (2.55, left == 0, "C1")):
        axes.add_patch(Rectangle((start, -0.2), 2.65, 4.4, color=shade, alpha=0.13, linewidth=0))
        lines(axes, inside, shade, 1.2)
    lines(axes, left == 1, "C3")
    return "tile", "A block stores and sums one patch.\nCut edges (red) are computed by both."


figure = Figure((10.5, 7), layout="constrained")
grid = figure.add_gridspec(2, 6)
places = [grid[0, 1:3], grid[0, 3:5], grid[1, 0:2], grid[1, 2:4], grid[1, 4:6]]
for place, draw in zip(places, (color, atomic, gather, stored, tile), strict=True):
    axes = figure.add_subplot(place, aspect="equal", xlim=(-0.3, 5.3), ylim=(-1.3, 4.3))
    lines(axes, slice(None), FAINT, 1)
    axes.plot(*points.T, "o", color="0.35", markersize=3, zorder=3)
    name, caption = draw(axes)
    axes.set_title(name, family="monospace", weight="bold")
    axes.text(2.5, -0.45, caption, ha="center", va="top")
    axes.set_axis_off()
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
