"""How a GPU block walks its tile of edges, a chunk at a time, as `neighbours` and `steps` planned it."""

from typing import Any, NamedTuple

import numpy as np

from femgpu.assembly.entities import EntityField
from femgpu.assembly.loop import Data
from femgpu.assembly.strategies.neighbours import Neighbours, Room
from femgpu.assembly.strategies.staged import Reader, Staged
from femgpu.assembly.strategies.steps import IDLE, PLACES
from femgpu.assembly.tables import Table
from femgpu.assembly.work import Work
from femgpu.backends import Backend
from femgpu.kernel.builder import Kernel, Variables
from femgpu.kernel.values import INT, Value
from femgpu.pointwise import maximum, minimum, where

_WORD = np.dtype(np.uint16)
_STEPS_AHEAD = 3  # at which entity data are asked for
_OPERATIONS_A_NUMBER = 6  # below which evaluating an edge again is cheaper than handing on its results


class Chunks:
    """The chunks of all tiles, on the device."""

    def __init__(self, backend: Backend, plan: Neighbours, room: Room) -> None:
        self.room = room
        self.words, self.lists = (Table.of(backend, each, _WORD) for each in (plan.words, plan.lists))
        self.halos, self.slices = (Table.of(backend, each) for each in (plan.halos, plan.slices))


class _Share(NamedTuple):
    """A thread's part of a chunk."""

    chunk: Any
    run: Any
    counts: Any
    own_list: Any


def _received(k: Kernel, value: Any, sender: Any) -> Any:
    """A sign or a constant factor is applied afterwards, where that is free."""
    if not isinstance(value, Value):
        return value
    if value.op == "neg":
        return -_received(k, value.args[0], sender)
    if value.op == "mul" and value.args[1].op == "constant":
        return _received(k, value.args[0], sender) * value.args[1]
    return k.receive(value, sender)


class EdgeWalk:
    """Starts to stage the first chunk, with all that `works` read. The caller awaits that."""

    def __init__(self, k: Kernel, chunks: Chunks, plan: Any, works: list[Work], node: Any) -> None:
        room = self._room = chunks.room
        self._k, self._chunks, self._plan, self._works, self._node = k, chunks, plan, works, node
        # A thread loads one word past its last, so something must follow these.
        self._words, self._lane = k.shared(room.steps * room.nodes, _WORD), k.thread % room.warp
        self._first_word = k.thread // room.warp * (room.steps * room.warp)
        places = room.nodes + room.halo
        most = (k.target.shared_bytes // 2 - k.shared_bytes) // (places * k.real.itemsize)
        self._staged = Staged(k, places, [x for each in works for x in each.survey.columns], most)
        if not self._staged.width:
            k.shared(room.warp, _WORD)
        halo, self._share, self._further, self._more = self._header(k.block)
        self._staged.fetch(k.thread, node)
        self._stage(works[0], halo, self._share)

    def _header(self, chunk: Any) -> tuple[list[Any], _Share, Any, Any]:
        """The halo nodes that this thread stages, its share, and the tile's further chunks."""
        k, chunks, room = self._k, self._chunks, self._room
        places = [minimum(n + k.thread, room.halo - 1) for n in range(0, room.halo, room.nodes)]
        halo = [chunks.halos.load(k, chunk * room.halo + place, once=True)[0] for place in places]
        thread = chunk * room.nodes + k.thread
        run, counts, further, more = chunks.slices.load(k, thread // room.warp, once=True)
        return halo, _Share(chunk, run, counts, *chunks.lists.load(k, thread, once=True)), further, more

    def _row(self, run: Any, column: Any, later: int = 0) -> Any:
        return column + run * self._room.warp + later * self._room.warp

    def _stage(self, work: Work, halo: list[Any], share: _Share) -> None:
        k, room = self._k, self._room
        for turn, node in enumerate(halo):
            place = k.thread + turn * room.nodes
            with k.when((node >= 0) & (place < room.halo)):
                self._staged.fetch(place + room.nodes, node)
        width = min(k.target.access_bytes // _WORD.itemsize, room.warp)
        for start in range(0, room.steps * room.warp, width * room.warp):
            word = self._lane * width + start
            with k.when(word < share.counts % PLACES * room.warp):
                source = self._chunks.words.address(k, share.run * room.warp + word, 0)
                k.copy(self._words, self._first_word + word, *source, width)
        for step in range(_STEPS_AHEAD):
            work.prefetch(k, self._plan, self._row(share.run, self._lane, step))

    def totals(self, work: Work, own: Data, start: list[Any]) -> list[Any]:
        """The thread's totals. A second walk goes backwards, from the chunk that the first left staged."""
        k = self._k
        total, state = k.variables(start, k.real), k.variables(self._share, INT)
        with k.loop(0, self._more + 1) as turn:
            with k.when(turn > 0):
                place = turn if work is self._works[0] else self._more - turn
                halo, share, _, _ = self._header(where(place > 0, self._further + place - 1, k.block))
                state.set(share)
                k.barrier()
                self._stage(work, halo, share)
                k.await_copies()
                k.barrier()
            self._walk(work, own, total, _Share(*state.get()))
        self._share = _Share(*state.get())
        return total.get()

    def _reader(self, chunk: Any, place: Any) -> Reader:
        k, room = self._k, self._room
        (outside,) = self._chunks.halos.load(k, chunk * room.halo + maximum(place - room.nodes, 0))
        return self._staged.reader(place, where(place < room.nodes, k.block * room.nodes + place, outside))

    def _walk(self, work: Work, own: Data, total: Variables, share: _Share) -> None:
        """The steps that the warp takes together, and then each thread's own, which have no branches."""
        k, plan, warp, lane = self._k, self._plan, self._room.warp, self._lane
        mine, together = self._staged.reader(k.thread, self._node), share.counts // PLACES
        length, column = share.own_list // warp, share.own_list % warp
        upcoming = k.variables(k.load(self._words, self._first_word + lane), INT)

        def advance(step: Any) -> tuple[Any, Any, dict[EntityField, list[Any]]]:
            """This step's word, row and entity data. Those of later steps are asked for."""
            (word,), row = upcoming.get(), self._row(share.run + step, column)
            upcoming.set(k.load(self._words, self._first_word + lane + step * warp + warp))
            data = work.entity_data(k, plan, row, once=True)
            with k.when(step + _STEPS_AHEAD < length):
                work.prefetch(k, plan, self._row(share.run + step, column, _STEPS_AHEAD))
            return word, row, data

        def evaluate(place: Any, row: Any, data: dict[EntityField, list[Any]]) -> list[list[Any]]:
            return work.contributions_of(k, plan, row, [mine, self._reader(share.chunk, place)], own, data)

        def add(values: list[Any]) -> None:
            total.set(work.parts.combined(total.get(), values))

        with k.loop(0, together, hoist=True) as step:
            word, row, data = advance(step)
            (values, handed), sender = evaluate(word % PLACES, row, data), word % IDLE // PLACES
            with k.when(word < IDLE):
                add(values)
            again = own or work.survey.operations < _OPERATIONS_A_NUMBER * len(set(map(id, handed)))
            if again:
                data = {
                    item: [k.receive(x, sender) * (-1 if item.oriented else 1) for x in numbers]
                    for item, numbers in data.items()
                }
            else:
                handed = [_received(k, value, sender) for value in handed]
            with k.when(sender != lane):
                add(evaluate(k.thread - lane + sender, None, data)[0] if again else handed)
        with k.loop(together, length, hoist=True) as step:
            add(evaluate(*advance(step))[0])
