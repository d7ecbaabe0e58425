"""Groups in VTK and XDMF files, which have only arrays on cells and nodes to hold them."""

import re
from urllib.parse import quote, unquote

import numpy as np

from femgpu.arrays import Array
from femgpu.mesh.formats.draft import Block, Draft, label_blocks

_MASK = "group_"
# The names that meshers give their arrays of labels, the most telling first.
_LABELS = (
    r"physical|material|mat_?id",
    r"(region|subdomain|zone|group|attribute|marker|label|tag|boundar|block|entity|[:_]ref$|^ref$)",
)
_NOT_LABELS = r"^vtk|global|original|rank|proc|partition|color|level|type"
_MOST_UNNAMED_LABELS = 256


def mask_name(group: str) -> str:
    """The name of the array that is 1 on a group's members. Percent signs keep it safe in any file."""
    return _MASK + quote(group, safe="")


def _label_key(arrays: dict[str, list[Array]]) -> str | None:
    """The array of labels: one named as such, or else the only one that holds a few integers."""
    keys = [
        key
        for key, parts in arrays.items()
        if not key.startswith(_MASK) and not re.search(_NOT_LABELS, key, re.IGNORECASE)
        if all(part.size == len(part) for part in parts)
    ]
    for pattern in _LABELS:
        for key in keys:
            if re.search(pattern, key, re.IGNORECASE) and all((part % 1 == 0).all() for part in arrays[key]):
                return key
    keys = [key for key in keys if all(part.dtype.kind in "iu" for part in arrays[key])]
    few = len(keys) == 1 and all(len(np.unique(part)) <= _MOST_UNNAMED_LABELS for part in arrays[keys[0]])
    return keys[0] if few else None


def group_blocks(blocks: list[Block], arrays: dict[str, list[Array]]) -> None:
    """Add the groups that arrays on the cells, one part a block, describe."""
    if key := _label_key(arrays):
        label_blocks(blocks, [part.ravel() for part in arrays[key]])
    for key, parts in arrays.items():
        for block, part in zip(blocks, parts, strict=True):
            if key.startswith(_MASK) and len(rows := np.flatnonzero(part.reshape(len(block.nodes)))):
                block.include(unquote(key.removeprefix(_MASK)), rows)


def group_nodes(draft: Draft, arrays: dict[str, Array]) -> None:
    for key, values in arrays.items():
        if key.startswith(_MASK):
            draft.node_sets[unquote(key.removeprefix(_MASK))] = np.flatnonzero(values)
