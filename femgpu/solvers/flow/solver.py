"""What the explicit and the implicit solver share: the scheme, the look at a state, and the results."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Finish, Launch
from femgpu.assembly.loop import Function
from femgpu.case import FlowCase
from femgpu.physics.flow import gas
from femgpu.physics.flow.scheme import Scheme
from femgpu.physics.flow.stages import Survey
from femgpu.physics.flow.viscous import ViscousScheme
from femgpu.solvers.base import Failure
from femgpu.solvers.flow import results
from femgpu.solvers.flow.boundaries import WALLS, Patch, check_inlets, patches_of, sides_of
from femgpu.solvers.flow.conditions import initial_state, scales_of
from femgpu.solvers.flow.no_slip import NoSlip
from femgpu.solvers.flow.residual import Residual
from femgpu.solvers.marching import LOG_STEPS, Marcher
from femgpu.solvers.part import Part
from femgpu.solvers.probes import Probes

_NOISE_IN_ULPS = 2


class FlowSolver(Marcher):
    def __init__(self, case: FlowCase, part: Part) -> None:
        self.case, self.flow, mesh = case, case.flow, part.mesh
        flow, dimension = case.flow, mesh.dimension
        limiter = flow.limiter if flow.order == 2 else "none"
        self.scheme = (ViscousScheme if flow.reynolds else Scheme)(
            dimension, flow.gamma, flow.flux, flow.order, limiter, flow.entropy_fix
        )
        part.of_whole(partial(check_inlets, case))
        self.patches = patches_of(case, mesh)
        self.walls = [patch for patch in self.patches if patch.condition.type in WALLS and flow.mach]
        self._initial = initial_state(case, mesh.points)
        self.scales = scales_of(flow, part, self._initial)
        self._no_slip: NoSlip | None = None
        self.main_field = "mach" if case.run.steady else "density"
        probes = Probes(case, part, {"density": (), "velocity": (dimension,), "pressure": ()})
        super().__init__(case, part, probes, results.COEFFICIENTS if self.walls else ())

    @abstractmethod
    def primitive(self) -> Array:
        """The last good state, (variables, nodes) in the part's order and the solver's units."""

    def noise(self) -> float:
        total = self.part.sum(self._initial[: self.part.owned].sum(axis=0))
        typical = gas.conserved(total / self.part.node_count / self.scales.primitive, self.flow.gamma)
        return float(_NOISE_IN_ULPS * np.finfo(self.domain.backend.real).eps * np.linalg.norm(typical))

    def new_state(self) -> Field:
        """The primitive state, with the entropy fix where that follows the shocks."""
        return self.domain.zeros((self.scheme.variables + self.scheme.senses_shocks,))

    def discretise(self, courant: float) -> dict[str, Any]:
        """Put the equations on the device, and return the data of `survey`."""
        domain, scheme, mesh = self.domain, self.scheme, self.part.mesh
        sides = sides_of(self.case, mesh, self.patches)
        self.residual = Residual(domain, mesh, self.flow, scheme, self.scales, sides)
        outer, row = self.residual.outer, (scheme.variables,)
        data: dict[str, Any] = self.clock | {
            "rate": domain.zeros(row),
            "courant": courant,
            "per_node": 1 / self.part.node_count,
        }
        if self.run.steady:
            data["local_dt"] = domain.zeros()
        if scheme.senses_shocks:
            data["fix"] = domain.zeros()
        if self.walls:
            data["levers"] = domain.zeros((len(results.COEFFICIENTS),), outer)
            data["ambient"] = self.flow.pressure / self.scales.pressure
        if any(patch.condition.type == "no-slip-wall" for patch in self.patches):
            self._no_slip = NoSlip(self.case, mesh.points, self.patches, outer.members, self.scales)
            held = self._no_slip.held(self.residual.blocked)
            data["held"] = domain.field(held, outer, default=np.eye(scheme.variables))
            data["reaction"] = domain.zeros(row, outer)
            data["shear_levers"] = domain.zeros((len(results.COEFFICIENTS), scheme.dimension), outer)
        self._data = data
        self.set_levers()
        return data

    def set_levers(self) -> None:
        """Tell the device how forces on the walls make the coefficients of `self.flow`."""

        def write(name: str, forces: list[Array]) -> None:
            points = self.part.mesh.points
            each = [
                results.coefficients(self.flow, points[wall.nodes], force)
                for wall, force in zip(self.walls, forces, strict=True)
            ]
            self._data[name].write(self.residual.on_outer(self.walls, each))

        if self.walls:
            write("levers", [wall.normals * self.scales.pressure for wall in self.walls])
        if self._no_slip:
            write("shear_levers", [self._no_slip.shear_maps(wall) for wall in self.walls])

    def aim(self, case: FlowCase, state: dict[str, Array] | None, anew: bool) -> None:
        """Go on with a case that differs in its Mach number or angle alone, with the same plans and kernels.

        anew : the state is only a first guess. Steps count from zero, but the residual's fall is still
            measured from the worst so far, so that a good guess does not tighten the tolerance.
        """
        self.case, self.flow = case, case.flow
        self._initial = initial_state(case, self.part.mesh.points)
        self.residual.aim(case.flow)
        self.set_levers()
        self.resume(state | {"step": np.array(0)} if state and anew else state)

    def survey(self, w: Field, conclude: Function | None = None) -> list[Launch]:
        """The residual of this state, and what `Survey` makes of it."""
        reduce = {"stable": "min", "squares": "sum"} | ({"monitors": "sum"} if self.walls else {})
        finish = Finish(Survey(self.scheme, self.run.steady).survey, reduce, conclude)
        launches = self.residual.slopes(w) + self.residual.fluxes(w, finish, self._data, waves=True)
        self.strategy = self.domain.chosen["fluxes_and_waves"]
        return launches

    def sampling(self, w: Field) -> list[Launch]:
        def sample(w: Array, units: Array) -> dict[str, Any]:
            return {"sample": self.scheme.primitive(w) * units}

        data = {"w": w, "units": self.scales.primitive}
        return self.probes.launches(sample, data, self.scalars["step"], LOG_STEPS)

    def _suit_walls(self, w: Array, slack: float) -> Array:
        """Set right the nodes that are further than `slack` from what walls ask, and return them."""
        outer = self.residual.outer.members
        wanted = w[outer]
        wanted[:, 1:-1] -= np.einsum("nij,nj->ni", self.residual.blocked, wanted[:, 1:-1])
        if self._no_slip:
            self._no_slip.impose(wanted)
        wrong = (abs(wanted - w[outer]) > slack * np.maximum(abs(wanted), 1)).any(axis=1)
        w[outer[wrong]] = wanted[wrong]
        return outer[wrong]

    def unpacked(self, state: dict[str, Array] | None) -> tuple[Array, Array]:
        """The conserved state and that of `new_state`, from what `packed` gave or from the case."""
        scheme, units, local = self.scheme, self.scales.primitive, self.part.from_file_order
        if state:
            ratio = state["units"] / units
            q = local(state["conserved"]) * ratio * [1, *[ratio[0]] * scheme.dimension, 1]
            w = local(state["primitive"]) * ratio
            # Steps keep a wall's values as they find them, and the case may have changed its walls.
            changed = self._suit_walls(w, np.sqrt(np.finfo(state["primitive"].dtype).eps))
            q[changed] = gas.conserved(w[changed].T, self.flow.gamma).T
        else:
            w = self._initial / units
            self._suit_walls(w, 0)
            q = gas.conserved(w.T, self.flow.gamma).T
        if scheme.senses_shocks:
            fix = (state or {}).get("entropy_fix")
            w = np.column_stack([w, np.zeros(len(w)) if fix is None else local(fix)])
        return q, w

    def packed(self, q: Array, w: Array) -> dict[str, Array]:
        """Both forms are kept: worked out again elsewhere, one might differ in the last bit."""
        state = {"conserved": q, "primitive": self.scheme.primitive(w), "units": self.scales.primitive}
        return state | ({"entropy_fix": w[:, -1]} if w.shape[1] > self.scheme.variables else {})

    def _fields(self, primitive: Array) -> dict[str, Array]:
        return results.flow_fields(primitive * self.scales.primitive[:, None], self.flow)

    def fields(self) -> dict[str, Array]:
        return {
            name: self.part.in_file_order(values) for name, values in self._fields(self.primitive()).items()
        }

    def _loads(self, patches: list[Patch], primitive: Array) -> list[results.Loads]:
        """What acts on the owned nodes of each patch."""
        reaction = self._data["reaction"].read().astype(float) if self._no_slip else np.empty(0)
        loads, mesh = [], self.part.mesh
        for patch in patches:
            patch = patch.on(self.part.owns(patch.nodes))
            pressure = primitive[-1, patch.nodes] * self.scales.pressure
            viscous = (
                self._no_slip.loads(patch, reaction) if self._no_slip else (0 * patch.normals, 0 * pressure)
            )
            loads.append(
                results.Loads(patch, mesh.node_ids[patch.nodes], mesh.points[patch.nodes], pressure, *viscous)
            )
        return loads

    def report(self) -> dict[str, Any]:
        primitive = self.primitive()
        mass_flows = self.residual.mass_flows(self.patches, primitive.T)
        boundaries = {}
        for loads, mass_flow in zip(self._loads(self.patches, primitive), mass_flows, strict=True):
            totals = {key: self.part.sum(x).tolist() for key, x in results.totals(self.flow, loads).items()}
            boundaries[loads.patch.name] = {"force": totals.pop("force"), "mass_flow": mass_flow, **totals}
        return {"boundaries": boundaries, "probes": self.probes.report(self._fields(primitive))}

    def surface(self) -> dict[str, Array]:
        """A row for each node of each wall, in the order of the file's numbers."""
        walls, tables = [patch for patch in self.patches if patch.condition.type in WALLS], []
        for loads in self._loads(walls, self.primitive()):
            table = self.part.joined(results.surface_table(self.flow, loads))
            order = np.argsort(table["node"])
            tables.append({name: column[order] for name, column in table.items()})
        return {name: np.concatenate([each[name] for each in tables]) for name in tables[0]} if tables else {}

    def failure_in(self, states: list[Field], mend: str) -> Failure:
        """The worst density or pressure in the first of these states that has a bad one."""
        part, units = self.part, (self.scales.density, self.scales.pressure)
        for w in states:
            values = w.read()[: part.owned, [0, self.scheme.variables - 1]].astype(float) * units
            found, rank = None, None
            if (bad := ~(np.isfinite(values) & (values > 0))).any():
                badness = np.nan_to_num(values[bad], nan=1.0)
                node, column = np.argwhere(bad)[np.argmin(badness)]
                quantity = f"{('density', 'pressure')[column]} is {values[node, column]:.3g}"
                found = Failure(quantity, "node", **part.place_of(node), mend=mend)
                rank = badness.min(), found.number
            if found := part.least(rank, found):
                return found
        mach = self._fields(self.primitive())["mach"][: part.owned]
        found = Failure(
            "the time step has vanished", "node", **part.place_of(int(np.argmax(mach))), mend=mend
        )
        return part.least((-mach.max(), found.number), found) or found
