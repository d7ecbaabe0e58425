"""Help with mistyped names."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 30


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
