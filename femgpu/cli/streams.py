"""Standard streams that may be closed, full, or unable to show every letter."""

import io
import os
from typing import Any

from femgpu.errors import OutputError


class Stream:
    """After a failed write, the rest is dropped. Output that is `needed` raises, unless its reader left."""

    def __init__(self, stream: Any, *, needed: bool) -> None:
        self._stream, self._needed = stream or io.TextIOWrapper(io.BytesIO()), needed
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # What is left in the buffer would fail again when Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if self._needed and not isinstance(error, BrokenPipeError):
                raise OutputError(f"cannot write to standard output: {error.strerror}.") from error
        return len(text)
