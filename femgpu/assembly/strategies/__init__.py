"""The ways in which contributions reach the nodes. Each is written once, for every back end."""

from femgpu.assembly.strategies.atomic import Atomic
from femgpu.assembly.strategies.auto import choose_strategy
from femgpu.assembly.strategies.color import Color
from femgpu.assembly.strategies.gather import Gather
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.strategies.stored import GatherStored
from femgpu.assembly.strategies.tile import Tile

STRATEGIES: dict[str, type[Plan]] = {
    "color": Color,
    "atomic": Atomic,
    "gather": Gather,
    "gather-stored": GatherStored,
    "tile": Tile,
}

__all__ = ["STRATEGIES", "choose_strategy"]
