"""What moving and relaxing solids share.

One kernel finds the forces at a state and makes the next state from them, so the look at a state is a
whole step. A state is therefore that kernel's input: the fields of set `turn`, and the scalars that it
`recalled`. The other set already holds the next state, with this one's reactions and plastic history.
"""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Finish, Launch
from femgpu.assembly.loop import Function
from femgpu.case import SolidCase
from femgpu.solvers.base import Failure
from femgpu.solvers.marching import LOG_STEPS, Marcher, swapped
from femgpu.solvers.part import Part
from femgpu.solvers.probes import Probes
from femgpu.solvers.solid import results
from femgpu.solvers.solid.body import Body, check_cell_types
from femgpu.solvers.solid.conditions import AXES, Conditions
from femgpu.solvers.solid.faults import worst_cell
from femgpu.solvers.solid.spectrum import Spectrum
from femgpu.solvers.solid.units import Units

_CFL = 0.9
_TOO_LARGE = "The case's numbers are too far apart for this precision; check them and their units."
_UNMOVED = 1e-3  # a change of volume that cannot be what stopped a run


def _sample(place: Array, length: float) -> dict[str, Any]:
    return {"sample": place[1] * length}


def _stiffening(stiffness: Array, inertia: Array) -> dict[str, Any]:
    return {"blame": stiffness / inertia[1]}


