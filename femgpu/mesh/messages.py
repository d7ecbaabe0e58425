"""Errors and notes that name the mesh they are about."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from femgpu.errors import InputError, InputWarning

SAVE_AGAIN = "Export or copy the mesh again."


@contextmanager
def about(source: object) -> Iterator[None]:
    """Put the file's name in front of any InputError from the enclosed work."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


def note(source: object, text: str) -> None:
    warnings.warn(f"{source}: {text}", InputWarning, stacklevel=2)


def truncated(where: str) -> InputError:
    return InputError(
        f"the file ends inside {where}: it is truncated, or a header claims more than it holds. {SAVE_AGAIN}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
