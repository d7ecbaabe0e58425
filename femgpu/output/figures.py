"""Pictures as Matplotlib figures.

Layouts are fixed and labels are plain text: automatic layout and TeX each cost more than the drawing.
"""

import io
import warnings

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from femgpu.output.pictures import Chart, FieldPicture, Panel, Picture

_DPI = 100
_COLORS = "viridis"
_STYLE = {"text.parse_math": False, "axes.formatter.limits": (-3, 5), "font.size": 10}
_MOST_IN_A_LEGEND = 8


class Drawing(Figure):
    """A figure that needs no window, and that a notebook shows without pyplot."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__(figsize=(width / _DPI, height / _DPI), dpi=_DPI)
        FigureCanvasAgg(self)

    def place(self, left: float, bottom: float, width: float, height: float) -> Axes:
        """New axes, placed in pixels."""
        across, up = self.bbox.size
        axes = self.add_axes((left / across, bottom / up, width / across, height / up))
        axes.locator_params(axis="x", nbins=max(1, min(6, int(width) // 80)))
        axes.locator_params(axis="y", nbins=max(1, min(6, int(height) // 45)))
        return axes

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing"
            )  # a letter that the font lacks shows as a box
            FigureCanvasAgg(self).print_png(stream, pil_kwargs={"compress_level": 2})
        return stream.getvalue()


def _compass(axes: Axes, directions: np.ndarray) -> None:
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
    axes.set_axis_off()
    for name, (across, up) in zip("xyz", directions, strict=True):
        axes.plot([0, across], [0, up], color="0.3", linewidth=1)
        axes.text(1.3 * across, 1.3 * up, name, color="0.3", ha="center", va="center")


def _field(picture: FieldPicture) -> Drawing:
    rows, columns = picture.values.shape
    tall, wide = max(rows, 200), max(columns, 520)
    figure = Drawing(wide + 230, tall + 110)
    scale = ScalarMappable(Normalize(*picture.limits), colormaps[_COLORS])
    figure.colorbar(scale, cax=figure.place(wide + 110, 60, 18, tall), label=picture.label)
    colors = scale.to_rgba(picture.values, bytes=True)
    axes = figure.place(85 + (wide - columns) // 2, 60 + (tall - rows) // 2, columns, rows)
    if picture.light is None:
        across, up = np.argmax(picture.axes, axis=0)
        axes.set(xlabel="xyz"[across], ylabel="xyz"[up])
    else:
        colors[..., :3] = colors[..., :3] * picture.light[..., None]
        axes.set_axis_off()
        _compass(figure.place(10, 10, 80, 80), picture.axes)
    axes.imshow(colors, origin="lower", extent=picture.extent, aspect="auto", interpolation="nearest")
    figure.text(0.5, 1 - 30 / (tall + 110), picture.title, ha="center", fontsize=12)
    return figure


def _panel(axes: Axes, panel: Panel) -> None:
    lines = []
    for x, y in panel.curves.values():
        style = "." if panel.dotted else "o-" if panel.marked or len(x) == 1 else "-"
        lines += axes.plot(x, y, style, linewidth=1.3, markersize=4)
    if panel.logarithmic:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}"))
        axes.yaxis.set_minor_locator(NullLocator())
        low, high = np.log10(axes.get_ylim())
        axes.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
    if panel.upside_down:
        axes.invert_yaxis()
    if any(panel.curves):
        axes.legend(lines[:_MOST_IN_A_LEGEND], list(panel.curves)[:_MOST_IN_A_LEGEND], fontsize=9)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.grid(color="0.9")


def _chart(chart: Chart) -> Drawing:
    across = min(len(chart.panels), 2)
    down = -(-len(chart.panels) // across)
    width, height = (550, 330) if across > 1 else (800, 500)
    figure = Drawing(across * width, down * height + 40)
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, across)
        _panel(
            figure.place(column * width + 90, (down - 1 - row) * height + 55, width - 115, height - 75), panel
        )
    figure.text(0.5, 1 - 28 / (down * height + 40), chart.title, ha="center", fontsize=12)
    return figure


def figure(picture: Picture) -> Drawing:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        return _field(picture) if isinstance(picture, FieldPicture) else _chart(picture)


def png(picture: Picture) -> bytes:
    return figure(picture)._repr_png_()