class SolidSolver(Marcher):
    main_field = "von_mises"
    mend: str  # for an inverted cell

    def __init__(self, case: SolidCase, part: Part, monitors: Sequence[str]) -> None:
        check_cell_types(case, part)
        self.case, self.cfl = case, case.run.cfl or _CFL
        self.units = part.of_whole(partial(Units.of, case))
        self.conditions = Conditions(case, part, self.units)
        probes = Probes(case, part, {"displacement": (part.mesh.dimension,)})
        self._watched = results.monitors_of(case, part, self.conditions, self.units, probes.columns)
        plane = self.conditions.plane
        self.plane_axes = [] if plane is None else np.flatnonzero(plane[:-1]).tolist()
        names = [*monitors, *(each.name for each in self._watched)]
        names += [f"rigid_plane.reaction.{AXES[axis]}" for axis in self.plane_axes]
        super().__init__(case, part, probes, names)
        self.body = Body(case, part, self.units)
        self._results: tuple[int, dict[str, Array]] = (-1, {})

    @abstractmethod
    def carried(self) -> dict[str, Any]:
        """The unit of each nodal field that a step hands on, besides the place."""

    @abstractmethod
    def functions(self) -> tuple[Function, Function, Function]:
        """The work at a node, the conclusion of a step, and the plan for the first."""

    @abstractmethod
    def beginning(self) -> tuple[Any, dict[str, Array]]:
        """The first memory, and those carried fields that do not start at zero, in the part's order."""

    @abstractmethod
    def span_ahead(self) -> float:
        """The length of the step from the last good state, in the solver's units, once it has diverged."""

    def _placed(self, displacement: Any) -> Array:
        points = self.part.mesh.points
        place = np.empty((len(points), 2, points.shape[1]))
        place[:, 0], place[:, 1] = points - self.units.centre, displacement
        place /= self.units.length
        return place

    def start(self, state: dict[str, Array] | None = None) -> None:
        if state and ("trail" in state) != self.run.steady:
            raise self.case.error(
                "the checkpoint cannot be used, since one of the two runs is steady and the other is not. "
                "Run without --restart."
            )
        domain, shape = self.domain, (self.part.mesh.dimension,)
        # Near rest a step moves a node by far less than single precision resolves of its displacement.
        kept = np.float64 if self.run.steady else None
        self.sets = {
            "place": [domain.zeros((2, *shape), dtype=kept) for _ in range(2)],
            "reaction": [domain.zeros(shape, self.conditions.subset) for _ in range(2)],
        }
        for name, unit in self.carried().items():
            self.sets[name] = [domain.zeros((*np.shape(unit)[:-1], *shape)) for _ in range(2)]
        self._calibrate(self.sets["place"][0])
        super().start(state)

    def _calibrate(self, place: Field) -> None:
        place.write(self._placed(0.0))
        mass, height = self.body.weigh(place)
        spectrum = Spectrum(self.part, self.body, place)
        at_rest = spectrum.bound.read()
        heights = height.read()
        self.heights = heights[self.conditions.members]
        self.inertia = self.domain.field(np.column_stack([mass.read(), at_rest]))
        self.eigenvalue = spectrum.largest(self.domain.field(at_rest) if self.run.steady else mass, heights)
        if np.isnan(self.eigenvalue):
            raise self.case.error(f"the body's stiffness overflows. {_TOO_LARGE}")
        self.strategy = self.domain.chosen["trial_forces"]

    def settings(self) -> dict[str, Any]:
        """The numbers that `functions` take."""
        units = self.units
        return {
            "units": np.array([units.time, units.force, units.energy]),
            "eigenvalue": self.eigenvalue,
            "cfl": self.cfl,
            "per_node": 1 / self.part.node_count,
        }

    def reductions(self) -> dict[str, str]:
        """Each costs every block of every step, so what the case lacks is left out."""
        return {"stiffest": "max", "sums": "sum"} | ({"contact": "sum"} if self.plane_axes else {})

    def extra_scalars(self) -> dict[str, Any]:
        curves = np.zeros(len(self.conditions.curves))
        return {"stiffest": 0.0, "contact": 0.0, "factors": curves, "targets": curves}

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        domain, sets, place = self.domain, self.sets, self.sets["place"][0]
        update, conclude, plan = self.functions()
        data = self.clock | self.settings() | self.conditions.data() | {"inertia": self.inertia}
        for name, (now, following) in sets.items():
            data |= {name: now, f"{name}_next": following}
        data |= {"reaction": sets["reaction"][1], "length": self.units.length}
        finish = Finish(update, self.reductions(), None if self._watched else conclude)
        pressures = self.conditions.pressure_loops(place, data)
        look = self.body.launches("forces", place, finish, data, before=pressures)
        if self._watched:
            look += results.watching(domain, self.conditions.subset, self._watched, conclude, data)
        samples = self.probes.launches(_sample, data, self.scalars["step"], LOG_STEPS)
        pairs: list[tuple[Any, Any]] = [(first, second) for first, second in sets.values()]
        pairs += [group.plastic for group in self.body.groups if group.plastic]
        return domain.control(plan, data) + look, swapped(samples + look, *pairs), pairs

    def load(self, state: dict[str, Array] | None) -> None:
        if state:
            memory = state["memory"]
            nodal = {
                name: self.part.from_file_order(state[name]) for name in ("displacement", *self.carried())
            }
            self.body.load_history(state, self.turn)
        else:
            memory, nodal = self.beginning()
        self.scalars.write(memory=memory)
        self.sets["place"][self.turn].write(self._placed(nodal.get("displacement", 0.0)))
        for name, unit in self.carried().items():
            if name in nodal:
                self.sets[name][self.turn].write(nodal[name] / unit)

    def _good(self, name: str) -> Field:
        """A field of the last good state. The step that failed wrote over it, so it is worked out again."""
        now, following = self.sets[name][self.turn], self.sets[name][1 - self.turn]
        if self.status != "diverged":
            return now
        if name != "place":
            return following
        place = following.read()
        place[:, 1] -= self.span_ahead() * self.sets["velocity"][1 - self.turn].read()
        now.write(place)
        return now

    def _displacement(self) -> Array:
        return np.multiply(self._good("place").read()[:, 1], self.units.length, dtype=float)

    def stored(self) -> dict[str, Array]:
        state = {"displacement": self.part.in_file_order(self._displacement())}
        for name, unit in self.carried().items():
            state[name] = np.multiply(self.part.collect(self._good(name)), unit, dtype=float)
        return state | self.body.history(1 - self.turn if self.status == "diverged" else self.turn)

    def state(self) -> dict[str, Array]:
        return super().state() | {"memory": self.readings["recalled"].copy()}

    def motion(self) -> dict[str, Array]:
        """The fields that need no cells, in the part's order."""
        return {"displacement": self._displacement()}

    def _fields(self) -> dict[str, Array]:
        if self._results[0] != self.steps:
            result = self.domain.scratch("stress", self.domain.zeros, (results.STRESS_NUMBERS,))
            launches = self.body.launches(
                "stresses", self._good("place"), results.averaged_stress, {"result": result}, 1 - self.turn
            )
            self.domain.run(launches)
            plastic = any(group.plastic for group in self.body.groups)
            self._results = (
                self.steps,
                self.motion() | results.stress_fields(result.read(), self.units.stress, plastic),
            )
        return self._results[1]

    def fields(self) -> dict[str, Array]:
        return {name: self.part.in_file_order(values) for name, values in self._fields().items()}

    def report(self) -> dict[str, Any]:
        fields, plane = self._fields(), self.conditions.plane
        reaction = np.multiply(self.sets["reaction"][1 - self.turn].read(), self.units.force, dtype=float)
        report = {
            "boundaries": results.boundary_report(
                self.part, self.conditions, fields["displacement"], reaction
            ),
            "probes": self.probes.report(fields),
        }
        if plane is not None:
            report["rigid_plane"] = {
                "reaction": (self.readings["contact"] * self.units.force * plane[:-1]).tolist()
            }
        return report

    def blame(self) -> Array:
        """How much each node has stiffened in the state that failed; NaN or infinite at an inverted cell."""
        data = {"inertia": self.inertia, "blame": self.domain.zeros()}
        place = self.sets["place"][1 - self.turn]
        self.domain.run(self.body.launches("trial_forces", place, _stiffening, data, 1 - self.turn))
        return data["blame"].read()

    def failure(self) -> Failure:
        cell = worst_cell(self.part, self.sets["place"][1 - self.turn].read(), self.blame())
        if not self.steps and (np.isnan(cell.volume) or abs(cell.volume - 1) < _UNMOVED):
            return Failure("the forces overflow", "element", cell.number, cell.place, _TOO_LARGE)
        fault = "crushed" if cell.volume > 0 else "inverted"
        quantity = f"a cell is {fault}, with {cell.volume:.3g} of its first volume,"
        return Failure(quantity, "element", cell.number, cell.place, self.mend)
