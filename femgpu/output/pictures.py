"""What a picture shows, as plain data that is small whatever the size of the run."""

from dataclasses import dataclass

from femgpu.arrays import Array


@dataclass(frozen=True)
class FieldPicture:
    title: str
    label: str  # of the color bar
    limits: tuple[float, float]
    values: Array  # (rows, columns), from the bottom up; NaN outside the mesh
    light: Array | None  # (rows, columns) in [0, 1], for a surface in space
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    axes: Array  # (3, 2): the directions of x, y and z on the page


@dataclass(frozen=True)
class Panel:
    x_label: str
    y_label: str
    curves: dict[str, tuple[Array, Array]]
    logarithmic: bool = False
    upside_down: bool = False
    dotted: bool = False
    marked: bool = False  # lines, with a dot at each point


@dataclass(frozen=True)
class Chart:
    title: str
    panels: list[Panel]


Picture = FieldPicture | Chart
