"""Choosing what part of a mesh to show, and from where."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from femgpu.arrays import Array
from femgpu.case import Case, FlowCase, boundary_faces
from femgpu.case.names import suggest
from femgpu.errors import InputError
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.output.pictures import FieldPicture
from femgpu.output.raster import rasterise
from femgpu.output.sheets import Sheet, polygon_sheet, slice_sheet

# Gives the fields of each moment in turn, as often as it is called.
Moments = Callable[[], Iterable[Mapping[str, Array]]]

_MOST_PIXELS = np.array([880, 560])
_FEWEST_PIXELS = 40  # a very slender mesh is stretched to this
_PLANE = re.compile(r"([xyz])(?:=([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))?")
_FROM_THE_FRONT = (-55.0, 28.0)
_FROM_UPSTREAM = (150.0, 40.0)  # and from +y, where a half model is closed
_VISIBLE_SHARE = 0.02  # of the body's size: a smaller displacement is magnified
_ROOM_AROUND_A_BODY = np.array([0.8, 0.75])  # across and up, in body sizes
_WAKE = 3.5  # times that room, behind a body in viscous flow


@dataclass(frozen=True)
class View:
    """What to draw. By default, the part of the mesh that suits the case."""

    field: str | None = None  # a name, or a component such as "velocity.x"
    slice: str | None = None  # a plane, such as "y=0.3", or "y" for the middle
    boundary: str | None = None  # a group of faces, or "*" for the whole outside
    angles: tuple[float, float] | None = None  # the camera's azimuth and elevation, in degrees
    window: tuple[float, float, float, float] | None = None  # left, right, bottom, top
    limits: tuple[float, float] | None = None  # of the colors

    def __post_init__(self) -> None:
        bounds = np.reshape([*(self.window or ()), *(self.limits or ())], (-1, 2))
        if not (
            np.isfinite([*bounds.flat, *(self.angles or ())]).all() and (bounds[:, 0] < bounds[:, 1]).all()
        ):
            raise InputError("a window, limits and angles must be finite, each lower bound before its upper.")


def scalar_field(fields: Mapping[str, Array], name: str) -> tuple[str, Array]:
    """A label and nodal values: a scalar, the magnitude of a vector, or one component."""
    if name in fields:
        values = fields[name]
        return (name, values) if values.ndim == 1 else (f"{name} magnitude", np.linalg.norm(values, axis=1))
    components = {
        f"{field}.{suffix}": column
        for field, values in fields.items()
        if values.ndim == 2
        for suffix, column in zip("xyz" if values.shape[1] <= 3 else "012345678", values.T, strict=False)
    }
    if name not in components:
        raise InputError(f"there is no field {name!r}. {suggest(name, [*fields, *components])}")
    return name, components[name]


def _polygons(mesh: Mesh, groups: list[ByType]) -> list[Array]:
    return [mesh.faces[kind][rows] for group in groups for kind, rows in group.items() if len(rows)]


def flow_walls(case: Case, mesh: Mesh) -> list[Array]:
    if not isinstance(case, FlowCase):
        return []
    groups = boundary_faces(case, mesh)
    return _polygons(
        mesh, [groups[name] for name, each in case.boundary.items() if each.type.endswith("wall")]
    )


def immersed_walls(case: Case, mesh: Mesh) -> list[Array]:
    """The walls of a flow that has a far field. They are what there is to see, and may be tiny beside it."""
    immersed = isinstance(case, FlowCase) and any(each.type == "far-field" for each in case.boundary.values())
    return flow_walls(case, mesh) if immersed else []


def _plane(mesh: Mesh, text: str) -> tuple[int, float]:
    if not (match := _PLANE.fullmatch(text.lower().replace(" ", ""))):
        raise InputError(f"cannot slice at {text!r}. Give an axis and a position, as in y=0.3.")
    axis = "xyz".index(match[1])
    low, high = mesh.points[:, axis].min(), mesh.points[:, axis].max()
    level = float(match[2] or (low + high) / 2)
    if not low <= level <= high:
        raise InputError(
            f"the slice {text!r} misses the mesh, whose {match[1]} runs from {low:g} to {high:g}."
        )
    return axis, level


def _camera(azimuth: float, elevation: float) -> Array:
    """Columns: right, up, and towards the viewer."""
    turn, tilt = math.radians(azimuth), math.radians(elevation)
    towards = np.array([math.cos(turn) * math.cos(tilt), math.sin(turn) * math.cos(tilt), math.sin(tilt)])
    right = np.array([-math.sin(turn), math.cos(turn), 0.0])
    return np.column_stack([right, np.cross(towards, right), towards])


def _surface(mesh: Mesh, boundary: str | None, walls: list[Array]) -> list[Array]:
    if boundary is None and walls:
        return walls
    if boundary in (None, "*"):
        return [faces[mesh.exterior[kind]] for kind, faces in mesh.faces.items()]
    if not (polygons := _polygons(mesh, [mesh.boundaries.get(str(boundary), {})])):
        raise InputError(f"there is no boundary {boundary!r}. {suggest(str(boundary), mesh.boundaries)}")
    return polygons


def _box(points: Array) -> Array:
    """The least and the greatest of the first two columns, as rows."""
    return np.array([[bound(points[:, axis]) for axis in (0, 1)] for bound in (np.min, np.max)])


def _color_limits(low: float, high: float) -> tuple[float, float]:
    """A field that is uniform but for rounding gets one color, rather than a map of its noise."""
    if low > high:
        return 0.0, 1.0
    if high - low > 1e-9 * max(abs(low), abs(high)):
        return low, high
    margin = 0.01 * abs(low) or 1.0
    return low - margin, high + margin


def _magnification(reach: float, size: float) -> float:
    """A round factor that makes a displacement of `reach` visible on a body of `size`."""
    if not 1e-12 * size < reach < _VISIBLE_SHARE * size:
        return 1.0
    wanted = 0.1 * size / reach
    decade = 10.0 ** math.floor(math.log10(wanted))
    return max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= wanted)


def _lighting(points: Array, triangles: Array, shown: Array) -> Array:
    """Each pixel's brightness, lit from just above the camera."""
    a, b, c = (points[corner] for corner in triangles.T)
    normals = np.cross(b - a, c - a)
    lengths = np.maximum(np.linalg.norm(normals, axis=1), np.finfo(float).tiny)
    return (
        (0.55 + 0.45 * np.abs(normals @ [-0.15, 0.35, 0.92]) / lengths).clip(0, 1).astype(np.float32)[shown]
    )


