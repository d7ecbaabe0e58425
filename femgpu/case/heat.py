"""The tables of a heat conduction case."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from femgpu.case.common import Boundary, Case, Material
from femgpu.case.values import Curve, Formula, NonNegative, Positive, Real, Table, Word


class Heat(Table):
    initial: Formula = 0.0
    source: Formula = 0.0  # power a unit volume
    formulation: Annotated[Literal["edge", "element"], Word] = "edge"


class HeatMaterial(Material):
    conductivity: Positive
    specific_heat: Positive


class Convection(Table):
    coefficient: NonNegative
    ambient: Real


class HeatBoundary(Boundary):
    temperature: Real | None = None
    heat_flux: Real | None = None  # into the body
    convection: Convection | None = None
    curve: Curve | None = None

    @model_validator(mode="after")
    def _fixed_or_loaded(self) -> Self:
        if self.temperature is not None:
            self.check_keys("a fixed temperature", unused=("heat_flux", "convection"))
        return self

    @property
    def needs_faces(self) -> bool:
        return bool(self.given("heat_flux", "convection"))


class HeatCase(Case):
    physics: ClassVar[str] = "heat"

    heat: Heat
    material: tuple[HeatMaterial, ...]
    boundary: dict[str, HeatBoundary] = Field(default_factory=dict)
