"""Planning the steps of a slice: at which each thread of a warp takes which of its node's edges.

A warp takes as many steps as its longest list has. So a node with a long list drops edges to other nodes of
the warp, and receives its share from their threads. Those steps come first, and every thread takes them. The
word of one of them is place + PLACES * sender + IDLE, where a thread that receives nothing is its own sender,
and one without an edge is idle. The word of a later step is the place alone.

Both functions take the nodes' lists (`start`, `entries`), each entry's place and step, the tile and turn of
each group of slices, a `Room`, and for each slice its first run, its steps and its shared steps.
"""

import numpy as np

from femgpu.arrays import Array
from femgpu.assembly.strategies.banks import BANKS
from femgpu.jit import compiled

PLACES, IDLE = 2**10, 2**15
_ANY_STEP, _DROPPED = -1, -2


@compiled
def _in_turn(place: int, turn: int, room: Array) -> bool:
    return (turn == 0 or place >= room[0] + turn * room[1]) and place < room[0] + (turn + 1) * room[1]


@compiled
def _first_free(taken: int) -> int:
    step = 0
    while taken >> step & 1:
        step += 1
    return step


@compiled
def _bank(sender: int, lane: int) -> int:
    """The bank, among those of its group of threads, in which a sender reads this lane's node."""
    return sender - sender % BANKS + lane % BANKS


@compiled
def _hand_over(
    start: Array, entries: Array, steps: Array, entry: int, lane: int, sender: int, step: int, state: Array
) -> None:
    """Drop an entry of this lane's, whose share the other end sends at this step.

    state : for each lane its excess and its edges within the warp that are still open; and as bits, the steps
        at which a lane sends, at which it receives, and at which a sender reads a bank
    """
    for twin in range(start[sender], start[sender + 1]):
        if entries[twin] == entries[entry] ^ 1:
            steps[twin] = step
    steps[entry] = _DROPPED
    state[0, lane] -= 1
    state[1, lane] -= 1
    state[1, sender] -= 1
    state[2, sender] |= 1 << step
    state[3, lane] |= 1 << step
    state[4, _bank(sender, lane)] |= 1 << step


@compiled
def _drop_excess(
    start: Array, entries: Array, places: Array, steps: Array, offset: int, limit: int, state: Array
) -> int:
    """Drop each lane's excess, the hardest first. Returns the shared steps, or -1 if that cannot be done."""
    warp, shared = state.shape[1], 0
    while True:
        lane, least = -1, 1 << 30
        for other in range(warp):
            if state[0, other] > 0 and state[1, other] - state[0, other] < least:
                lane, least = other, state[1, other] - state[0, other]
        if lane < 0:
            return shared
        best, most = -1, 0
        for entry in range(start[lane], start[lane + 1]):
            other = places[entry] - offset
            if 0 <= other < warp and other != lane and steps[entry] == _ANY_STEP:
                ease = state[1, other] - state[0, other] + warp * (state[0, other] <= 0)
                if ease > most and start[other] < start[other + 1]:  # a hub has no list
                    best, most = entry, ease
        if best < 0:
            return -1
        sender = places[best] - offset
        step = _first_free(state[2, sender] | state[3, lane])
        if step >= limit:
            return -1
        _hand_over(start, entries, steps, best, lane, sender, step, state)
        shared = max(shared, step + 1)


@compiled
def _drop_spare(
    start: Array, entries: Array, places: Array, steps: Array, offset: int, shared: int, state: Array
) -> None:
    """Drop whatever else the shared steps can carry without a further cycle, which spares its data's load."""
    warp = state.shape[1]
    for lane in range(warp):
        for entry in range(start[lane], start[lane + 1]):
            sender = places[entry] - offset
            if 0 <= sender < warp and sender != lane and steps[entry] == _ANY_STEP:
                step = _first_free(state[2, sender] | state[3, lane] | state[4, _bank(sender, lane)])
                if step < shared and start[sender] < start[sender + 1]:
                    _hand_over(start, entries, steps, entry, lane, sender, step, state)


