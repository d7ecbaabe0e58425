"""Writing the pictures, the report and animations of an output folder."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from femgpu.errors import InputError
from femgpu.output import hdf5
from femgpu.output.files import replacing, write_bytes
from femgpu.output.folder import REPORT
from femgpu.output.painter import Painter
from femgpu.output.report import report_page
from femgpu.output.result import Result, moment, read_result
from femgpu.output.snapshots import frame_paths
from femgpu.output.views import Scene, View

MOST_FRAMES = 200
_MILLISECONDS_A_FRAME = 100


def write_pngs(folder: Path, pngs: Mapping[str, bytes]) -> list[Path]:
    paths = [folder / f"{name}.png" for name in pngs]
    for path, png in zip(paths, pngs.values(), strict=True):
        write_bytes(path, png)
    return paths


def write_report(folder: Path, summary: Mapping[str, Any], pngs: Mapping[str, bytes]) -> Path:
    write_bytes(folder / REPORT, report_page(summary, pngs))
    return folder / REPORT


def _animate(result: Result, view: View, path: Path) -> None:
    from PIL import Image

    from femgpu.output.figures import png

    frames = frame_paths(result.folder)
    if len(frames) < 2:
        raise InputError(
            f"{result.folder}: there is no time series to animate. "
            "Set output.fields_every or output.fields_interval, and run again."
        )
    chosen = np.linspace(0, len(frames) - 1, min(len(frames), MOST_FRAMES)).round().astype(int)
    frames = [frames[index] for index in chosen]
    name = view.field or result.main_field
    scene = Scene(result.case, result.mesh, view, name, lambda: (hdf5.decode(each)[0] for each in frames))
    pngs = (png(scene.picture(fields, moment(about))) for fields, about in map(hdf5.decode, frames))
    images = (
        Image.open(io.BytesIO(each)).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        for each in pngs
    )
    with replacing(path) as file:
        next(images).save(
            file, "GIF", save_all=True, append_images=images, duration=_MILLISECONDS_A_FRAME, loop=0
        )


def plot(
    folder: str | os.PathLike[str], field: str | None = None, *, animate: bool = False, **view: Any
) -> list[Path]:
    """Draw a finished or running case into its folder, and return the files written.

    With no choice made, this redraws the pictures and the report. With a field, or any of the keywords of
    `Result.plot`, it draws that alone, as field-NAME.png. `animate` makes a GIF of the time series instead.
    """
    result, chosen = read_result(folder), View(field, **view)
    if not os.access(result.folder, os.W_OK, effective_ids=True):
        raise InputError(f"{folder}: cannot write pictures there. Copy the folder to a place of your own.")
    stem = "field" if chosen == View() else f"field-{field or result.main_field}"
    if animate:
        _animate(result, chosen, result.folder / f"{stem}.gif")
        return [result.folder / f"{stem}.gif"]
    painter = Painter(apart=False)
    if chosen != View():
        return write_pngs(result.folder, painter.draw({stem: result.field_picture(chosen)}))
    pngs = painter.draw(result.pictures())
    return [*write_pngs(result.folder, pngs), write_report(result.folder, result.summary, pngs)]
