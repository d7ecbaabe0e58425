import numpy as np
import pytest
from mesh.samples import centres, measure, read_noting, read_text, sizes

from femgpu.errors import InputError

NODES = """*Node
1, 0., 0., 0.
2, 1.D0, , 0.
3, 1., 1.
4, 0., 1., 0.
5, 0., 0., 1.
6, 1., 0., 1.
7, 1., 1., 1.
8, 0., 1., 1.
"""
CUBE = NODES + "*Element,\n type=C3D8R, elset=Body\n10, 1, 2, 3, 4,\n 5, 6, 7, 8\n"


def test_instances_are_shifted_then_turned(tmp_path):
    deck = f"""*Part, name=Brick
{CUBE}*End Part
*Assembly, name=A
*Instance, name=First, part=BRICK
*End Instance
*Instance, name="Second one", part=brick
2., 0., 0.
0., 0., 0., 0., 0., 1., 90.
*End Instance
*Elset, elset=Both
First.Body, "Second one.10"
*Elset, elset=_Top_S2, internal, instance="Second one"
10,
*Surface, type=ELEMENT, name=Top
_Top_S2, S2
*End Assembly
"""
    mesh = read_text(tmp_path, "deck.inp", deck)
    assert sizes(mesh.regions) == {"First.Body": 1, "Second one.Body": 1, "Both": 2}
    np.testing.assert_allclose(centres(mesh, "Top"), [[-0.5, 2.5, 1]])


@pytest.mark.parametrize(
    ("element", "faces"),
    [
        ("C3D4\n1, 1, 2, 4, 5", ["124", "125", "245", "145"]),
        ("C3D6\n1, 1, 2, 4, 5, 6, 8", ["124", "568", "1256", "2468", "1458"]),
        ("C3D8\n1, 1, 2, 3, 4, 5, 6, 7, 8", ["1234", "5678", "1256", "2367", "3478", "1458"]),
        ("CPS4\n1, 1, 4, 3, 2", ["14", "34", "23", "12"]),
    ],
)
def test_surface_labels_follow_the_manual(tmp_path, element, faces):
    surfaces = "".join(f"*Surface, name={face}\n1, s{side}\n" for side, face in enumerate(faces, 1))
    mesh = read_text(tmp_path, "deck.inp", f"{NODES}*Element, type={element}\n{surfaces}")
    for face in faces:
        ((kind, rows),) = mesh.boundaries[face].items()
        assert sorted(mesh.node_ids[mesh.faces[kind][rows[0]]]) == list(map(int, face))


def test_surface_without_labels_is_the_free_faces(tmp_path):
    wedges = "*Element, type=C3D6, elset=All\n1, 1, 2, 3, 5, 6, 7\n2, 1, 3, 4, 5, 7, 8\n"
    mesh = read_text(
        tmp_path, "deck.inp", f"{NODES}{wedges}*Surface, name=Skin\nAll,\n*Surface, name=Half\n2\n"
    )
    assert sizes(mesh.boundaries) == {"Skin": 8, "Half": 4}


def test_sets_nest_grow_and_generate(tmp_path):
    sets = """*Nset, nset=Odd, generate
1, 999999999999, 2
*NSET, NSET=More
odd, 2
*nset, nset=MORE
4
*Nset, nset=Every, elset=Body
*Surface, type=node, name=Tip
Odd, 1.
"""
    mesh = read_text(tmp_path, "deck.inp", CUBE + sets)
    found = {name: "".join(map(str, mesh.node_ids[nodes])) for name, nodes in mesh.node_sets.items()}
    assert found == {"Odd": "1357", "More": "123457", "Every": "12345678", "Tip": "1357"}


def test_includes_may_hold_cards_or_data(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/nodes.txt").write_text(NODES.removeprefix("*Node\n"))
    (tmp_path / "sub/mesh.inp").write_text("*Node, input=nodes.txt\n" + CUBE.removeprefix(NODES))
    assert measure(read_text(tmp_path, "deck.inp", "*Heading\na * b\n*INCLUDE, INPUT=sub\\mesh.inp\n")) == 1


def test_local_system_places_the_nodes(tmp_path):
    mesh = read_text(tmp_path, "deck.inp", "*System\n5, 0, 0, 5, 1, 0\n" + CUBE)
    np.testing.assert_allclose(mesh.points[1], [5, 1, 0])


def test_springs_are_left_out_with_a_warning(tmp_path):
    (tmp_path / "deck.inp").write_text(CUBE + "*Element, type=SPRINGA\n11, 1, 2\n*Elset, elset=All\n10, 11\n")
    mesh, notes = read_noting(tmp_path / "deck.inp")
    assert sizes(mesh.regions) == {"Body": 1, "All": 1}
    assert "SPRINGA" in notes


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        ("*Include, input=deck.inp\n", "line 1: .*includes itself"),
        ("*Include, input=gone.inp\n", "'gone.inp' is missing"),
        (CUBE + "*Elset, elset=A\nNobody\n", "line 14: .*'Nobody'"),
        (CUBE + "*Nset, nset=A\n99\n", "node 99"),
        (CUBE + "*Surface, name=A\n10, S7\n", "side that element 10 lacks"),
        (CUBE + "*Ngen\n1, 5\n", "NGEN is not supported"),
        (CUBE + "*Node\n8, 3, 3, 3\n", "node 8 is defined twice"),
        (CUBE.replace("7, 8\n", "7\n"), "ends early"),
        (CUBE.replace("3, 1., 1.", "3, 1., 1.x"), "line 4: '1.x' is not a number"),
        (CUBE.replace(" 5, 6,", " 5, 6.5,"), "line 13: '6.5' is not a whole number"),
        ("*Part, name=P\n" + CUBE, "truncated"),
    ],
)
def test_bad_deck_is_refused(tmp_path, deck, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, "deck.inp", deck)