@compiled
def share_edges(
    begin: int,
    end: int,
    start: Array,
    entries: Array,
    places: Array,
    steps: Array,
    turns: Array,
    room: Array,
    slices: Array,
) -> None:
    """Find few steps for each slice, and mark the entries that are dropped or must come at a certain step."""
    warp, warps = room[3], room[0] // room[3]
    counts, state = np.zeros((2, warp), np.int64), np.zeros((5, warp), np.int64)
    for part in range(begin, end):
        tile, turn, offset = turns[part // warps, 0], turns[part // warps, 1], part % warps * warp
        mine, most, total, shared = start[tile * room[0] + offset :], 0, 0, 0
        for lane in range(warp):
            length = inner = 0
            for entry in range(mine[lane], mine[lane + 1]):
                length += _in_turn(places[entry], turn, room)
                inner += turn == 0 and 0 <= places[entry] - offset < warp
            counts[0, lane], counts[1, lane] = length, inner
            most, total = max(most, length - inner), total + 2 * length - inner
        most = max(most, -(-total // (2 * warp)))
        while turn == 0:
            for entry in range(mine[0], mine[warp]):
                steps[entry] = _ANY_STEP
            for lane in range(warp):
                state[0, lane], state[1, lane] = counts[0, lane] - most, counts[1, lane]
                state[2, lane] = state[3, lane] = state[4, lane] = 0
            shared = _drop_excess(mine, entries, places, steps, offset, min(most, room[2]), state)
            if shared >= 0:
                _drop_spare(mine, entries, places, steps, offset, shared, state)
                break
            most += 1
        slices[part, 1], slices[part, 2] = most, shared


@compiled
def _cheapest(waiting: Array, count: int, places: Array, banks: Array, worst: int) -> int:
    """The waiting entry that adds no cycle to this step, and whose bank has the most still to come.

    banks : for each bank the different places that this step reads, the last of them, and the entries left
    """
    best, least = 0, 1 << 30
    for choice in range(count):
        place = places[waiting[choice]]
        bank = place % BANKS
        same = banks[1, bank] == place
        cost = (banks[0, bank] >= worst and not same) * (1 << 20) - banks[2, bank] - 4 * same
        if cost < least:
            best, least = choice, cost
    return best


@compiled
def deal_steps(
    begin: int,
    end: int,
    start: Array,
    entries: Array,
    places: Array,
    steps: Array,
    turns: Array,
    room: Array,
    slices: Array,
    rows: Array,
    words: Array,
    lengths: Array,
) -> None:
    """Give every entry a step, so that neighbouring threads mostly read different banks, or one place."""
    warp, warps, group = room[3], room[0] // room[3], min(BANKS, room[3])
    banks, counts = np.zeros((3, BANKS), np.int64), np.zeros(group, np.int64)
    for part in range(begin, end):
        tile, turn, offset = turns[part // warps, 0], turns[part // warps, 1], part % warps * warp
        first, longest, shared = slices[part, 0] * warp, slices[part, 1], slices[part, 2]
        mine = start[tile * room[0] + offset :]
        waiting = np.zeros((group, longest), np.int64)
        chosen = np.zeros((longest, warp), np.int64)  # one more than the entry
        for row in range(shared * warp):
            words[first + row] = PLACES * (row % warp)
        for base in range(0, warp, group):
            for n in range(group):
                for entry in range(mine[base + n], mine[base + n + 1]):
                    if steps[entry] != _DROPPED and _in_turn(places[entry], turn, room):
                        banks[2, places[entry] % BANKS] += 1
                        if steps[entry] == _ANY_STEP:
                            waiting[n, counts[n]] = entry
                            counts[n] += 1
                        else:
                            receiver, chosen[steps[entry], base + n] = places[entry] - offset, entry + 1
                            words[first + steps[entry] * warp + receiver] += PLACES * (base + n - receiver)
            for step in range(longest):
                worst, place = 1, 0
                for bank in range(BANKS):
                    banks[0, bank], banks[1, bank] = 0, -1
                # Threads that send have no choice, and so go first.
                for n in range(2 * group):
                    lane, entry = base + n % group, chosen[step, base + n % group] - 1
                    if n >= group and entry < 0 and counts[n - group]:
                        choice = _cheapest(waiting[n - group], counts[n - group], places, banks, worst)
                        counts[n - group] -= 1
                        entry = waiting[n - group, choice]
                        waiting[n - group, choice] = waiting[n - group, counts[n - group]]
                    elif n >= group or entry < 0:
                        continue
                    row, bank = first + step * warp + lane, places[entry] % BANKS
                    rows[row] = (
                        -1 - (entries[entry] >> 1) if entries[entry] & 1 else 1 + (entries[entry] >> 1)
                    )
                    place, lengths[part * warp + lane] = places[entry] - turn * room[1], step + 1
                    words[row] += place
                    banks[0, bank] += banks[1, bank] != places[entry]
                    banks[1, bank], worst = places[entry], max(worst, banks[0, bank])
                    banks[2, bank] -= 1
                for row in range(first + step * warp + base, first + step * warp + base + group):
                    if step < shared and not rows[row]:
                        words[row] += IDLE + place
                        lengths[part * warp + row % warp] = step + 1
