"""The fixed rule behind `auto`. It never times anything, so a run's bits do not depend on the weather."""

from femgpu.assembly.entities import EntityField
from femgpu.assembly.strategies.gather import stores_by_node
from femgpu.assembly.strategies.tile import Tile
from femgpu.assembly.work import Work

_CHEAP_OPERATIONS = 60


def choose_strategy(work: Work) -> str:
    entities = work.entities
    for item in work.loop.data.values():
        if isinstance(item, EntityField) and item.changes and item.entities is entities:
            return next(name for name, plan in entities.plans.items() if plan in item.tables)
    if work.loop.prelude or entities.receivers == 1 or not Tile.holds(work):
        return "gather"
    if stores_by_node(entities) and work.survey.operations < _CHEAP_OPERATIONS:
        return "gather"
    # Too few tiles leave a GPU idle, and so small a mesh's contributions stay in its cache.
    return "gather-stored" if entities.space.count < entities.backend.target.tiled_from else "tile"
