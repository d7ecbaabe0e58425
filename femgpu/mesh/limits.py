"""How large a mesh may be."""

import os

from femgpu.errors import InputError

# Six faces a cell are still numbered within int32.
MAX_COUNT = 250_000_000
MAX_FILE_BYTES = 32 * 2**30
_LEAST_BYTES_A_CELL = 150


def check_count(count: int, what: str) -> None:
    """Refuse a number of nodes or cells before anything is allocated for them."""
    if count > MAX_COUNT:
        raise InputError(f"{count:,} {what} are past the limit of {MAX_COUNT:,}. Use a coarser mesh.")
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if count * _LEAST_BYTES_A_CELL > memory:
            raise InputError(
                f"{count:,} {what} need more than this computer's {memory / 1e9:.0f} GB of memory. "
                "Use a coarser mesh or a larger computer."
            )
