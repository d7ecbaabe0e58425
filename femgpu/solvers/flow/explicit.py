"""Flow by explicit Runge-Kutta steps: one time step for all nodes, or each node's own in a steady run."""

from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Finish, Launch
from femgpu.case import FlowCase
from femgpu.physics.clock import tick
from femgpu.physics.flow import gas
from femgpu.physics.flow.scheme import Scheme
from femgpu.physics.flow.stages import INTEGRATORS, Stage, Survey
from femgpu.solvers.base import Failure
from femgpu.solvers.flow import results
from femgpu.solvers.flow.boundaries import WALLS, patches_of
from femgpu.solvers.flow.conditions import initial_state, scales_of
from femgpu.solvers.flow.residual import Residual
from femgpu.solvers.marching import LOG_STEPS, Marcher
from femgpu.solvers.part import Part
from femgpu.solvers.probes import Probes

_CFL = {"euler": 0.5, "ssp-rk2": 1.0, "ssp-rk3": 1.5}
_NOISE_IN_ULPS = 2


class ExplicitFlow(Marcher):
    def __init__(self, case: FlowCase, part: Part) -> None:
        self.flow, mesh = case.flow, part.mesh
        flow, dimension = case.flow, mesh.dimension
        if flow.reynolds:
            raise case.error("flow.reynolds asks for viscous flow, which is not available. Remove it.")
        self.scheme = Scheme(dimension, flow.gamma, flow.flux, flow.order, flow.limiter, flow.entropy_fix)
        self.integrator = case.run.integrator or "ssp-rk3"
        self.cfl = case.run.cfl or _CFL[self.integrator]
        self.patches = patches_of(case, mesh)
        self._walls = [patch for patch in self.patches if patch.condition.type in WALLS and flow.mach]
        self._initial = initial_state(case, mesh.points)
        self.scales = scales_of(flow, mesh.points, self._initial)
        self.main_field = "mach" if case.run.steady else "density"
        probes = Probes(case, part, {"density": (), "velocity": (dimension,), "pressure": ()})
        super().__init__(case, part, probes, results.COEFFICIENTS if self._walls else ())

    def noise(self) -> float:
        size = np.linalg.norm(
            gas.conserved(self._initial.mean(axis=0) / self.scales.primitive, self.flow.gamma)
        )
        return float(_NOISE_IN_ULPS * np.finfo(self.domain.backend.real).eps * size)

    def _stage_data(self) -> dict[str, Any]:
        domain, scheme, scales = self.domain, self.scheme, self.scales
        data = self.clock | {
            "q": self._q[0],
            "q_next": self._q[1],
            "rate": domain.zeros((scheme.variables,)),
            "courant": self.cfl * scales.time,
            "per_time": 1 / scales.time,
            "per_node": 1 / self.part.node_count,
            "step_length": self.scalars["dt"],
        }
        if self.run.steady:
            data["step_length"] = data["local_dt"] = domain.zeros()
        if scheme.senses_shocks:
            data["fix"] = domain.zeros()
        if self._walls:
            points = self.part.mesh.points
            levers = [
                results.coefficients(self.flow, points[x.nodes], x.normals * scales.pressure)
                for x in self._walls
            ]
            data["levers"] = domain.field(self.residual.on_outer(self._walls, levers), self.residual.outer)
            data["ambient"] = self.flow.pressure / scales.pressure
        return data

    def prepare(self) -> tuple[list[Launch], list[Launch], list[tuple[Any, Any]]]:
        domain, scheme, weights = self.domain, self.scheme, INTEGRATORS[self.integrator]
        residual = self.residual = Residual(
            domain, self.part.mesh, self.flow, scheme, self.scales, self.patches
        )
        self._q = domain.zeros((scheme.variables,)), domain.zeros((scheme.variables,))
        # The primitive state after each stage; the last is also the next step's first.
        self._w = [domain.zeros((scheme.variables + scheme.senses_shocks,)) for _ in weights]
        data = self._stage_data()

        reduce = {"stable": "min", "squares": "sum"} | ({"monitors": "sum"} if self._walls else {})
        survey = Finish(Survey(scheme, self.run.steady).survey, reduce, tick)
        look = residual.slopes(self._w[-1]) + residual.fluxes(self._w[-1], survey, data, waves=True)
        self.strategy = domain.chosen["fluxes_and_waves"]

        first, *later = (Stage(scheme, each, n == len(weights)) for n, each in enumerate(weights, 1))
        step = domain.map(first.first_stage, data | {"w_next": self._w[0]})
        for stage, w, w_next in zip(later, self._w, self._w[1:], strict=False):
            step += residual.slopes(w) + residual.fluxes(w, stage.later_stage, data | {"w_next": w_next})

        def sample(w: Array, units: Array) -> dict[str, Any]:
            return {"sample": scheme.primitive(w) * units}

        step += self.probes.launches(
            sample, {"w": self._w[-1], "units": self.scales.primitive}, self.scalars["step"], LOG_STEPS
        )
        return look, step + look, [self._q]

    def load(self, state: dict[str, Array] | None) -> None:
        scheme, units = self.scheme, self.scales.primitive
        if state:
            ratio = state["units"] / units
            q = self.part.from_file_order(state["conserved"]) * ratio * [1, *[ratio[0]] * scheme.dimension, 1]
            w = self.part.from_file_order(state["primitive"]) * ratio
        else:
            w, outer = self._initial / units, self.residual.outer.members
            w[outer, 1:-1] -= np.einsum("nij,nj->ni", self.residual.blocked, w[outer, 1:-1])
            q = gas.conserved(w.T, self.flow.gamma).T
        if scheme.senses_shocks:
            fix = (state or {}).get("entropy_fix")
            w = np.column_stack([w, np.zeros(len(w)) if fix is None else self.part.from_file_order(fix)])
        self._q[self.turn].write(q)
        self._w[-1].write(w)

    def stored(self) -> dict[str, Array]:
        """The primitive state is kept too: worked out again elsewhere, it might differ in the last bit."""
        q, units = self.part.collect(self._q[self.turn]), self.scales.primitive
        if self.status == "diverged":
            return {"conserved": q, "primitive": gas.primitive(q.T, self.flow.gamma).T, "units": units}
        w = self.part.collect(self._w[-1])
        state = {"conserved": q, "primitive": self.scheme.primitive(w), "units": units}
        return state | ({"entropy_fix": w[:, -1]} if self.scheme.senses_shocks else {})

    def _primitive(self) -> Array:
        """(variables, nodes) in the part's order and the solver's units."""
        return gas.primitive(np.ascontiguousarray(self._q[self.turn].read().T, np.float64), self.flow.gamma)

    def _fields(self, primitive: Array) -> dict[str, Array]:
        return results.flow_fields(primitive * self.scales.primitive[:, None], self.flow)

    def fields(self) -> dict[str, Array]:
        return {
            name: self.part.in_file_order(values) for name, values in self._fields(self._primitive()).items()
        }

    def report(self) -> dict[str, Any]:
        primitive, points, boundaries = self._primitive(), self.part.mesh.points, {}
        mass_flows = self.residual.mass_flows(self.patches, primitive.T)
        for patch, mass_flow in zip(self.patches, mass_flows, strict=True):
            excess = primitive[-1, patch.nodes] * self.scales.pressure - results.ambient_pressure(self.flow)
            forces = excess[:, None] * patch.normals
            boundaries[patch.name] = results.patch_report(self.flow, points[patch.nodes], forces, mass_flow)
        return {"boundaries": boundaries, "probes": self.probes.report(self._fields(primitive))}

    def surface(self) -> dict[str, Array]:
        mesh, pressure = self.part.mesh, self._primitive()[-1] * self.scales.pressure
        return results.surface_table(self.flow, self.patches, mesh.points, mesh.node_ids, pressure)

    def failure(self) -> Failure:
        mend = f"Lower run.cfl from {self.cfl:g} or flow.order to 1, and check the mesh and boundaries there."
        for w in self._w:
            values = w.read()[:, [0, self.scheme.variables - 1]].astype(float) * (
                self.scales.density,
                self.scales.pressure,
            )
            if (bad := ~(np.isfinite(values) & (values > 0))).any():
                node, column = np.argwhere(bad)[np.argmin(np.nan_to_num(values[bad], nan=1.0))]
                quantity = f"{('density', 'pressure')[column]} is {values[node, column]:.3g}"
                return Failure(quantity, "node", **self.part.place_of(node), mend=mend)
        node = int(np.argmax(self._fields(self._primitive())["mach"]))
        return Failure("the time step has vanished", "node", **self.part.place_of(node), mend=mend)
