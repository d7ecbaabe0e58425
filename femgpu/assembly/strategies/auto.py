"""The fixed rule behind `auto`. It never times anything, so every run makes the same choice."""

from femgpu.assembly.entities import EntityField
from femgpu.assembly.strategies.edge_tile import EdgeTile
from femgpu.assembly.strategies.gather import stores_by_node
from femgpu.assembly.strategies.tile import Tile
from femgpu.assembly.work import Work

_CHEAP_OPERATIONS = 60


def choose_strategy(work: Work) -> str:
    entities = work.entities
    for item in work.loop.data.values():
        if isinstance(item, EntityField) and item.changes and item.entities is entities:
            return next(name for name, plan in entities.plans.items() if plan in item.tables)
    target = entities.backend.target
    if EdgeTile.suits(entities) and entities.space.count >= target.tiled_from:
        return "tile"
    if work.prelude or entities.receivers == 1 or not Tile.holds(work):
        return "gather"
    if stores_by_node(entities) and work.survey.operations < _CHEAP_OPERATIONS:
        return "gather"
    # A CPU's tile adds a corner at a time, which costs more than storing one number for all of a cell's.
    if target.tile_threads == target.warp and entities.arity > 2 and all(work.survey.signs):
        return "gather-stored"
    # Too few tiles leave a GPU idle, and so small a mesh's contributions stay in its cache.
    return "gather-stored" if entities.space.count < target.tiled_from else "tile"
