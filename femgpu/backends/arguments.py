"""A launch's arguments as machine words."""

import numpy as np

from femgpu.arrays import Array
from femgpu.kernel.code import Launch
from femgpu.kernel.target import Buffer


def packed(launch: Launch) -> Array:
    """Eight bytes an argument, each at the start of its word."""
    words = np.zeros(len(launch.arguments), np.uint64)
    for slot, ((number, _), argument) in enumerate(
        zip(launch.code.parameters, launch.arguments, strict=True)
    ):
        if isinstance(argument, Buffer):
            words[slot] = argument.address
        else:
            words[slot : slot + 1].view(launch.code.types[number])[0] = argument
    return words
