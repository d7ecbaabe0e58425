"""Files that other readers get wrong, with their right values."""

import codecs
import json
import re

import pytest
from mesh.samples import HERE, centres, measure, outline, read_noting, sizes

from femgpu.errors import InputError
from femgpu.mesh import read_mesh

AWKWARD = HERE / "awkward"
EXPECTED = json.loads((AWKWARD / "expected.json").read_text())
VALID = [entry for entry in EXPECTED if "message" not in entry]
EXPORTED = sorted(path for path in (HERE / "exported").glob("*.*") if path.suffix != ".py")
TEXT = [AWKWARD / entry["file"] for entry in VALID] + [
    path for path in EXPORTED if "binary" not in path.name and path.suffix != ".med"
]


@pytest.mark.parametrize("entry", VALID, ids=lambda entry: entry["file"])
def test_valid_file_has_its_counts_and_groups(entry):
    mesh, notes = read_noting(AWKWARD / entry["file"])
    assert (mesh.dimension, len(mesh.points)) == (entry["dimension"], entry["nodes"])
    assert {kind: len(cells) for kind, cells in mesh.cells.items()} == entry["cells"]
    assert measure(mesh) == pytest.approx(entry["measure"])
    assert (sizes(mesh.boundaries), sizes(mesh.regions)) == (entry["boundaries"], entry["regions"])
    assert {name: len(nodes) for name, nodes in mesh.node_sets.items()} == entry["node_sets"]
    assert re.search(entry.get("warning", ""), notes)


@pytest.mark.parametrize(
    "entry", [each for each in EXPECTED if "message" in each], ids=lambda each: each["file"]
)
def test_broken_file_is_refused_by_name_and_cause(entry):
    path = AWKWARD / entry["file"]
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*({entry['message']})"):
        read_mesh(path)


def test_groups_lost_to_save_all_name_the_option():
    mesh, notes = read_noting(AWKWARD / "saveall_22.msh")
    assert list(mesh.empty_groups) == ["inlet", "outlet", "fluid"]
    assert "Mesh.SaveAll" in mesh.empty_groups["inlet"]
    assert "Mesh.SaveAll" in notes


def test_unglued_parts_are_counted():
    _, notes = read_noting(AWKWARD / "unglued.msh")
    assert "2 disconnected pieces" in notes
    assert "3 pairs of coincident nodes" in notes


def test_set_holds_the_cell_of_the_second_block():
    assert list(read_mesh(AWKWARD / "elset_second_block.inp").regions["Steel"]) == ["quad"]


def test_nodes_keep_the_order_and_numbers_of_the_file():
    mesh = read_mesh(AWKWARD / "sparse_ids_22.msh")
    assert mesh.node_ids.tolist() == [900, 17, 5, 4002]
    assert mesh.points.tolist() == [[2, 1], [0, 0], [0, 1], [2, 0]]
    assert mesh.cell_ids["triangle"].tolist() == [2, 3]


@pytest.mark.parametrize("path", EXPORTED, ids=lambda path: path.name)
def test_every_export_from_gmsh_is_the_same_mesh(path):
    reference = read_mesh(HERE / "exported/text_42.msh")
    mesh, notes = read_noting(path)
    assert (len(mesh.points), len(mesh.cells["tetra"])) == (
        len(reference.points),
        len(reference.cells["tetra"]),
    )
    assert measure(mesh) == pytest.approx(2)
    left = centres(mesh, "left" if "left" in mesh.boundaries else "1")
    assert left[:, 0].tolist() == [0] * sizes(reference.boundaries)["left"]
    assert ("corner nodes" in notes) == path.name.startswith("second_order")
    assert path.suffix not in (".msh", ".med") or list(mesh.regions) == ["acier trempé"]


@pytest.mark.parametrize("path", TEXT, ids=lambda path: path.name)
def test_file_saved_on_windows_is_the_same_mesh(path, tmp_path):
    lines = path.read_bytes().splitlines()
    saved = tmp_path / path.name.upper()
    saved.write_bytes(codecs.BOM_UTF8 + b" \r\n\r\n".join(lines))
    assert outline(read_noting(saved)[0]) == outline(read_noting(path)[0])
