"""What physics writes: loops over entities, and what is done at each node afterwards.

Functions name what they need. A parameter is looked up in `data`, and may be a `Field`, an `EntityField`,
a `Scalar`, or a number or small array that is passed at launch. Numbers that a function holds by itself are
compiled in. A function runs once, on symbols, so it cannot branch on its inputs: see `femgpu.pointwise`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from femgpu.assembly.entities import Entities

Function = Callable[..., Any]
Data = Mapping[str, Any]


@dataclass(frozen=True)
class Finish:
    """Work at each node.

    function : takes the node's totals and data, and returns a dict. A name in `reduce` is combined over
        all nodes, in double precision and a fixed order, by sum, min or max; a NaN always survives.
        Any other name is a field of the data, and is written.
    conclude : runs once, on the reduced values and the scalars, and returns the scalars to change.
        Without it, each reduced value goes to the scalar of its name.
    """

    function: Function
    reduce: Mapping[str, str] = field(default_factory=dict)
    conclude: Function | None = None


@dataclass(frozen=True)
class Loop:
    """A pointwise function of each entity, whose results are combined at its nodes.

    function : sees a node field as an array with a row a corner. It returns contributions likewise, a row
        a corner: a dict of them, or just one, named `total`. A name that is an entity field of the data is
        written instead; it must not be one that the function reads.
    combine : min or max, for the names that are not summed.
    finish : see `Finish`. It must not write a field that `function` reads. Without one, `Domain.assemble`
        adds the totals to those of its next loop or, for its last, writes them to the fields of their names.
    prelude : an earlier loop over the same entities. What its finish returns is passed by name to
        `function` and `finish`, and a corner's contribution may use only that corner's row of it.
        `gather` can then do both loops in one kernel.
    """

    entities: Entities
    function: Function
    data: Data
    finish: Function | Finish | None = None
    combine: Mapping[str, str] = field(default_factory=dict)
    prelude: "Loop | None" = None
