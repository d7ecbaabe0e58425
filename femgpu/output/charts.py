"""Choosing the curves that sum up a run."""

from collections.abc import Mapping, Sequence

import numpy as np

from femgpu.arrays import Array
from femgpu.case.names import suggest
from femgpu.errors import InputError
from femgpu.mesh.mesh import Mesh
from femgpu.output.pictures import Chart, Panel

Columns = Mapping[str, Array]
Curves = dict[str, tuple[Array, Array]]

_BOOKKEEPING = ("step", "time", "dt", "wall_seconds", "residual")
_MOST_PANELS = 4
_MOST_CURVES = 8
_MOST_DOTS = 5000
_COMPONENTS = ("x", "y", "z")
_STATIONS = (0.2, 0.5, 0.8)  # of the span


def _quantity_and_owner(column: str) -> tuple[str, str]:
    """Splits `wing.cl` into cl and wing, and `tip.displacement.z` into displacement and `tip z`."""
    owner, _, quantity = column.rpartition(".")
    if quantity in _COMPONENTS and owner:
        owner, _, vector = owner.rpartition(".")
        return vector, f"{owner} {quantity}".strip()
    if not owner and column.endswith(("_energy", "_work")):
        return "energy", column.rpartition("_")[0]
    return quantity, owner


def monitors(columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name not in _BOOKKEEPING]


def history_chart(history: Columns, *, steady: bool, names: Sequence[str] = ()) -> Chart | None:
    """The named columns; by default the residual or time step, then the first monitors that are not zero."""
    for name in names:
        if name not in history:
            raise InputError(f"the history has no column {name!r}. {suggest(name, history)}")
    axis = "step" if steady else "time"
    if not len(along := history[axis]):
        return None
    curves: dict[str, Curves] = {}
    for name in names or ["residual" if steady else "dt", *monitors(list(history))]:
        values = np.where(np.abs(history[name]) < 1e300, history[name], np.nan)
        if name == "dt" and not names and len(values) > 2 and values[-1] < values[-2]:
            values[-1] = np.nan  # a step cut short to land on the end would set the axis
        quantity, owner = _quantity_and_owner(name)
        if names or (np.nan_to_num(values).any() and len(curves.get(quantity, ())) < _MOST_CURVES):
            curves.setdefault(quantity, {})[owner] = along, values
    panels = [
        Panel(axis, quantity, each, logarithmic=quantity == "residual" and any(history[quantity] > 0))
        for quantity, each in curves.items()
    ]
    return Chart("History", panels if names else panels[:_MOST_PANELS]) if panels else None


def _sections(mesh: Mesh, walls: list[Array], surface: Columns) -> Curves:
    """x and Cp where planes of constant y cut the walls' edges."""
    order, cp = np.argsort(mesh.node_ids), np.full(len(mesh.points), np.nan)
    cp[order[np.searchsorted(mesh.node_ids, surface["node"], sorter=order)]] = surface["cp"]
    first = np.concatenate([each.ravel() for each in walls])
    second = np.concatenate([np.roll(each, 1, axis=1).ravel() for each in walls])
    (x, y, _), curves = mesh.points.T, {}
    for level in surface["y"].min() + np.ptp(surface["y"]) * np.array(_STATIONS):
        crossing = (y[first] <= level) & (level < y[second])
        a, b = first[crossing], second[crossing]
        share = (level - y[a]) / (y[b] - y[a])
        curves[f"y = {level:.3g}"] = x[a] + share * (x[b] - x[a]), cp[a] + share * (cp[b] - cp[a])
    return curves


def pressure_chart(surface: Columns, mesh: Mesh, walls: list[Array]) -> Chart | None:
    """Cp along x: on each wall in 2-D, and on three sections along y in 3-D.

    walls : arrays of (polygons, corners) nodes
    """
    if not len(surface.get("cp", ())) or not np.isfinite(surface["cp"]).any():
        return None
    curves = _sections(mesh, walls, surface) if "z" in surface else {}
    if not any(len(x) for x, _ in curves.values()):
        names = list(dict.fromkeys(surface["boundary"].tolist()))[:_MOST_CURVES]
        masks = {name: surface["boundary"] == name for name in names}
        curves = {name: (surface["x"][mask], surface["cp"][mask]) for name, mask in masks.items()}
    for name, (x, cp) in curves.items():
        stride = 1 + len(x) // _MOST_DOTS
        curves[name] = x[::stride], cp[::stride]
    return Chart(
        "Pressure coefficient on the walls", [Panel("x", "Cp", curves, upside_down=True, dotted=True)]
    )


def _largest(history: Columns, quantity: str, endings: Sequence[str]) -> str | None:
    """The column of a quantity that reaches the greatest size, if any is not zero."""
    names = [name for name in history if name.endswith(tuple(f".{quantity}.{each}" for each in endings))]
    sizes = {name: np.abs(np.nan_to_num(history[name])).max(initial=0) for name in names}
    return max(sizes, key=sizes.__getitem__) if any(sizes.values()) else None


def load_chart(history: Columns) -> Chart | None:
    """The largest displacement, against its own boundary's reaction or else the largest one that way."""
    if not (moved := _largest(history, "displacement", _COMPONENTS)):
        return None
    own = moved.removesuffix(f"displacement.{moved[-1]}") + f"reaction.{moved[-1]}"
    load = own if own in history and history[own].any() else _largest(history, "reaction", moved[-1])
    if load is None:
        return None
    return Chart("Load against displacement", [Panel(moved, load, {"": (history[moved], history[load])})])
