"""The fixed rule behind `auto`. It never times anything, so every run makes the same choice."""

import numpy as np

from femgpu.assembly.entities import Entities, EntityField
from femgpu.assembly.strategies.edge_tile import EdgeTile
from femgpu.assembly.strategies.gather import stores_by_node
from femgpu.assembly.strategies.tile import Tile
from femgpu.assembly.work import Work

_CHEAP_OPERATIONS = 60
_CACHED_NODES, _CHEAP_IN_CACHE = 16_000, 160  # a CPU has the time for more where it waits for no memory
_CHEAP_FACTOR = 2  # a cheap loop gains only on a mesh this much larger, whose lists no longer fit the cache
_LONGEST_LIST = 256  # that one GPU thread may walk
_LEAST_WITHIN_TILES, _SAMPLES = 0.01, 100_000  # the share of edges, and how many it is judged by


def _has_patches(entities: Entities) -> bool:
    tiles = entities.nodes[:: entities.count // _SAMPLES + 1] // entities.backend.target.threads
    return bool((tiles[:, 0] == tiles[:, 1]).sum() >= _LEAST_WITHIN_TILES * len(tiles))


def _for_gpu_edges(work: Work) -> str | None:
    entities, least = work.entities, work.entities.backend.target.tiled_from
    cheap = not work.prelude and work.survey.operations < _CHEAP_OPERATIONS
    large = entities.space.count >= (_CHEAP_FACTOR * least if cheap else least)
    if large and _has_patches(entities):
        return "tile"
    if np.bincount(entities.nodes.ravel()).max(initial=0) > _LONGEST_LIST:
        return "tile"
    return "gather" if large else None


def choose_strategy(work: Work) -> str:
    entities = work.entities
    for item in work.loop.data.values():
        if isinstance(item, EntityField) and item.changes and item.entities is entities:
            return next(name for name, plan in entities.plans.items() if plan in item.tables)
    target = entities.backend.target
    if EdgeTile.suits(entities) and (strategy := _for_gpu_edges(work)):
        return strategy
    if work.prelude or entities.receivers == 1 or not Tile.holds(work):
        return "gather"
    cheap = _CHEAP_IN_CACHE if target.is_cpu and entities.space.count < _CACHED_NODES else _CHEAP_OPERATIONS
    if stores_by_node(entities) and work.survey.operations < cheap:
        return "gather"
    # A CPU's tile adds a corner at a time, which costs more than storing one number for all of a cell's.
    if target.is_cpu and entities.arity > 2 and all(work.survey.signs):
        return "gather-stored"
    # Too few tiles leave a GPU idle, and so small a mesh's contributions stay in its cache.
    return "gather-stored" if entities.space.count < target.tiled_from else "tile"
