"""The tables of a solid mechanics case."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from femgpu.case.common import Boundary, Case, Material
from femgpu.case.values import (
    Curve,
    FormulaVector,
    NonNegative,
    Positive,
    Real,
    Table,
    Vector,
    Word,
    mesh_dimension,
)


class RigidPlane(Table):
    """A fixed wall with no friction. The normal points to the side where the body is."""

    point: Vector
    normal: Vector

    @field_validator("normal")
    @classmethod
    def _has_a_direction(cls, normal: tuple[float, ...]) -> tuple[float, ...]:
        if not any(normal):
            raise ValueError("should not be zero; point it from the plane towards the body")
        return normal


class Solid(Table):
    gravity: Vector | None = None
    initial_velocity: FormulaVector | None = None
    tetra: Annotated[Literal["nodal-pressure", "standard"], Word] = "nodal-pressure"
    hourglass: Positive = 1.0  # the stiffness of those modes, over that of the cell's bending
    rigid_plane: RigidPlane | None = None


class SolidMaterial(Material):
    model: Annotated[Literal["linear-elastic", "saint-venant-kirchhoff", "neo-hookean", "j2"], Word]
    young: Positive | None = None
    poisson: Annotated[Real, Field(gt=-1, lt=0.5)] | None = None
    shear: Positive | None = None
    bulk: Positive | None = None
    yield_stress: Positive | None = None
    hardening: NonNegative | None = None  # None is perfectly plastic

    @model_validator(mode="after")
    def _keys_suit_the_model(self) -> Self:
        if self.given("young", "poisson", "shear", "bulk") not in (["young", "poisson"], ["shear", "bulk"]):
            raise ValueError("give either young and poisson, or shear and bulk")
        if self.model == "j2":
            self.check_keys("model j2", needed=("yield_stress",))
        else:
            self.check_keys(f"model {self.model}", unused=("yield_stress", "hardening"))
        return self

    @property
    def moduli(self) -> tuple[float, float]:
        """The shear and bulk moduli, whichever pair was given."""
        if self.young is not None and self.poisson is not None:
            return self.young / (2 * (1 + self.poisson)), self.young / (3 * (1 - 2 * self.poisson))
        assert self.shear is not None and self.bulk is not None
        return self.shear, self.bulk


class Displacement(Table):
    """None leaves a component free."""

    x: Real | None = None
    y: Real | None = None
    z: Real | None = None

    @field_validator("z")
    @classmethod
    def _stays_in_the_plane(cls, z: float | None, info: ValidationInfo) -> float | None:
        if mesh_dimension(info) != 2:
            return z
        if z:
            raise ValueError("the mesh is 2-D, so only x and y can move")
        return None


class SolidBoundary(Boundary):
    displacement: Displacement | None = None
    traction: Vector | None = None
    pressure: Real | None = None
    curve: Curve | None = None

    @property
    def needs_faces(self) -> bool:
        return bool(self.given("traction", "pressure"))


class SolidCase(Case):
    physics: ClassVar[str] = "solid"

    solid: Solid
    material: tuple[SolidMaterial, ...]
    boundary: dict[str, SolidBoundary] = Field(default_factory=dict)
