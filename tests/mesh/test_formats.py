"""Formats other than Abaqus's: groups, traps and refusals."""

import meshio
import numpy as np
import pytest
from mesh.samples import HERE, centres, face_nodes, measure, read_noting, read_text, sizes, write_exodus

from femgpu.errors import InputError
from femgpu.mesh import generate, make_mesh, read_mesh, write_mesh

CORNERS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
VTK = "# vtk DataFile Version 3.0\ntitle\nASCII\n"


@pytest.mark.parametrize("name", ["a.vtu", "a.vtk", "a.xdmf", "a.mesh", "a.meshb"])
def test_labels_become_groups(tmp_path, name, capfd):
    box = generate((2, 2, 2), irregular=True)
    tets, left = box.cells["tetra"], face_nodes(box)["xmin"]["triangle"]
    cells = [("tetra", tets[:10]), ("triangle", left), ("tetra", tets[10:])]
    labels = [np.full(len(nodes), label) for (_, nodes), label in zip(cells, (0, 3, 2), strict=True)]
    meshio.write(tmp_path / name, meshio.Mesh(box.points, cells, cell_data={"medit:ref": labels}))
    capfd.readouterr()
    mesh = read_mesh(tmp_path / name)
    assert (sizes(mesh.regions), sizes(mesh.boundaries)) == ({"0": 10, "2": 38}, {"3": 8})
    assert np.array_equal(mesh.points, box.points)
    assert capfd.readouterr() == ("", "")


def test_xdmf_tags_in_a_second_grid(tmp_path):
    text = """<Xdmf Version="3.0" xmlns:xi="https://www.w3.org/2001/XInclude"><Domain>
<Grid Name="mesh"><Topology TopologyType="Triangle" NumberOfElements="2">
<DataItem Dimensions="2 3" NumberType="Int" Format="XML">0 1 2 0 2 3</DataItem></Topology>
<Geometry GeometryType="XY"><DataItem Dimensions="4 2" Format="XML">0 0 1 0 1 1 0 1</DataItem></Geometry>
</Grid>
<Grid Name="facets"><xi:include xpointer="xpointer(/Xdmf/Domain/Grid/Geometry)"/>
<Topology TopologyType="PolyLine" NumberOfElements="2">
<DataItem Dimensions="2 2" NumberType="Int" Format="XML">0 1 1 2</DataItem></Topology>
<Attribute Name="facets" Center="Cell"><DataItem Dimensions="2 1" NumberType="Int" Format="XML">4 5</DataItem>
</Attribute></Grid></Domain></Xdmf>"""
    mesh = read_text(tmp_path, "tagged.xdmf", text)
    assert [centres(mesh, name).tolist() for name in "45"] == [[[0.5, 0]], [[1, 0.5]]]


@pytest.mark.parametrize(
    ("kind", "corners", "sides"),
    [
        ("tetra", [0, 1, 3, 4], ["124", "234", "134", "123"]),
        ("wedge", [0, 1, 3, 4, 5, 7], ["1245", "2356", "1346", "123", "456"]),
        ("pyramid", [0, 1, 2, 3, 4], ["125", "235", "345", "145", "1234"]),
        ("hexahedron", range(8), ["1256", "2367", "3478", "1458", "1234", "5678"]),
    ],
)
def test_exodus_sides_follow_the_manual(tmp_path, kind, corners, sides):
    cell = make_mesh(np.array(CORNERS)[corners], {kind: [np.arange(len(corners))]})
    write_exodus(tmp_path / "a.exo", cell, {name: [(1, side)] for side, name in enumerate(sides, 1)})
    mesh = read_mesh(tmp_path / "a.exo")
    for name, group in face_nodes(mesh).items():
        assert [sorted(nodes[0] + 1) for nodes in group.values()] == [list(map(int, name))]
    assert (list(mesh.boundaries), list(mesh.regions), mesh.node_sets["9"].tolist()) == (sides, ["5"], [0, 1])


def test_tetgen_attributes_and_markers(tmp_path):
    (tmp_path / "a.1.node").write_text("4 3 0 0 # nodes\n0 0 0 0\n1 1 0 0\n2 0 1 0\n3 0 0 6\n")
    (tmp_path / "a.1.face").write_text("2 1\n0 0 1 2 -1\n1 0 1 3 0\n")
    mesh = read_text(tmp_path, "a.1.ele", "1 4 1\n0 0 1 2 3 7\n")
    assert (measure(mesh), sizes(mesh.regions), sizes(mesh.boundaries)) == (1, {"7": 1}, {"-1": 1})


def test_text_ugrid_keeps_every_digit(tmp_path):
    mesh = read_text(tmp_path, "a.ugrid", "4 1 0 1 0 0 0\n0 0 0 0.1 0 0 0 1 0 0 0 1\n1 2 3\n8\n1 2 3 4\n")
    assert (mesh.points[1, 0], sizes(mesh.boundaries)) == (0.1, {"8": 1})


