"""Reading a case, and saying in plain words what is wrong with it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from femgpu.case.common import Case
from femgpu.case.flow import FlowCase
from femgpu.case.heat import HeatCase
from femgpu.case.names import suggest, with_plain_keys
from femgpu.case.overrides import Overrides, apply_overrides
from femgpu.case.solid import SolidCase
from femgpu.errors import InputError

AnyCase = TypeVar("AnyCase", bound=Case)
CaseSource = str | os.PathLike[str] | Mapping[str, Any] | Case

CASES: dict[str, type[Case]] = {kind.physics: kind for kind in (FlowCase, SolidCase, HeatCase)}
LARGEST_FILE = 4 << 20  # bytes
_MOST_FAULTS = 5
_IN_TOML_TERMS = {
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "tuple_type": "should be a list in square brackets",
    "path_type": "should be a file name in quotes",
}


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            content = file.read(LARGEST_FILE + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: the case is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read the case: {error.strerror}. Check the path.") from None
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path}: a case may hold at most {LARGEST_FILE >> 20} MiB. Is this the mesh?")
    try:
        return tomllib.loads(content)
    except (ValueError, RecursionError) as error:
        hint = "Text goes in quotes, decimals take a point, and paths use / rather than \\."
        if path.suffix.lower() != ".toml":
            hint += " If this is a mesh, `femgpu init` writes a case for it."
        raise InputError(f"{path}: not valid TOML: {error}. {hint}") from None


def _describe(fault: ErrorDetails) -> str:
    key, given = ".".join(map(str, fault["loc"])), fault["input"]
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "missing. Add it"
    elif fault["type"] == "literal_error":
        cause = f"unknown choice {given!r}. " + suggest(str(given), re.findall("'(.*?)'", fault["msg"]))
    elif key == "material":
        cause = "write each material as [[material]], in double brackets"
    else:
        rule = _IN_TOML_TERMS.get(fault["type"]) or fault["msg"].removeprefix("Input ").split(", unable")[0]
        cause = f"{rule}, not {given!r:.60}"
    return (f"{key}: " if key else "") + cause + ("" if cause.endswith((".", "?")) else ".")


def validate(kind: type[AnyCase], data: Any, path: Path | None, dimension: int | None = None) -> AnyCase:
    """`data` as a case. Given a mesh's dimension, vectors are checked against it."""
    try:
        case = kind.model_validate(data, context={"dimension": dimension})
    except ValidationError as error:
        faults = map(_describe, error.errors()[:_MOST_FAULTS])
        raise InputError("\n".join(f"{path or 'case'}: {fault}" for fault in faults)) from None
    case._path = path
    return case


def _physics(data: Mapping[str, Any], path: Path | None) -> type[Case]:
    named = [name for name in CASES if name in data]
    if len(named) == 1:
        return CASES[named[0]]
    known = sorted({key for kind in CASES.values() for key in kind.model_fields})
    fault = f"a case has exactly one of [flow], [solid] and [heat]; this has {' and '.join(named) or 'none'}."
    if unknown := [str(key) for key in data if key not in known]:
        fault = f"unknown key {unknown[0]!r}. {suggest(unknown[0], known)}"
    raise InputError(f"{path or 'case'}: {fault}")


def load_case(source: CaseSource, overrides: Overrides = ()) -> Case:
    """A checked FlowCase, SolidCase or HeatCase, from a TOML file, a dict of the same shape, or a case.

    `overrides` maps dotted keys to values, or lists "KEY=VALUE" texts. The mesh's path is made absolute;
    it is relative to the case file, or to the working folder if there is no file.
    """
    data: Mapping[str, Any]
    if isinstance(source, Case):
        path, data = source.path, source.model_dump(exclude_unset=True)
    elif isinstance(source, Mapping):
        path, data = None, source
    else:
        path = Path(source)
        data = _read(path)
    label = path or "case"
    # The second pass is for tables that overrides bring.
    data = dict(with_plain_keys(apply_overrides(with_plain_keys(data, label), overrides), label))
    if isinstance(data.get("mesh"), str | Path):
        named = os.path.expanduser(data["mesh"])  # noqa: PTH111 (Path's raises on a name such as ~mesh.msh)
        data["mesh"] = Path(path.parent if path else "", named).absolute()
    return validate(_physics(data, path), data, path)
