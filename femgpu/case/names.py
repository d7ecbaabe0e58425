"""Help with names that are mistyped, or typed in another letter case."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from femgpu.errors import InputError

_MOST_LISTED = 30
_OWN_NAMES = (("boundary",), ("probes",))  # tables whose keys users choose
_DEEPEST_KEY = 4


def plain_key(key: Any, within: tuple[Any, ...]) -> str:
    """A key of the table at `within`, in lower case unless it is a name of the user's own."""
    return str(key) if within in _OWN_NAMES else str(key).lower()


def with_plain_keys(value: Any, label: object, within: tuple[Any, ...] = ()) -> Any:
    """A copy of a case's data with every `plain_key`."""
    if within == ("material",) and isinstance(value, list | tuple):
        return [with_plain_keys(item, label, (*within, index)) for index, item in enumerate(value)]
    if not isinstance(value, Mapping) or len(within) >= _DEEPEST_KEY:
        return value
    table = {}
    for key, item in value.items():
        if (plain := plain_key(key, within)) in table:
            dotted = ".".join(map(str, (*within, plain)))
            raise InputError(f"{label}: {dotted} is given twice, in different letter case. Keep one.")
        table[plain] = with_plain_keys(item, label, (*within, plain))
    return table


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or else lists the valid ones."""
    names = list(known)
    folded = {each.casefold(): each for each in names}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Use one of: {listing(names)}." if names else "There are none to choose from."


def listing(names: Iterable[str]) -> str:
    quoted = [repr(name) for name in names]
    more = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
