"""The tables of a compressible flow case."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from femgpu.case.common import Boundary, Case, Run
from femgpu.case.values import Count, Formula, FormulaVector, NonNegative, Positive, Real, Table, Vector, Word

# By boundary type: the keys that it needs, and those that it may have.
_BOUNDARY_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "inlet": (("total_pressure", "total_temperature"), ("direction",)),
    "outlet": (("pressure",), ()),
    "no-slip-wall": ((), ("temperature", "velocity")),
}


class Reference(Table):
    length: Positive = 1.0
    area: Positive = 1.0
    origin: Vector | None = None  # of moments; None is zero


class FlowInitial(Table):
    """None is the free stream's value."""

    density: Formula | None = None
    velocity: FormulaVector | None = None
    pressure: Formula | None = None


class Flow(Table):
    gamma: Annotated[Real, Field(gt=1)] = 1.4
    gas_constant: Positive = 287.058
    mach: NonNegative | None = None  # None: there is no free stream, and the gas starts at rest
    angle_of_attack: Real = 0.0  # degrees
    pressure: Positive = 101325.0
    temperature: Positive = 288.15
    flux: Annotated[Literal["roe", "hllc", "rusanov"], Word] = "roe"
    order: Annotated[Count, Field(le=2)] = 2
    limiter: Annotated[Literal["venkatakrishnan", "barth-jespersen", "none"], Word] = "venkatakrishnan"
    entropy_fix: Annotated[NonNegative, Field(le=1)] | None = None  # None: the solver chooses
    reynolds: Positive | None = None  # per reference length; None is inviscid
    prandtl: Positive = 0.72
    reference: Reference = Field(default_factory=Reference)
    initial: FlowInitial = Field(default_factory=FlowInitial)

    @model_validator(mode="after")
    def _reynolds_has_a_speed(self) -> Self:
        if self.reynolds and not self.mach:
            raise ValueError("reynolds is based on the free-stream speed, so mach must be above zero")
        return self


class FlowBoundary(Boundary):
    type: Annotated[Literal["slip-wall", "symmetry", "far-field", "inlet", "outlet", "no-slip-wall"], Word]
    total_pressure: Positive | None = None
    total_temperature: Positive | None = None
    direction: Vector | None = None  # of the inflow, any length; None is along the inward normal
    pressure: Positive | None = None
    temperature: Positive | None = None  # of a no-slip wall; None is adiabatic
    velocity: FormulaVector | None = None  # of a no-slip wall, of which the part along the wall counts

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        needed, optional = _BOUNDARY_KEYS.get(self.type, ((), ()))
        unused = tuple(key for key in FlowBoundary.model_fields if key not in ("type", *needed, *optional))
        self.check_keys(f"type {self.type}", needed=needed, unused=unused)
        if self.direction is not None and not any(self.direction):
            raise ValueError("direction must not be zero")
        return self


class FlowRun(Run):
    integrator: Annotated[Literal["ssp-rk3", "ssp-rk2", "euler", "implicit"], Word] | None = None

    @model_validator(mode="after")
    def _implicit_is_steady(self) -> Self:
        if self.integrator == "implicit" and not self.steady:
            raise ValueError(
                "the implicit integrator does not follow time. Set steady = true, or use ssp-rk3"
            )
        return self


class FlowCase(Case):
    physics: ClassVar[str] = "flow"

    flow: Flow
    boundary: dict[str, FlowBoundary] = Field(default_factory=dict)
    run: FlowRun

    @model_validator(mode="after")
    def _boundaries_suit_the_flow(self) -> Self:
        for name, condition in self.boundary.items():
            if condition.type == "far-field" and self.flow.mach is None:
                raise ValueError(f"boundary {name!r} is a far field, which needs flow.mach (0 for still gas)")
            if condition.type == "no-slip-wall" and self.flow.reynolds is None:
                raise ValueError(f"boundary {name!r} is a no-slip-wall. Set flow.reynolds, or use slip-wall")
        return self
