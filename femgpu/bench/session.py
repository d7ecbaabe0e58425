"""What all benchmarks share: their devices, and rows that report their own failure."""

import gc
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from femgpu import threads as host_threads
from femgpu import timing
from femgpu.backends import BACKENDS, PRECISIONS, diagnose_gpu, select_backend
from femgpu.bench.devices import Device
from femgpu.bench.report import Report
from femgpu.bench.text import Row, duration
from femgpu.errors import InputError
from femgpu.output.provenance import provenance

# Some names, as a list or with commas between them.
Names = str | Iterable[str]
_NOISY = 0.1
_REPEATS = range(3, 10_001)


class Wrong(Exception):
    """A result differs from its reference."""


class Skipped(Exception):
    """Something cannot be measured here."""


def require_equal(got: Any, wanted: Any) -> None:
    """For whole numbers, on which arithmetic is exact."""
    if differing := np.count_nonzero(got != wanted):
        raise Wrong(f"{differing:,} of {np.size(got):,} numbers differ from NumPy's")


def chosen(what: str, names: Names, known: Collection[str]) -> list[str]:
    """The names that were given, checked; "all" stands for every one."""
    texts = [names] if isinstance(names, str) else names
    given = [name for text in texts for name in text.lower().replace(",", " ").split()]
    for name in given or [""]:
        if name not in (*known, "all"):
            raise InputError(f"There is no {what} {name!r}. Use some of: {', '.join(known)}; or all.")
    return list(known) if "all" in given else list(dict.fromkeys(given))


def check_size(mib: float | None) -> None:
    if mib is not None and not (isfinite(mib) and mib > 0):
        raise InputError(f"The size is {mib:g} MiB. Give a positive one.")


@dataclass
class Session:
    report: Report
    devices: list[Device]
    progress: bool

    @contextmanager
    def row(self, *, users_input: bool = False, **labels: Any) -> Iterator[Row]:
        """A result to fill in. Whatever goes wrong inside ends this row alone, but for bad `users_input`."""
        gc.collect(1)  # frees the last row's buffers
        row: Row = labels | {"status": "ok", "seconds": None}
        try:
            yield row
        except Wrong as error:
            row |= {"status": "wrong", "reason": str(error)}
        except (Skipped, MemoryError, InputError) as error:
            if users_input and isinstance(error, InputError):
                raise
            row |= {"status": "skipped", "reason": str(error)}
        except Exception as error:
            row |= {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
        if row["status"] != "ok":
            row["seconds"] = None
        elif row["seconds"] is None:
            return  # it only prepared for other rows
        self.report.results.append(row)
        if self.progress:
            outcome = row.get("reason") or duration(row["seconds"])
            print(f"{' '.join(map(str, labels.values()))}: {outcome}", file=sys.stderr, flush=True)


def _devices(report: Report, backend: Names, precision: Names, repeats: int) -> list[Device]:
    names, precisions = chosen("back end", backend, BACKENDS), chosen("precision", precision, PRECISIONS)
    watch = timing.Stopwatch()
    if "auto" in names:
        gpu = diagnose_gpu()
        names = ["cuda", "cpu"] if gpu.usable else ["cpu"]
        if not gpu.usable:
            mend = f" {gpu.mend}" * gpu.present
            report.notes.append(f"Everything on the GPU is left out: {gpu.problem}.{mend}")
    backends = [select_backend(name, each) for name in names for each in precisions]
    startup = watch.phases()["startup"]
    devices = [Device(each, report.devices.setdefault(each.name, {}), repeats) for each in backends]
    for device in devices:
        device.facts["startup_seconds"] = startup if device.is_gpu else 0.0
    return devices


def _note_noise(report: Report) -> None:
    for name in report.devices:
        spreads = [row["spread"] for row in report.timed(backend=name) if "spread" in row]
        if spreads and (typical := float(np.median(spreads))) > _NOISY:
            report.notes.append(
                f"Times on {name} typically spread by {typical:.0%}. Something else is probably running "
                "there, so do not trust close results."
            )


@contextmanager
def _no_collections() -> Iterator[None]:
    """One that came by itself could free memory, and so wait for the GPU, in the middle of a measurement."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def session(
    report: Report,
    backend: Names = "auto",
    precision: Names = "double",
    threads: int | None = None,
    repeats: int = 7,
    progress: bool = False,
) -> Iterator[Session]:
    """These are the options of every benchmark.

    backend : `auto` is the CPU, and a GPU too if one works
    progress : print each result on standard error as it comes
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}; give 1 or more.")
    if repeats not in _REPEATS:
        raise InputError(f"repeats is {repeats}; give {_REPEATS[0]} to {_REPEATS[-1]:,}.")
    watch = timing.Stopwatch()
    with host_threads.limited(threads), _no_collections():
        yield Session(report, _devices(report, backend, precision, repeats), progress)
        report.provenance = provenance()
    _note_noise(report)
    report.seconds = {"total": watch.elapsed(), **watch.phases(), "cpu": watch.cpu()}
