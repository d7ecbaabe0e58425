"""Seeded properties: meshes survive being written, and damage never gets past a clean refusal."""

import re
import warnings

import meshio
import numpy as np
import pytest
from mesh.samples import HERE, KINDS, WRITTEN, grouped, outline, read_noting, write_exodus

from femgpu.errors import InputError, InputWarning
from femgpu.mesh import cell_measures, generate, make_mesh, read_mesh, write_mesh

TRIES = 40
WORDS = [
    b"",
    b"0",
    b"-1",
    b"1",
    b"7",
    b"99999",
    b"2147483648",
    b"9" * 30,
    b"1e400",
    b"1e300",
    b"nan",
    b"1.5",
    b"x",
]
SAMPLES = ["two_parts.inp", "surface.inp", "partitioned_41.msh", "two_groups_22.msh", "index_cols_ffd.su2"]
SAMPLES += ["parametric_binary_22.msh", "box.mesh", "free.bdf", "large.bdf", "binary.vtk"]
FOREIGN = ["text.vtu", "text.vtk", "text.xdmf", "a.meshb", "a.lb8.ugrid", "a.ele", "a.exo"]


@pytest.mark.filterwarnings("ignore::femgpu.errors.InputWarning")
@pytest.mark.parametrize("name", WRITTEN)
def test_random_meshes_survive_a_write_and_a_read(name, tmp_path, capfd):
    for seed, (shape, cell) in enumerate(KINDS):
        mesh = grouped(shape, cell, seed)
        write_mesh(mesh, tmp_path / name, **WRITTEN[name])
        again, notes = read_noting(tmp_path / name)
        lost = {"regions": {}, "node_sets": {}} if name.endswith(".su2") else {}
        assert outline(again) == outline(mesh) | lost
        assert not notes
        assert not name.endswith((".msh", ".inp")) or np.array_equal(again.node_ids, mesh.node_ids)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", [name for name in WRITTEN if not name.endswith(".med")])
def test_meshio_reads_what_is_written(name, tmp_path):
    mesh = generate((3, 2, 2), irregular=True)
    write_mesh(mesh, tmp_path / name, **WRITTEN[name])
    theirs = meshio.read(tmp_path / name, "gmsh" if name.endswith(".msh") else None)
    assert np.array_equal(theirs.points, mesh.points)
    assert np.array_equal(theirs.cells_dict["tetra"], mesh.cells["tetra"])


def test_what_a_format_cannot_hold_is_reported(tmp_path):
    box = generate((2, 2))
    mesh = make_mesh(
        box.points, box.cells, boundaries={"a b": {"line": [[0, 1]]}}, node_sets={"P": [0], "p": [1]}
    )
    with (
        pytest.warns(InputWarning, match="'a b' to 'a_b'"),
        pytest.warns(InputWarning, match="left out 'P', 'p'"),
    ):
        write_mesh(mesh, tmp_path / "a.su2")
    with pytest.raises(InputError, match="cannot tell the groups 'P' and 'p' apart"):
        write_mesh(mesh, tmp_path / "a.inp")


def valid_file(name, folder):
    path, box = folder / name, generate((2, 1, 1), irregular=True)
    if name in WRITTEN:
        with warnings.catch_warnings(action="ignore"):
            write_mesh(grouped((3, 1, 1), "mixed"), path, **WRITTEN[name])
    elif name in SAMPLES:
        path.write_bytes(next(HERE.glob(f"*/{name}")).read_bytes())
    elif name.endswith(".exo"):
        write_exodus(path, box, {"wall": [(1, 1), (2, 4)]})
    else:
        options = {
            "text.vtu": {"binary": False},
            "text.vtk": {"binary": False},
            "text.xdmf": {"data_format": "XML"},
        }
        meshio.write(path, meshio.Mesh(box.points, box.cells), **options.get(name, {}))
        if name.endswith(".ele"):  # meshio spells NumPy's floats in a way of its own
            np.savetxt(
                path.with_suffix(".node"),
                np.column_stack([range(12), box.points]),
                header="12 3 0 0",
                comments="",
            )
    return path


def damaged(data, random):
    at, lines = random.integers(len(data)), data.splitlines(keepends=True)
    line = random.integers(len(lines))
    words = list(re.finditer(rb"[\w.+-]+", data))
    word = words[random.integers(len(words))]
    return [
        data[:at],
        data[:at] + random.bytes(1) + data[at + 1 :],
        data[:at] + data[at + random.integers(1, 40) :],
        data[:at] + b"\xff\xff\xff\x7f" + data[at + 4 :],
        data[: word.start()] + WORDS[random.integers(len(WORDS))] + data[word.end() :],
        b"".join(lines[:line] + lines[line + 1 :]),
        b"".join(lines[: line + 1] + lines[line:]),
    ][random.integers(7)]


@pytest.mark.filterwarnings("error", "ignore::femgpu.errors.InputWarning")
@pytest.mark.parametrize("name", [*WRITTEN, *SAMPLES, *FOREIGN])
def test_damage_gives_a_sound_mesh_or_a_clean_refusal(name, tmp_path, capfd):
    path = valid_file(name, tmp_path)
    read_mesh(path)
    capfd.readouterr()
    data, random, refused = path.read_bytes(), np.random.default_rng(list(name.encode())), 0
    for _ in range(TRIES):
        path.write_bytes(damaged(data, random))
        try:
            mesh = read_mesh(path)
        except InputError as error:
            assert str(error).startswith(str(path))
            refused += 1
        else:
            assert all((cell_measures(mesh.points, *item) > 0).all() for item in mesh.cells.items())
    assert refused
    assert capfd.readouterr() == ("", "")
