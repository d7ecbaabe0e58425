"""The simulator's tiles are tiny, so plans for a real GPU's are read back here, step by step."""

import numpy as np
import pytest

from femgpu.assembly.strategies.neighbours import Room, neighbours
from femgpu.assembly.strategies.steps import IDLE, PLACES
from femgpu.mesh import generate
from femgpu.topology import incidence, renumber
from femgpu.topology.edges import unique_edges

ROOM = Room(nodes=128, halo=240, steps=24, warp=32)


def walked(plan, count):
    """(node, other node, row) for all that threads evaluate or receive; a received edge is turned."""
    tiles, warps, found = -(-count // ROOM.nodes), ROOM.nodes // ROOM.warp, []
    for tile in range(tiles):
        _, _, further, more = plan.slices[tile * warps]
        own = tile * ROOM.nodes + np.arange(ROOM.nodes)
        for chunk in (tile, *range(further, further + more)):
            staged = np.concatenate([own, plan.halos.reshape(-1, ROOM.halo)[chunk]])
            for thread, node in enumerate(own):
                warp, lane = divmod(thread, ROOM.warp)
                run, counts, _, _ = plan.slices[chunk * warps + warp]
                together, steps = divmod(counts, PLACES)
                length = max(together, plan.lengths[chunk * ROOM.nodes + thread])
                assert length <= steps <= ROOM.steps
                for step in range(length):
                    first = (run + step) * ROOM.warp
                    word = int(plan.words[first + lane])
                    if word < IDLE:
                        found.append((node, staged[word % PLACES], plan.rows[first + lane]))
                    if step < together and (sender := word % IDLE // PLACES) != lane:
                        assert plan.words[first + sender] % PLACES == thread
                        found.append((node, node - lane + sender, -plan.rows[first + sender]))
    return found


def box_edges(ordering):
    mesh = renumber(generate((11, 11, 11), irregular=True), ordering).mesh
    return unique_edges(mesh), len(mesh.points)


def dense_edges():
    return np.random.default_rng(0).integers(0, 300, (7000, 2)).astype(np.int32), 290


@pytest.mark.parametrize("make", [lambda: box_edges("curve"), lambda: box_edges("random"), dense_edges])
def test_every_node_gets_each_of_its_edges_once(make):
    edges, count = make()
    wanted = [(a, b, 1 + n) for n, (a, b) in enumerate(edges) if a < count]
    wanted += [(b, a, -1 - n) for n, (a, b) in enumerate(edges) if b < count]
    assert sorted(walked(neighbours(edges, incidence(edges, count), ROOM), count)) == sorted(wanted)


def test_handing_on_shortens_the_lists():
    edges, count = box_edges("curve")
    lists = incidence(edges, count)
    longest = np.diff(lists.start).reshape(-1, ROOM.warp).max(axis=1)
    assert len(neighbours(edges, lists, ROOM).rows) < 0.85 * longest.sum() * ROOM.warp
