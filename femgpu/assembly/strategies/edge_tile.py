"""`tile` for reversible edges on a GPU: a block stages a patch of nodes with its halo, and each thread keeps
a node and its totals in registers while it walks that node's edges.

An edge thus costs the loads of one node, and nothing is stored until the end. Where that shortens a warp's
longest list, one end of an edge hands the other its share.
"""

import numpy as np

from femgpu.assembly.entities import Entities
from femgpu.assembly.finishing import Finisher
from femgpu.assembly.loop import Data
from femgpu.assembly.spaces import Site, Subset
from femgpu.assembly.strategies.edge_walk import Chunks, EdgeWalk
from femgpu.assembly.strategies.hubs import Hubs
from femgpu.assembly.strategies.neighbours import Neighbours, Room, neighbours
from femgpu.assembly.strategies.plan import Plan
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.kernel.builder import Kernel
from femgpu.kernel.code import Launch
from femgpu.kernel.target import KEPT_FOR_REDUCTIONS
from femgpu.pointwise import minimum
from femgpu.topology import incidence

_HUB = 64  # edges, beyond which a node's list is summed apart
_FEWEST_COLUMNS = 48  # that shared memory must hold: two blocks of second-order flow
_NARROW = 48  # numbers that a thread keeps throughout
_FEW_TILES = 2048  # beyond which the wait for a late, long tile is too small a share to matter


def _room(entities: Entities) -> Room:
    """On a Hopper card, three blocks with 24 doubles a node just fit, and so do most tiles' halos."""
    target = entities.backend.target
    return Room(target.threads, target.threads * 15 // 8, target.warp * 3 // 4, target.warp)


def _order(entities: Entities, plan: Neighbours, room: Room) -> Table | None:
    """Each block's tile, where it pays to start with those that have the most chunks."""
    tiles = -(-entities.space.count // room.nodes)
    more = plan.slices[:: room.nodes // room.warp, -1][:tiles]
    if tiles > _FEW_TILES or not more.any():
        return None
    # A rank launches its inner tiles apart, while its halo travels.
    outer = np.arange(tiles) >= entities.inner // room.nodes
    return Table.of(entities.backend, np.lexsort((-more, outer)))


def _registers(k: Kernel, works: list[Work]) -> int | None:
    """Fewer let more blocks run at once, until shared memory is the limit."""
    kept = sum(each.parts.width for each in works) + len({x for each in works for x in each.survey.columns})
    blocks = (k.target.shared_bytes + KEPT_FOR_REDUCTIONS) // k.shared_bytes
    return None if kept > _NARROW else max(2**16 // (blocks * k.threads), 16 * k.real.itemsize)


class EdgeTile(Plan):
    fuses_preludes = True

    @staticmethod
    def suits(entities: Entities) -> bool:
        """A card with little shared memory is also slow in double precision, and had better repeat less."""
        target, room = entities.backend.target, _room(entities)
        needed = _FEWEST_COLUMNS * (room.nodes + room.halo) * target.real.itemsize
        whole = entities.reversible and entities.receivers == 2 and not isinstance(entities.space, Subset)
        return whole and target.copies_ahead and needed <= target.shared_bytes

    def __init__(self, entities: Entities) -> None:
        super().__init__(entities)
        room, lists = _room(entities), incidence(entities.nodes, entities.space.count)
        crowded = np.diff(lists.start) > _HUB
        plan = neighbours(entities.nodes, lists.of(~crowded), room)
        self.rows, self._chunks, self._hubs = plan.rows, Chunks(self.backend, plan, room), None
        self._order = _order(entities, plan, room)
        if crowded.any():
            self._hubs = Hubs(entities, lists.of(crowded), len(plan.rows))
            self.rows = np.concatenate([plan.rows, self._hubs.rows])

    def launches(self, work: Work, finisher: Finisher) -> list[Launch]:
        space, nodes, hubs = self.entities.space, self._chunks.room.nodes, self._hubs
        tiles, works = -(-space.count // nodes), [work.prelude, work] if work.prelude else [work]
        sums: dict[Work, Table] = {}
        before = hubs.launches(self, work, finisher, sums) if hubs else []
        with finisher.domain.kernel(work.name, nodes) as k:
            if self._order:
                (k.block,) = self._order.load(k, k.block)
            node = minimum(k.block * nodes + k.thread, k.number(space.count - 1))
            walk = EdgeWalk(k, self._chunks, self, works, node)
            finisher.prefetch(k, nodes, work.loop.prelude)
            k.await_copies()
            k.barrier()
            own: Data = {}
            for each in works:
                start = hubs.totals(each, sums, k, node) if hubs else each.parts.identity
                totals = each.parts.split(walk.totals(each, own, start))
                own = {**own, **totals} if each is work else each.finished(k, Site(node, space, node), totals)
            if finisher.finish.reduce:
                k.release_shared()
            finisher.emit(k, nodes, tiles, lambda k, site: dict(own))
            k.registers = _registers(k, works)
        return before + finisher.launches(k, tiles, nodes)
