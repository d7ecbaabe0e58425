"""A commented case, ready to run, that names a mesh's own groups."""

import json
import re
from collections.abc import Iterator

import numpy as np

from femgpu.case.groups import EVERY_OTHER
from femgpu.case.load import CASES
from femgpu.case.names import suggest
from femgpu.errors import InputError
from femgpu.mesh.mesh import Mesh

_FLOW = """[flow]
mach = 0.5                # of the free stream
angle_of_attack = 0.0     # degrees
pressure = 101325.0
temperature = 288.15
# reynolds = 1000.0       # for viscous flow, per reference length

[flow.reference]          # for the force coefficients
length = 1.0
area = 1.0

# The types below are guessed from the names: check each one. They are slip-wall, no-slip-wall, symmetry,
# far-field, inlet (total_pressure, total_temperature, direction) and outlet (pressure)."""
_SOLID = """[solid]
gravity = {gravity}
# initial_velocity = {zero}

[[material]]              # steel in SI units, in every cell that no other material takes
model = "linear-elastic"  # or saint-venant-kirchhoff, neo-hookean, j2 (yield_stress, hardening)
density = 7850.0
young = 2.1e11
poisson = 0.3
{regions}
# A boundary is free unless its table sets displacement, traction = {zero} or pressure.
# curve = [[0.0, 0.0], [1.0, 1.0]] scales it by a factor that follows time."""
_HEAT = """[heat]
initial = 293.15          # a number, or an expression in x, y and z
source = 1000.0           # power a unit volume

[[material]]              # aluminium in SI units, in every cell that no other material takes
density = 2700.0
conductivity = 167.0
specific_heat = 896.0
{regions}
# A boundary is insulated unless its table sets temperature, heat_flux (into the body) or
# convection = {{ coefficient = 25.0, ambient = 293.15 }}."""
_ENDING = """[run]
steady = true             # or end_time = 1.0, or steps = 1000

[probes]
# middle = {middle}

[output]
# fields_every = 100      # steps between the frames of a time series
"""
_FLOW_GUESSES = {
    "wall": 'type = "slip-wall"',
    "sym": 'type = "symmetry"',
    "far|free|inf|outer|inlet|^in$|left|x.?min": 'type = "far-field"',
    "outlet|outflow|^out$|exit|right|x.?max": 'type = "outlet"\npressure = 101325.0',
    "": 'type = "slip-wall"',
}
_HELD = re.compile("fix|clamp|support|encastre|base|root|bottom|left", re.IGNORECASE)


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too; TOML also forbids a bare DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _table(name: str, remark: str, body: str, *, active: bool = True) -> str:
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)
    lines = [f"{f'[boundary.{key}]':<24}  # {remark}", *body.split("\n")]
    return "\n".join(line if active else f"# {line}" for line in lines)


def _face_counts(mesh: Mesh) -> dict[str, int]:
    counts = {name: sum(map(len, group.values())) for name, group in mesh.boundaries.items()}
    return {name: count for name, count in counts.items() if count and name != EVERY_OTHER}


def _flow_tables(mesh: Mesh) -> Iterator[str]:
    bare = {kind: exterior.copy() for kind, exterior in mesh.exterior.items()}
    for name, count in _face_counts(mesh).items():
        body = next(body for pattern, body in _FLOW_GUESSES.items() if re.search(pattern, name.lower()))
        group = mesh.boundaries[name]
        if all(bare[kind][rows].all() for kind, rows in group.items()):
            yield _table(name, f"{count} faces", body)
            for kind, rows in group.items():
                bare[kind][rows] = False
        else:
            yield _table(name, f"{count} faces, some inside the mesh or in a group above", body, active=False)
    if count := sum(int(each.sum()) for each in bare.values()):
        yield _table(EVERY_OTHER, f"the other {count} faces", 'type = "far-field"')


def _held_and_free_tables(mesh: Mesh, hold: str, load: str) -> Iterator[str]:
    """One group is held, so that the case has a steady answer; the others are offered."""
    faces = {name: f"{count} faces" for name, count in _face_counts(mesh).items()}
    sets = {name: f"{len(nodes)} nodes" for name, nodes in mesh.node_sets.items() if name not in faces}
    sizes = faces | sets
    held = next(filter(_HELD.search, sizes), next(iter(faces), EVERY_OTHER))
    yield _table(held, f"{sizes.get(held, 'all faces')}; a guess", hold)
    for name, size in sizes.items():
        if name != held:
            yield _table(name, size, load if name in faces else hold, active=False)


def starter_case(mesh: Mesh, mesh_file: str, physics: str) -> str:
    """The text of a case for `mesh`. `mesh_file` is its path as the case should give it."""
    if physics not in CASES:
        raise InputError(f"unknown physics {physics!r}. {suggest(physics, CASES)}")
    zero = [0.0] * mesh.dimension
    regions = "".join(f"# region = {_quoted(name)}\n" for name in mesh.regions)
    if physics == "flow":
        parts = [_FLOW, *_flow_tables(mesh)]
    elif physics == "solid":
        clamp = ", ".join(f"{axis} = 0" for axis in "xyz"[: mesh.dimension])
        tables = _held_and_free_tables(mesh, f"displacement = {{ {clamp} }}", "pressure = 1e5")
        parts = [_SOLID.format(gravity=[*zero[1:], -9.81], zero=zero, regions=regions), *tables]
    else:
        tables = _held_and_free_tables(mesh, "temperature = 353.15", "heat_flux = 1000.0")
        parts = [_HEAT.format(regions=regions), *tables]
    cells = next(iter(mesh.cells.values()))
    centres = mesh.points[cells[:: 1 + len(cells) // 10000]].mean(axis=1)
    middle = centres[np.argmin(np.linalg.norm(centres - centres.mean(axis=0), axis=1))]
    ending = _ENDING.format(middle=[float(f"{each:.6g}") for each in middle])
    opening = f"# Any consistent units will do. Paths are relative to this file.\nmesh = {_quoted(mesh_file)}"
    return "\n\n".join([opening, *parts, ending])
