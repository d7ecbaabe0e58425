"""Drawing in a second process, which imports Matplotlib while the run works.

That import takes about as long as a short run. The process reads pickled pictures and writes pickled PNGs.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from femgpu.output.pictures import Picture


class Painter:
    """Draws here, or `apart` in a process that starts now and draws once."""

    def __init__(self, *, apart: bool) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        if apart:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            command = [sys.executable, "-P", "-m", __name__]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=self._log, process_group=0
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with self._process, self._log:
                self._process.kill()

    def draw(self, pictures: "dict[str, Picture]") -> dict[str, bytes]:
        """A PNG for each picture."""
        if self._process is None:
            from femgpu.output.figures import png

            return {name: png(picture) for name, picture in pictures.items()}
        answer, _ = self._process.communicate(pickle.dumps(pictures))
        if self._process.returncode:
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RuntimeError(last_words or f"the drawing process ended with {self._process.returncode}")
        return pickle.loads(answer)


def _serve() -> None:
    # A batch system signals every process of a job; the run still wants its pictures.
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    gc.disable()
    import femgpu.output.figures  # noqa: F401

    pickle.dump(Painter(apart=False).draw(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.buffer.flush()
    os._exit(0)  # the run is waiting, and there is nothing to tidy


if __name__ == "__main__":
    _serve()
