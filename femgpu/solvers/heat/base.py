"""What transient and steady conduction share: the body, its loop, its temperature and its results."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly import Field, Finish, Launch, Loop
from femgpu.assembly.loop import Data
from femgpu.case import HeatCase, evaluate
from femgpu.physics.heat.conduction import cell_conduction, edge_conduction
from femgpu.solvers.base import Failure
from femgpu.solvers.heat.boundaries import Boundaries
from femgpu.solvers.heat.network import Network
from femgpu.solvers.marching import LOG_STEPS, Marcher
from femgpu.solvers.part import Part
from femgpu.solvers.probes import Probes


def sample(following: Any) -> dict[str, Any]:
    return {"sample": [following]}


class HeatSolver(Marcher):
    main_field = "temperature"

    def __init__(self, case: HeatCase, part: Part, monitors: Sequence[str] = ()) -> None:
        super().__init__(case, part, Probes(case, part, {"temperature": ()}), monitors)
        self.case, self.own, points = case, slice(part.owned), part.mesh.points
        self.initial = evaluate(case.heat.initial, points, case.label("heat.initial"))
        source = evaluate(case.heat.source, points, case.label("heat.source"))
        self.boundaries = Boundaries(case, part)
        self.network = Network(case, part)
        self.source = source * self.network.volume
        self.film = self.boundaries.everywhere(self.boundaries.film)
        self.free = ~self.boundaries.everywhere(self.boundaries.fixed)

    @abstractmethod
    def load_time(self) -> float:
        """The time at which the load curves are read."""

    def mend(self) -> str:
        """What to do about a divergence."""
        return "The case's numbers are too large for this precision; check them and their units."

    def storing(self) -> Array | float:
        """W that go into warming the fixed nodes."""
        return 0.0

    def total(self, values: Array) -> float:
        return float(self.part.sum(values[self.own].sum()))

    def largest(self, values: Array) -> float:
        return float(self.part.max(values[self.own].max(initial=-np.inf)))

    def held(self, temperature: Array, time: float) -> Array:
        """This temperature, with the fixed nodes at theirs."""
        boundaries = self.boundaries
        return np.where(
            self.free, temperature, boundaries.everywhere(boundaries.held @ boundaries.factors(time))
        )

    def entering(self, temperature: Array) -> Array:
        """W at each node, from its neighbours, the source, flux and convection."""
        by_boundary = self.boundaries.entering(temperature, self.load_time())
        return self.network.conducted(temperature) + self.source + by_boundary

    def on_device(self) -> dict[str, Any]:
        """Make the fields of the temperature, and return the data that every step takes."""
        domain = self.domain
        self.outer = domain.subset(self.boundaries.nodes)
        self.temperatures = domain.zeros(), domain.zeros()
        self._carry = {"carry": domain.zeros()} if domain.backend.precision == "single" else {}
        return {
            **self.clock,
            **self._carry,
            "temperature": self.temperatures[0],
            "following": self.temperatures[1],
            "film": domain.field(self.boundaries.film, self.outer),
        }

    def conduction(self, temperature: Field, finish: Finish, data: Data) -> list[Launch]:
        """The main loop. Its finish gets `conducted`, the heat entering a node at this temperature."""
        network, domain, cells = self.network, self.domain, self.part.mesh.cells
        function = cell_conduction if network.of_cells else edge_conduction
        # The commonest type goes last, where the finish is fused with it.
        kinds = sorted(
            network.of_cells, key=lambda kind: self.part.sum(self.part.owns(cells[kind][:, 0]).sum())
        )
        blocks = [(domain.entities(cells[kind]), network.of_cells[kind]) for kind in kinds]
        blocks = blocks or [(domain.entities(network.edges, reversible=True), network.conductance)]
        loops = [
            Loop(
                entities,
                function,
                {**data, "temperature": temperature, "conductance": entities.field(conductance)},
                finish if entities is blocks[-1][0] else None,
            )
            for entities, conductance in blocks
        ]
        launches = domain.assemble(*loops)
        self.strategy = domain.chosen[function.__name__]
        return launches

    def sampling(self, data: Data) -> list[Launch]:
        """Log the probes of a step that the clock has not yet counted."""
        return self.probes.launches(sample, data, self.scalars["step"], LOG_STEPS)

    def put(self, temperature: Array, carry: Array | float = 0.0) -> None:
        """Make the sum of the two the present temperature. Parts that the device gave keep their bits."""
        if not self._carry:
            self.temperatures[self.turn].write(temperature.astype(float) + carry)
            return
        rounded = temperature.astype(self.domain.backend.real)
        self.temperatures[self.turn].write(rounded)
        self._carry["carry"].write(temperature - rounded + carry)

    def parts_of(self, state: dict[str, Array]) -> list[Array]:
        """What `put` takes, from a state."""
        return [self.part.from_file_order(state[name]) for name in ("temperature", "carry") if name in state]

    def stored(self) -> dict[str, Array]:
        fields = {"temperature": self.temperatures[self.turn], **self._carry}
        return {name: self.part.collect(field) for name, field in fields.items()}

    def temperature(self) -> Array:
        """In the part's order, in double precision."""
        values = self.temperatures[self.turn].read().astype(float)
        if self._carry and self.status != "diverged":
            values += self._carry["carry"].read()
        return self.part.with_halo(values)

    def fields(self) -> dict[str, Array]:
        return {"temperature": self.part.in_file_order(self.temperature())}

    def report(self) -> dict[str, Any]:
        temperature = self.temperature()
        supplied = self.storing() - self.entering(temperature)
        flows = self.boundaries.flows(temperature, supplied, self.load_time())
        return {
            "boundaries": {name: {"heat_flow": flow} for name, flow in flows.items()},
            "probes": self.probes.report({"temperature": temperature}),
        }

    def failure(self) -> Failure:
        """At the node whose temperature changes fastest."""
        temperature = self.temperature()
        with np.errstate(all="ignore"):
            rates = np.where(self.free, abs(self.entering(temperature)) / self.network.capacity, 0.0)
        rates = np.nan_to_num(rates[self.own], nan=np.inf)
        node = int(rates.argmax())
        place = self.part.place_of(node)
        found = Failure(f"temperature is {temperature[node]:.3g}", "node", **place, mend=self.mend())
        return self.part.least((-rates[node], found.number), found) or found
