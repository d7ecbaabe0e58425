"""The tables that every physics shares."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from femgpu.case.values import Count, Duration, Positive, Table, Vector, Word
from femgpu.errors import InputError

STOPPING_KEYS = ("end_time", "steps", "steady")


class Run(Table):
    """When to stop and how to step. None leaves the choice to the solver."""

    end_time: Positive | None = None
    steps: Count | None = None
    steady: bool = False
    tolerance: Annotated[Positive, Field(lt=1)] = 1e-6
    max_steps: Count | None = None
    cfl: Positive | None = None
    ordering: Annotated[Literal["curve", "rcm", "none"], Word] = "curve"
    wall_time: Duration | None = None

    @model_validator(mode="after")
    def _one_way_to_stop(self) -> Self:
        chosen = [key for key in STOPPING_KEYS if getattr(self, key)]
        if not chosen:
            raise ValueError("say when to stop, with one of end_time, steps or steady = true")
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} each say when to stop. Keep one; max_steps caps a run")
        return self


class Output(Table):
    """What a run writes. `_every` counts steps, `_interval` simulated time and `_seconds` wall time."""

    format: Annotated[Literal["vtu", "xdmf"], Word] = "vtu"  # of the final fields
    fields_every: Count | None = None
    fields_interval: Positive | None = None
    history_every: Count = 1
    checkpoint_every: Count | None = None
    checkpoint_seconds: Duration = 300.0
    pictures: bool = True


class Material(Table):
    region: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    density: Positive


class Boundary(Table):
    @property
    def needs_faces(self) -> bool:
        """Whether the condition is spread over an area, so that a set of nodes cannot carry it."""
        return True


class Case(Table):
    """What FlowCase, SolidCase and HeatCase have in common."""

    physics: ClassVar[str]

    mesh: Path | None = None
    boundary: Mapping[str, Boundary] = Field(default_factory=dict)
    run: Run
    probes: dict[str, Vector] = Field(default_factory=dict)
    output: Output = Field(default_factory=Output)
    _path: Path | None = PrivateAttr(default=None)

    @property
    def path(self) -> Path | None:
        """The case file, if there is one."""
        return self._path

    def label(self, key: str = "") -> str:
        """The start of a message about a dotted key."""
        return ": ".join(filter(None, (str(self._path or "case"), key)))

    def error(self, message: str) -> InputError:
        """An error to raise, naming the case file."""
        return InputError(f"{self.label()}: {message}")

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as plain data that `load_case` takes."""
        return self.model_dump(mode="json", exclude_none=True)