def test_nastran_shell_angle_is_not_a_node(tmp_path):
    grids = "grid,11,,0.,0.,0.\ngrid,12,,2.,0.,0.\ngrid,13,,2.,1.,0.\ngrid,14,,0.,1.,0. $ last\n"
    shells = "ctria3,5,3,11,12,13,45.\nCTRIA3         6       4      11      13      14     30.\n"
    mesh = read_text(tmp_path, "a.bdf", f"{grids}{shells}enddata")
    assert (measure(mesh), sizes(mesh.regions), mesh.cell_ids["triangle"].tolist()) == (
        2,
        {"3": 1, "4": 1},
        [5, 6],
    )


def test_su2_comments_and_spacing(tmp_path):
    text = "% a = b\nndime = 2\nNPOIN=3\n0 0\n% more\n1 0\n0 2\n NELEM=\t1 \n5 0 1 2 % one\nNMARK= 1\n"
    (tmp_path / "a.su2").write_text(text + "MARKER_TAG= spare\nMARKER_ELEMS= 0")
    mesh, notes = read_noting(tmp_path / "a.su2")
    assert measure(mesh) == 1
    assert "empty: 'spare'" in notes


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.su2", "NDIME= 2\nNELEM= 999999999999\n5 0 1 2\nNPOIN= 0\n", "line 2: .*claims 999,999,999,999"),
        ("a.su2", "NDIME= 2\nNELEM= 2\n5 0 1 2\n\n10 0 1 2 3\n", "line 5: .*2-D types"),
        ("a.su2", "NDIME= 2\nNPOIN= 2\n0 0\n0,5 1\n", "line 4: .*more or fewer numbers"),
        (
            "a.msh",
            "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n1 1 1 1\n0 1 0 99999999999\n$EndNodes\n",
            "claims more",
        ),
        ("a.su2", "NDIME= 2\nNELEM= 1\n5 0 1 2\nNPOIN= 3\n0 0\n1 0\n0 1.2", "before NMARK: it is truncated"),
        ("a.msh", '(0 "a Fluent mesh")\n', "not a Gmsh mesh"),
        ("a.mesh", "Dimension 2\nVertices\n99999999999\n0 0 0\nEnd\n", "line 2: Vertices"),
        ("a.bdf", "BEGIN BULK\n", "ENDDATA"),
        ("a.bdf", "GRID,1,2,0.,0.,0.\nENDDATA\n", "local coordinate system"),
        ("a.bdf", "INCLUDE 'more.bdf'\nENDDATA\n", "INCLUDE"),
        ("a.ugrid", "99999999999 0 0 1 0 0 0\n", "truncated"),
        ("a.vtk", VTK + "DATASET STRUCTURED_POINTS\nDIMENSIONS 9999 9999 9999\n", "limit"),
        (
            "a.vtu",
            "<VTKFile><Piece NumberOfPoints='1'/><Piece NumberOfPoints='1'/></VTKFile>",
            "several pieces",
        ),
        ("a.ele", "1 4 0\n", r"cannot read .*a\.node"),
        ("a.stl", "solid", r"Use one of: \.msh"),
        ("a.su2.gz", "x", "Unpack"),
    ],
)
def test_bad_file_is_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, name, text)


def test_binary_medit_cut_between_sections_is_refused(tmp_path):
    meshio.write(tmp_path / "a.meshb", meshio.Mesh(np.array(CORNERS, float), [("hexahedron", [range(8)])]))
    (tmp_path / "b.meshb").write_bytes((tmp_path / "a.meshb").read_bytes()[:-12])
    with pytest.raises(InputError, match="file ends inside"):
        read_mesh(tmp_path / "b.meshb")


def test_cells_that_meshio_would_skip_are_refused(tmp_path):
    meshio.write(
        tmp_path / "a.vtu",
        meshio.Mesh(CORNERS, [("hexahedron", [range(8)]), ("tetra", [[0, 1, 3, 4]])]),
        binary=False,
    )
    with pytest.raises(InputError, match="type 11 are not supported"):
        read_text(tmp_path, "b.vtu", (tmp_path / "a.vtu").read_text().replace("\n12\n", "\n11\n"))


@pytest.mark.parametrize(("name", "cause"), [("missing.msh", "No such file"), ("awkward", "not a file")])
def test_bad_path_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        read_mesh(HERE / name)


@pytest.mark.parametrize("name", ["box.msh", "box.su2", "box.inp"])
def test_any_line_ends_give_the_same_mesh_and_utf_16_is_named(tmp_path, name):
    box, path = generate((2, 3)), tmp_path / name
    write_mesh(box, path)
    text = path.read_text()
    for end in ("\r", "\r\n", "\r\r\n"):
        path.write_text(text.replace("\n", end))
        again = read_mesh(path)
        np.testing.assert_array_equal(
            again.points[again.cells["triangle"]], box.points[box.cells["triangle"]]
        )
        assert again.boundaries.keys() == box.boundaries.keys()
    path.write_text(text, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        read_mesh(path)


def test_legacy_vtk_with_carriage_returns_is_refused_for_that(tmp_path):
    (tmp_path / "old.vtk").write_text("# vtk DataFile Version 2.0\rtitle\rASCII\r")
    with pytest.raises(InputError, match="carriage return"):
        read_mesh(tmp_path / "old.vtk")
