"""The names in an output folder, its lock, and what becomes of an earlier run's results."""

import fcntl
import shutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from femgpu.errors import InputError, InputWarning
from femgpu.output.files import DRAFTS, writing

CHECKPOINT = "checkpoint.h5"
SUMMARY = "summary.json"
HISTORY = "history.csv"
OLDER_HISTORY = "history-to-step-{}.csv"
SURFACE = "surface.csv"
MESH = "mesh.h5"
SNAPSHOT = "fields.h5"
FINAL_FIELDS = {"vtu": "fields.vtu", "xdmf": "fields.xdmf"}
SERIES = "series.xdmf"
FRAMES = "series"
REPORT = "report.html"
EARLIER = "earlier"
LOCK = ".lock"

# These describe a run that has stopped, and are stale once it goes on.
ENDINGS = (SUMMARY, SURFACE, REPORT, *FINAL_FIELDS.values())
_PICTURES = ("field.png", "field-*.png", "history.png", "cp.png", "load.png", "field.gif", "field-*.gif")
# The checkpoint goes first, so that a move cut short never leaves one without its history.
_RESULTS = (CHECKPOINT, HISTORY, OLDER_HISTORY.format("*"), MESH, SNAPSHOT, SERIES, *ENDINGS, *_PICTURES)
FRAME_FILES = f"{FRAMES}/step-*.h5"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. The system frees the lock however the process ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((folder / LOCK).open("a"))
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write there: {error.strerror}. Give another --output."
            ) from None
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{folder}: another run is writing to this folder. Wait for it, or give another --output."
            ) from None
        except OSError:
            note = f"{folder}: this file system has no locks, so take care to start no other run there"
            warnings.warn(note, InputWarning, stacklevel=1)
        for draft in (*folder.glob(DRAFTS), *folder.glob(f"{FRAMES}/{DRAFTS}")):
            draft.unlink(missing_ok=True)
        yield


def clear(folder: Path, *, overwrite: bool) -> Path | None:
    """Move an earlier run's results to a new numbered folder, and return that; or delete them.

    Files that a run does not write stay where they are.
    """
    results = [path for pattern in (*_RESULTS, FRAME_FILES) for path in folder.glob(pattern)]
    with writing(folder):
        if overwrite or not results:
            for path in results:
                path.unlink()
            return None
        taken = [int(path.name) for path in folder.glob(f"{EARLIER}/*") if path.name.isdecimal()]
        archive = folder / EARLIER / str(max(taken, default=0) + 1)
        for path in results:
            target = archive / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    return archive
