"""The kinds of value that case files hold, and the table that holds them."""

import datetime
import math
import numbers
import re
from itertools import pairwise
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from femgpu.case.expressions import LARGEST, check_expression
from femgpu.case.names import suggest


class Table(BaseModel):
    """A TOML table. A validator refuses a value by raising ValueError with the cause and the mend."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return given

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that have a value."""
        return [key for key in keys if getattr(self, key) is not None]

    def check_keys(self, owner: str, *, needed: tuple[str, ...] = (), unused: tuple[str, ...] = ()) -> None:
        """Refuse keys that are missing for `owner`, or that it would ignore."""
        if missing := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"{owner} needs {' and '.join(missing)}")
        if extra := self.given(*unused):
            raise ValueError(f"{owner} does not use {' or '.join(extra)}; remove it")


def mesh_dimension(info: ValidationInfo) -> int | None:
    """Known only on the second pass over a case, which `check_case` makes."""
    return (info.context or {}).get("dimension")


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _not_too_large(value: Any) -> Any:
    if abs(value) > LARGEST:
        raise ValueError(f"is past the limit of {LARGEST:g}. Check the number and its units")
    return value


def _not_too_small(value: float) -> float:
    if 0 < value < 1 / LARGEST:
        raise ValueError(f"is under the limit of {1 / LARGEST:g}. Check the number and its units")
    return value


def _plain_word(value: Any) -> Any:
    return re.sub(r"[\s_]+", "-", value.strip().lower()) if isinstance(value, str) else value


def _number_or_formula(value: Any, as_number: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, str):
        check_expression(value)
        return value
    if not (isinstance(_not_a_flag(value), numbers.Real) and abs(value) < math.inf):
        raise ValueError("should be a finite number, or an expression in quotes")
    return as_number(_not_too_large(value if isinstance(value, int) else float(value)))


def _fits_the_mesh(vector: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
    dimension = mesh_dimension(info)
    if dimension is None:
        if len(vector) not in (2, 3):
            raise ValueError(f"should have 2 or 3 components, not {len(vector)}")
        return vector
    if len(vector) < dimension or any(vector[dimension:]):
        raise ValueError(f"has {len(vector)} components, but the mesh is {dimension}-D. Give {dimension}")
    return vector[:dimension]


def _times_rise(curve: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if not curve or any(later[0] <= earlier[0] for earlier, later in pairwise(curve)):
        raise ValueError("should be [[time, factor], ...] with rising times")
    return curve


def _clock_to_seconds(value: Any) -> Any:
    if isinstance(value, datetime.time):  # what TOML makes of 03:55:00 without quotes
        value = value.isoformat("seconds")
    if not isinstance(value, str):
        return value
    if not (clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", value.strip())):
        raise ValueError('should be a number of seconds, "HH:MM:SS" or "DAYS-HH:MM:SS"')
    return sum(int(part or 0) * unit for part, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))


# Marks a Literal: "Slip_Wall" is read as "slip-wall".
Word = BeforeValidator(_plain_word)

Real = Annotated[float, BeforeValidator(_not_a_flag), AfterValidator(_not_too_large)]
Positive = Annotated[Real, Field(gt=0), AfterValidator(_not_too_small)]
NonNegative = Annotated[Real, Field(ge=0), AfterValidator(_not_too_small)]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(gt=0, lt=2**53)]
Duration = Annotated[Positive, BeforeValidator(_clock_to_seconds)]
Formula = Annotated[float | str, WrapValidator(_number_or_formula)]
Vector = Annotated[tuple[Real, ...], AfterValidator(_fits_the_mesh)]
FormulaVector = Annotated[tuple[Formula, ...], AfterValidator(_fits_the_mesh)]
Curve = Annotated[tuple[tuple[Real, Real], ...], AfterValidator(_times_rise)]
