"""Changes to a case from outside its file, as `--set` makes them."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from femgpu.case.common import STOPPING_KEYS
from femgpu.case.names import plain_key
from femgpu.errors import InputError

# Values by dotted key, or "KEY=VALUE" texts.
Overrides = Mapping[str, Any] | Iterable[str]

_PART = r""""[^"]*"|'[^']*'|[^."'=]+"""
_KEY = rf"(?:{_PART})(?:\.(?:{_PART}))*"


def _parse(text: str) -> tuple[str, Any]:
    if not (match := re.fullmatch(rf"({_KEY})\s*=(.+)", text.strip(), re.DOTALL)):
        raise InputError(f"--set {text!r}: write KEY=VALUE, as in flow.mach=0.5")
    key, value = match[1], match[2].strip()
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value


def _split(key: str) -> list[str]:
    if not re.fullmatch(_KEY, key):
        raise InputError(f"--set {key!r}: write a dotted key, as in flow.mach")
    parts = [part[1:-1] if part[0] in "\"'" else part.strip() for part in re.findall(_PART, key)]
    top = parts[0].lower()
    return [plain_key(part, (top,) if depth == 1 else ()) for depth, part in enumerate(parts)]


def _replaced(holder: Any, parts: list[str], value: Any, key: str) -> Any:
    """A copy of `holder` with `value` at `parts`. None removes a key."""
    if not parts:
        return value
    first, *rest = parts
    if isinstance(holder, list | tuple):
        if not first.isdecimal() and len(holder) == 1:
            first, rest = "0", parts
        if not first.isdecimal() or int(first) >= len(holder):
            raise InputError(f"--set {key}: {first!r} should be a place in a list, 0 to {len(holder) - 1}")
        items = list(holder)
        items[int(first)] = _replaced(holder[int(first)], rest, value, key)
        return items
    if not isinstance(holder, Mapping):
        raise InputError(f"--set {key}: {first!r} is under a value that is not a table")
    changed = {**holder, first: _replaced(holder.get(first, {}), rest, value, key)}
    return {name: item for name, item in changed.items() if item is not None}


def apply_overrides(data: Mapping[str, Any], overrides: Overrides) -> Mapping[str, Any]:
    """A changed copy of `data`. A new way to stop replaces the one in the file."""
    if isinstance(overrides, str):
        overrides = [overrides]
    pairs = list(overrides.items() if isinstance(overrides, Mapping) else map(_parse, overrides))
    stopping = [f"run.{key}" for key in STOPPING_KEYS]
    if any(key.strip().lower() in stopping and value for key, value in pairs):
        pairs = [(key, None) for key in stopping] + pairs
    for key, value in pairs:
        data = _replaced(data, _split(key), value, key)
    return data
