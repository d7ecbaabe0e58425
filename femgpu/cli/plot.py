"""`femgpu plot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import femgpu


def plot(
    folder: Annotated[Path, Argument(help="A run's output folder.")],
    field: Annotated[str | None, Option(help="A field or a component, as in pressure or velocity.x.")] = None,
    plane: Annotated[str | None, Option("--slice", help="In 3-D, a plane to draw, as in y=0.3.")] = None,
    boundary: Annotated[
        str | None, Option(help="In 3-D, a boundary to draw; * is the whole outside.")
    ] = None,
    angles: Annotated[
        tuple[float, float] | None,
        Option(metavar="AZIMUTH ELEVATION", help="In 3-D, the camera, in degrees."),
    ] = None,
    window: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="LEFT RIGHT BOTTOM TOP", help="The part to show."),
    ] = None,
    limits: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The colors' range.")
    ] = None,
    animate: Annotated[bool, Option("--animate", help="Make a GIF of the time series.")] = False,
) -> None:
    """Draw a finished or running case."""
    view = {"slice": plane, "boundary": boundary, "angles": angles, "window": window, "limits": limits}
    for path in femgpu.plot(folder, field, animate=animate, **view):
        print(path)
