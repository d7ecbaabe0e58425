"""One strategy on one loop and one device: plan it, check it, and only then time it."""

import numpy as np

from femgpu import timing
from femgpu.assembly import STRATEGIES
from femgpu.bench.devices import Device
from femgpu.bench.problem import Placed, Problem
from femgpu.bench.reference import Reference
from femgpu.bench.session import Wrong
from femgpu.bench.text import Row
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer

OVERHEADS = ("plan", "compile", "allocate", "transfer")


def _check(row: Row, placed: Placed, reference: Reference) -> None:
    """Rounding spoils the last few digits. A lost or doubled contribution spoils more than half of them."""
    limit = float(np.sqrt(np.finfo(placed.domain.backend.real).eps))
    with timing.phase("check"):
        error = reference.error({name: field.read() for name, field in placed.results.items()})
    row["error"] = max(error, row.get("error", 0.0))
    if error > limit:
        raise Wrong(f"its results differ from the reference by {error:.1e}, and the limit is {limit:.1e}")


def _facts(placed: Placed) -> Row:
    chosen = dict.fromkeys(placed.domain.chosen.values())
    plans = placed.entities.plans.values()
    buffers = {each for launch in placed.launches for each in launch.arguments if isinstance(each, Buffer)}
    return {
        "chosen": " + ".join(chosen),
        "reproducible": all(STRATEGIES[name].reproducible for name in chosen),
        "memory_bytes": sum(buffer.nbytes for buffer in buffers),
        "colors": max(plan.colors for plan in plans) or None,
        "redundancy": max(plan.evaluations for plan in plans) / placed.entities.count,
        "launches": len(placed.launches),
    }


def rates(device: Device, problem: Problem, reference: Reference, timed: Row) -> Row:
    entities = {"entities_per_second": len(problem.nodes) / timed["seconds"]}
    return device.rates(reference.useful_bytes, timed) | entities


def trial(row: Row, device: Device, problem: Problem, reference: Reference, strategy: str) -> list[Launch]:
    """Fill in a row as far as it goes, and return what was timed. Raises Wrong before any time is in it."""
    watch = timing.Stopwatch()
    with timing.phase("plan"):
        placed = problem.place(device.backend, strategy, reference.shapes)
        program = device.backend.record(placed.launches)
    row |= _facts(placed)
    with timing.phase("compute"):
        program(1)
        device.backend.synchronize()
    _check(row, placed, reference)
    spent = watch.phases()
    timed = device.time_launches(placed.launches)
    _check(row, placed, reference)  # in case one evaluation leaves something behind that spoils the next
    row |= rates(device, problem, reference, timed)
    row |= {f"{name}_seconds": float(spent[name]) for name in OVERHEADS}
    return placed.launches