class Scene:
    """One field on a sheet of the mesh. The frame, colors and magnification suit all the given moments."""

    def __init__(self, case: Case, mesh: Mesh, view: View, field: str, moments: Moments) -> None:
        self._field, self._walls = field, immersed_walls(case, mesh)
        self._note, self._in_space = "", False
        self._wake = _WAKE if isinstance(case, FlowCase) and case.flow.reynolds else 1.0
        self._sheet, self._camera = self._choose(mesh, view, isinstance(case, FlowCase))
        self._to_page = self._camera[: mesh.dimension]
        self._rest = self._sheet.sample(mesh.points) @ self._to_page
        low, high, reach = np.inf, -np.inf, 0.0
        for fields in moments():
            values = self._sheet.sample(scalar_field(fields, field)[1])
            finite = values[np.isfinite(values)]
            low, high = finite.min(initial=low), finite.max(initial=high)
            reach = max(reach, np.abs(self._displacement(fields)).max())
        self._limits = view.limits or _color_limits(float(low), float(high))
        self._scale = _magnification(reach, np.ptp(_box(self._rest), axis=0).max())
        if self._scale > 1:
            self._note += f", displacement magnified {self._scale:g} times"
        boxes = [_box(self._places(fields)) for fields in moments()] if reach else [_box(self._rest)]
        self._frame = (
            np.reshape(view.window, (2, 2)).T if view.window else self._fit(mesh, _box(np.vstack(boxes)))
        )

    def _choose(self, mesh: Mesh, view: View, is_flow: bool) -> tuple[Sheet, Array]:
        if mesh.dimension == 2:
            if view.slice or view.boundary or view.angles:
                raise InputError("slices, boundaries and camera angles are for 3-D meshes, and this is 2-D.")
            return polygon_sheet(mesh.cells.values(), len(mesh.points)), np.eye(3)
        if view.slice and (view.boundary or view.angles):
            raise InputError("a slice is seen face on; give it without a boundary or camera angles.")
        if view.slice or (is_flow and not (self._walls or view.boundary or view.angles)):
            thinnest = "yzx"[int(np.argmin([np.ptp(mesh.points[:, axis]) for axis in (1, 2, 0)]))]
            axis, level = _plane(mesh, view.slice or thinnest)
            if len((sheet := slice_sheet(mesh, axis, level)).triangles):
                self._note = f", on {'xyz'[axis]} = {level:.4g}"
                return sheet, np.eye(3)[:, [*(each for each in range(3) if each != axis), axis]]
            if view.slice:
                raise InputError(f"the slice {view.slice!r} passes between the parts of the mesh. Move it.")
        self._in_space = True
        sheet = polygon_sheet(_surface(mesh, view.boundary, self._walls), len(mesh.points))
        return sheet, _camera(*(view.angles or (_FROM_UPSTREAM if self._walls else _FROM_THE_FRONT)))

    def _displacement(self, fields: Mapping[str, Array]) -> Array:
        if "displacement" not in fields:
            return np.zeros(3)
        return np.nan_to_num(self._sheet.sample(fields["displacement"])) @ self._to_page

    def _places(self, fields: Mapping[str, Array]) -> Array:
        return self._rest + self._scale * self._displacement(fields)

    def _fit(self, mesh: Mesh, whole: Array) -> Array:
        """The frame's lower and upper corner, as rows: close around a small body in a flow, else all."""
        if self._in_space or not self._walls:
            return whole
        body = _box(mesh.points[np.concatenate([each.ravel() for each in self._walls])] @ self._to_page)
        room = _ROOM_AROUND_A_BODY * np.ptp(body, axis=0).max()
        near = np.clip([body[0] - room, body[1] + room * [self._wake, 1]], *whole)
        sides = np.ptp(near, axis=0)
        return near if sides.all() and 2 * sides.max() < np.ptp(whole, axis=0).max() else whole

    def picture(self, fields: Mapping[str, Array], moment: str) -> FieldPicture:
        label, nodal = scalar_field(fields, self._field)
        places = self._places(fields)
        corner, sides = self._frame[0], self._frame[1] - self._frame[0]
        sides = np.maximum(sides, 1e-9 * sides.max())
        pixels = np.maximum(sides * (_MOST_PIXELS / sides).min(), _FEWEST_PIXELS).round()
        on_page = (places[:, :2] - corner) * (pixels / sides) - 0.5
        vertices = np.column_stack([on_page, places[:, 2], self._sheet.sample(nodal)])
        values, shown = rasterise(vertices, self._sheet.triangles, (int(pixels[1]), int(pixels[0])))
        return FieldPicture(
            title=f"{label} at {moment}{self._note}",
            label=label,
            limits=self._limits,
            values=values.astype(np.float32),
            light=_lighting(places, self._sheet.triangles, shown) if self._in_space else None,
            extent=(corner[0], corner[0] + sides[0], corner[1], corner[1] + sides[1]),
            axes=self._camera[:, :2],
        )
