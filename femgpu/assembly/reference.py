"""The plain serial loop that every strategy must equal. It runs in Python, on floats, and is slow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.binding import IDENTITY, call
from femgpu.assembly.loop import Data, Function

WAYS = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def plain_call(function: Function, given: Data, data: Data) -> dict[str, Any]:
    result = call(function, {}, {**data, **given}, lambda name, value: value)
    return result if isinstance(result, dict) else {"total": result}


def serial(
    function: Function,
    nodes: Array,
    size: int,
    on_nodes: Data,
    on_entities: Data,
    constants: Data | None = None,
    combine: Mapping[str, str] | None = None,
) -> dict[str, Array]:
    """The totals at `size` nodes of calling the function for each row of `nodes` in turn."""
    totals: dict[str, Array] = {}
    for entity, corners in enumerate(nodes):
        given = {name: values[corners] for name, values in on_nodes.items()}
        given |= {name: values[entity] for name, values in on_entities.items()}
        # The branch that `where` does not choose may divide by zero.
        with np.errstate(all="ignore"):
            results = plain_call(function, given, constants or {})
        for name, rows in results.items():
            how = (combine or {}).get(name, "sum")
            if name not in totals:
                totals[name] = np.full((size, *np.shape(rows[0])), IDENTITY[how])
            for node, row in zip(corners, rows, strict=False):
                totals[name][node] = WAYS[how](totals[name][node], row)
    return totals


def serial_finish(finish: Function, size: int, on_nodes: Data, constants: Data) -> dict[str, Array]:
    """The results of calling `finish` at each node in turn."""
    with np.errstate(all="ignore"):
        rows = [
            plain_call(finish, {name: values[node] for name, values in on_nodes.items()}, constants)
            for node in range(size)
        ]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}
