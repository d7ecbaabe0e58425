"""Conflict-free sets of entities or of nodes: first fit keeps them few, then a second sweep evens them."""

import math

import numpy as np

from femgpu.arrays import Array
from femgpu.jit import compiled
from femgpu.topology.edges import neighbours
from femgpu.topology.incidence import Incidence, incidence, indices

# Entities are colored a palette at a time, with a bit for each color at each node.
_WORDS = 4
_PALETTE = 64 * _WORDS
_ONE = np.uint64(1)


@compiled
def _sweep(nodes: Array, colors: Array, taken: Array, sizes: Array, even: int) -> None:
    """Give each entity that has no color, or one with over `even` members, the first free one with fewer."""
    wanted = np.zeros(_WORDS, np.uint64)
    for color in range(len(sizes)):
        wanted[color >> 6] |= np.uint64(sizes[color] < even) << np.uint64(color & 63)
    for entity in range(len(nodes)):
        old = colors[entity]
        if old >= 0 and sizes[old] <= even:
            continue
        for word in range(_WORDS):
            free = wanted[word]
            for corner in range(nodes.shape[1]):
                if 0 <= nodes[entity, corner] < len(taken):
                    free &= ~taken[nodes[entity, corner], word]
            if not free:
                continue
            bit = free & ~(free - _ONE)
            new = 64 * word + math.frexp(float(bit))[1] - 1
            for corner in range(nodes.shape[1]):
                node = nodes[entity, corner]
                if 0 <= node < len(taken):
                    taken[node, word] |= bit
                    if old >= 0:
                        taken[node, old >> 6] &= ~(_ONE << np.uint64(old & 63))
            colors[entity] = new
            sizes[new] += 1
            if sizes[new] >= even:
                wanted[word] &= ~bit
            if old >= 0:
                sizes[old] -= 1
            break


def _color_from_palette(nodes: Array, taken: Array) -> Array:
    """Colors below _PALETTE, and -1 for the entities that fit none."""
    colors, sizes = np.full(len(nodes), -1, np.int32), np.zeros(_PALETTE, np.int64)
    _sweep(nodes, colors, taken, sizes, len(nodes) + 1)
    if used := int(np.count_nonzero(sizes)):
        _sweep(nodes, colors, taken, sizes[:used], -(-int(sizes.sum()) // used))
    return colors


def _turns(nodes: Array, count: int) -> Incidence:
    """The entities by the first palette worth trying, going by their place in their nodes' lists."""
    start, entries = incidence(nodes, count)
    place = np.arange(len(entries)) - np.repeat(start[:-1], np.diff(start))
    turn = np.zeros(len(nodes), np.int64)
    np.maximum.at(turn, entries // nodes.shape[1], place // _PALETTE)
    return incidence(turn[:, None], int(turn.max()) + 1)


def color_entities(nodes: Array, count: int) -> Array:
    """(entities,) int32 colors from zero; entities of one color share no node in range(count)."""
    nodes = indices(nodes)
    taken = np.zeros((count, _WORDS), np.uint64)
    colors = _color_from_palette(nodes, taken)
    rest = np.flatnonzero(colors < 0)
    if not len(rest):
        return colors
    # Offering every palette to all the entities at a hub would take quadratic time.
    start, entries = _turns(nodes[rest], count)
    turns = np.split(rest[entries], start[1:-1])[::-1]
    waiting, base = rest[:0], _PALETTE
    while turns or len(waiting):
        waiting = np.concatenate([waiting, turns.pop()]) if turns else waiting
        theirs = nodes[waiting]
        taken[theirs[(theirs >= 0) & (theirs < count)]] = 0
        found = _color_from_palette(theirs, taken)
        colors[waiting] = base + found
        waiting, base = waiting[found < 0], base + int(found.max(initial=-1)) + 1
    return colors


@compiled
def _sweep_nodes(start: Array, others: Array, colors: Array, sizes: Array, even: int) -> None:
    """As `_sweep`, for nodes."""
    barred_for = np.zeros(len(sizes), np.int64)
    first_wanted = 0
    for node in range(len(colors)):
        old = colors[node]
        if old >= 0 and sizes[old] <= even:
            continue
        for slot in range(start[node], start[node + 1]):
            if colors[others[slot]] >= 0:
                barred_for[colors[others[slot]]] = node + 1
        while first_wanted < len(sizes) and sizes[first_wanted] >= even:
            first_wanted += 1
        for new in range(first_wanted, len(sizes)):
            if barred_for[new] != node + 1 and sizes[new] < even:
                colors[node] = new
                sizes[new] += 1
                if old >= 0:
                    sizes[old] -= 1
                break


def color_nodes(edges: Array, count: int) -> Array:
    """(count,) int32 colors from zero; no edge joins two nodes of one color."""
    start, others = neighbours(edges[((edges >= 0) & (edges < count)).all(axis=1)], count)
    colors, sizes = np.full(count, -1, np.int32), np.zeros(np.diff(start).max(initial=0) + 1, np.int64)
    _sweep_nodes(start, others, colors, sizes, count + 1)
    if used := int(np.count_nonzero(sizes)):
        _sweep_nodes(start, others, colors, sizes[:used], -(-count // used))
    return colors


def entity_conflicts(nodes: Array, count: int, colors: Array) -> int:
    """How often an entity meets an earlier one of its color at a node. Zero for a valid coloring."""
    nodes = np.sort(nodes, axis=1)
    counted = (nodes >= 0) & (nodes < count) & (np.diff(nodes, axis=1, prepend=-1) != 0)
    uses = np.sort((colors[:, None].astype(np.int64) * count + nodes)[counted])
    return int(np.count_nonzero(uses[1:] == uses[:-1]))


def node_conflicts(edges: Array, colors: Array) -> int:
    """How many edges join two nodes of one color. Zero for a valid coloring."""
    ends = colors[edges[((edges >= 0) & (edges < len(colors))).all(axis=1)]]
    return int(np.count_nonzero(ends[:, 0] == ends[:, 1]))
