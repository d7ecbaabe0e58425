"""The cells of a solid on the device: a loop for each material and cell type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Entities, EntityField, Field, Finish, Launch, Loop
from femgpu.assembly.loop import Data, Function
from femgpu.case import SolidCase, SolidMaterial
from femgpu.case.groups import material_cells
from femgpu.physics.solid.cells import Cells, nodal_dilatation
from femgpu.physics.solid.elements import ELEMENTS
from femgpu.physics.solid.materials import MODELS, Moduli
from femgpu.solvers.part import Part
from femgpu.solvers.solid.units import Units

_PLASTIC_NUMBERS = {2: 5, 3: 7}


@dataclass(frozen=True)
class Group:
    kind: str
    rows: Array  # of the part's cells of this kind
    cells: Cells
    entities: Entities
    data: dict[str, Any]
    plastic: tuple[EntityField, EntityField] | None  # the two sets of its history


def _moduli(material: SolidMaterial, dimension: int, hourglass: float) -> Moduli:
    shear, bulk = material.moduli
    young = 9 * bulk * shear / (3 * bulk + shear)
    if dimension == 2:
        young = 4 * shear * (3 * bulk + shear) / (3 * bulk + 4 * shear)
    return Moduli(shear, bulk, material.yield_stress or 0.0, material.hardening or 0.0, hourglass * young)


def check_cell_types(case: SolidCase, part: Part) -> None:
    if others := [kind for kind in part.mesh.cells if kind not in ELEMENTS]:
        raise case.error(
            f"the mesh has {' and '.join(others)} cells, which solids do not support. "
            "Mesh the body with tetra or hexahedron cells, or in 2-D with triangles or quads."
        )


class Body:
    """The largest group comes last and finishes every node; the others walk only their own nodes."""

    def __init__(self, case: SolidCase, part: Part, units: Units) -> None:
        self._case, self._part, self._units, self._domain = case, part, units, part.domain
        found = [
            (material, kind, rows)
            for material, cells in material_cells(case, part.mesh)
            for kind, rows in cells.items()
        ]
        counts = part.sum([part.owns(part.mesh.cells[kind][rows, 0]).sum() for _, kind, rows in found])
        order: list[int] = [n for n in np.argsort(counts, kind="stable") if counts[n]]
        self.groups = [self._group(*found[n], n == order[-1]) for n in order]

    def _group(self, material: SolidMaterial, kind: str, rows: Array, last: bool) -> Group:
        case, domain, mesh, units = self._case, self._domain, self._part.mesh, self._units
        cells = Cells(ELEMENTS[kind], MODELS[material.model], tracks_rounding=case.run.steady)
        nodes = mesh.cells[kind]
        if len(rows) == len(nodes):
            rows = np.arange(len(rows), dtype=np.int32)
        else:
            nodes = nodes[rows]
        own = None if last else domain.subset(np.flatnonzero(np.bincount(nodes.ravel())))
        entities = domain.entities(nodes, onto=own)
        data: dict[str, Any] = {
            "moduli": np.array(_moduli(material, mesh.dimension, case.solid.hourglass)) / units.stress,
            "density": material.density / units.density,
        }
        # Pressure jumps between materials, so each has its own averages.
        if case.solid.tetra == "nodal-pressure" and not cells.element.hourglass:
            data["dilatation"] = domain.zeros(on=own)
        virgin = np.broadcast_to(0.0, (len(rows), _PLASTIC_NUMBERS[mesh.dimension]))
        plastic = (entities.field(virgin), entities.field(virgin)) if cells.model.plastic else None
        return Group(kind, rows, cells, entities, data, plastic)

    def launches(
        self,
        function: str,
        place: Field,
        finish: Function | Finish,
        data: Data,
        turn: int = 0,
        before: Sequence[Loop] = (),
    ) -> list[Launch]:
        """Assemble the method of `Cells` of this name, on set `turn` of the history, after other loops."""
        launches, loops = [], list(before)
        for group in self.groups:
            own = {**data, **group.data, "place": place}
            if group.plastic:
                own |= {"plastic": group.plastic[turn], "plastic_next": group.plastic[1 - turn]}
            if "dilatation" in own:
                launches += self._domain.assemble(
                    Loop(group.entities, group.cells.dilatations, own, nodal_dilatation)
                )
            loops.append(Loop(group.entities, getattr(group.cells, function), own))
        return launches + self._domain.assemble(*loops[:-1], replace(loops[-1], finish=finish))

    def weigh(self, place: Field) -> tuple[Field, Field]:
        """Each node's mass, and the least height of its cells."""
        data = {"place": place, "mass": self._domain.zeros(), "height": self._domain.zeros()}
        loops = [
            Loop(x.entities, x.cells.masses, data | x.data, combine={"height": "min"}) for x in self.groups
        ]
        self._domain.run(self._domain.assemble(*loops))
        return data["mass"], data["height"]

    def history(self, turn: int) -> dict[str, Array]:
        """Set `turn` of the plastic cells' history, by cell type and in the file's order."""
        mesh = self._part.mesh
        whole: dict[str, Array] = {}
        for group in self.groups:
            if group.plastic:
                shape = len(mesh.cells[group.kind]), _PLASTIC_NUMBERS[mesh.dimension]
                values = whole.setdefault(group.kind, np.zeros(shape, self._domain.backend.real))
                values[group.rows] = group.plastic[turn].read()
        return {f"plastic_{kind}": self._part.in_file_order(values, kind) for kind, values in whole.items()}

    def load_history(self, state: dict[str, Array], turn: int) -> None:
        for group in self.groups:
            if group.plastic and (values := state.get(f"plastic_{group.kind}")) is not None:
                group.plastic[turn].write(self._part.from_file_order(values, group.kind)[group.rows])
