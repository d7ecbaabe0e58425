"""The simulator's tiles are tiny, so plans for a real GPU's are read back here, step by step."""

import numpy as np
import pytest

from femgpu.assembly import Domain
from femgpu.assembly.strategies.edge_tile import _order
from femgpu.assembly.strategies.neighbours import Room, neighbours
from femgpu.assembly.strategies.steps import IDLE, PLACES
from femgpu.backends.cpu import CpuBackend
from femgpu.backends.cuda import gpu_target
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
                lengths, columns = divmod(plan.lists.reshape(-1, ROOM.warp)[chunk * warps + warp], ROOM.warp)
                assert together <= lengths[lane] <= steps <= ROOM.steps
                for step in range(lengths[lane]):
                    first = (run + step) * ROOM.warp
                    word = int(plan.words[first + lane])
                    if word < IDLE:
                        found.append((node, staged[word % PLACES], plan.rows[first + columns[lane]]))
                    if step < together and (sender := word % IDLE // PLACES) != lane:
                        assert plan.words[first + sender] % PLACES == thread
                        found.append((node, node - lane + sender, -plan.rows[first + columns[sender]]))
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


def test_rows_that_are_loaded_are_few_and_lie_together():
    edges, count = box_edges("curve")
    used = neighbours(edges, incidence(edges, count), ROOM).rows != 0
    assert used.sum() < 0.8 * edges.size
    assert 4 * used.reshape(-1, 4).any(axis=1).sum() < 1.1 * used.sum()


def test_long_tiles_start_first_but_never_before_inner_ones():
    edges, count = box_edges("curve")
    edges = np.concatenate([edges, [[node, 0] for node in (400, 1500) for _ in range(30)], [[1000, count]]])
    backend = CpuBackend("double")
    backend.target = gpu_target(backend.real)
    entities = Domain(count + 1, backend, owned=count).entities(edges, reversible=True)
    plan = neighbours(entities.nodes, incidence(entities.nodes, count), ROOM)
    order, inner = _order(entities, plan, ROOM).read().ravel(), 1000 // ROOM.nodes
    assert sorted(order[:inner]) == list(range(inner))
    assert sorted(order) == list(range(-(-count // ROOM.nodes)))
    more = plan.slices[order * (ROOM.nodes // ROOM.warp), -1]
    assert all((np.diff(part) <= 0).all() and part[0] > part[-1] for part in np.split(more, [inner]))
