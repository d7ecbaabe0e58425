import numpy as np
import pytest

from femgpu import InputError
from femgpu.mesh import generate
from femgpu.topology import median_dual, renumber
from femgpu.topology.partition import Cutter, partition

pytest.importorskip("pymetis")


@pytest.mark.parametrize(("shape", "parts"), [((30, 20), 3), ((200, 180), 2), ((12, 12, 12), 8)])
def test_parts_are_even_and_compact(shape, parts):
    mesh = renumber(generate(shape, irregular=True)).mesh
    owners = partition(mesh, parts)
    assert np.bincount(owners).max() < 1.1 * len(owners) / parts
    ends = owners[median_dual(mesh).edges]
    assert (ends[:, 0] != ends[:, 1]).mean() < 0.25


def test_every_rank_gets_a_node_or_the_mesh_is_refused():
    mesh = generate((2, 1))
    for parts in range(2, 7):
        assert set(partition(mesh, parts)) == set(range(parts))
    with pytest.raises(InputError, match="6 nodes, too few for 7 ranks"):
        partition(mesh, 7)


@pytest.mark.parametrize("shape", [(14, 9), (5, 4, 4)])
def test_pieces_have_all_that_their_nodes_touch(shape):
    mesh, parts = renumber(generate(shape, cell="mixed", irregular=True)).mesh, 3
    mesh.node_sets["some"] = np.arange(0, len(mesh.points), 7, dtype=np.int32)
    owners, volumes = partition(mesh, parts), median_dual(mesh).volumes
    pieces = [Cutter(mesh, owners, parts, 8).piece(part) for part in range(parts)]
    for part, (piece, owned, halo_owners, halo_places) in enumerate(pieces):
        whole = piece.whole_numbers
        assert sorted(whole[:owned]) == list(np.flatnonzero(owners == part))
        places = zip(halo_owners, halo_places, strict=True)
        assert [pieces[owner].mesh.whole_numbers[place] for owner, place in places] == list(whole[owned:])
        assert (median_dual(piece).volumes[:owned] == volumes[whole[:owned]]).all()
        assert set(whole[piece.node_sets["some"]]) == set(whole) & set(mesh.node_sets["some"])
        for name, group in mesh.boundaries.items():
            for kind, rows in group.items():
                faces = mesh.faces[kind][rows]
                kept = whole[piece.faces[kind][piece.boundaries[name][kind]]]
                assert np.array_equal(kept, faces[(owners[faces] == part).any(axis=1)])
