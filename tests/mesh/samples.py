"""Meshes with every kind of group, and a way to compare meshes however they are numbered."""

import warnings
from pathlib import Path

import numpy as np

from femgpu.errors import InputWarning
from femgpu.mesh import cell_measures, generate, make_mesh, read_mesh

HERE = Path(__file__).parent
KINDS = [((4, 3), cell) for cell in ("triangle", "quad", "mixed")]
KINDS += [((3, 2, 2), cell) for cell in ("tetra", "hexahedron", "wedge", "pyramid", "mixed")]
KIND_IDS = [f"{len(shape)}d-{cell}" for shape, cell in KINDS]
# A file's name, and the options of write_mesh.
WRITTEN = {
    "text_41.msh": {},
    "binary_41.msh": {"binary": True},
    "text_22.msh": {"version": "2.2"},
    "binary_22.msh": {"version": "2.2", "binary": True},
} | {f"mesh.{extension}": {} for extension in ("su2", "inp", "vtu", "vtk", "xdmf", "med")}


def face_nodes(mesh):
    return {
        name: {kind: mesh.faces[kind][rows] for kind, rows in group.items()}
        for name, group in mesh.boundaries.items()
    }


def shuffled(mesh, random):
    """The mesh with its nodes in another order, and the old position of each."""
    order = random.permutation(len(mesh.points))
    new = np.argsort(order)
    return make_mesh(
        mesh.points[order],
        {kind: new[nodes] for kind, nodes in mesh.cells.items()},
        boundaries={name: {k: new[n] for k, n in group.items()} for name, group in face_nodes(mesh).items()},
        regions=mesh.regions,
        node_sets={name: new[nodes] for name, nodes in mesh.node_sets.items()},
    ), order


def grouped(shape, cell, seed=0):
    """An irregular mesh of any scale, with overlapping groups, sparse ids and its nodes in random order."""
    random = np.random.default_rng(seed)
    size = 10 ** random.uniform(-6, 6) * random.uniform(1, 2, len(shape))
    box, _ = shuffled(generate(shape, size, cell, irregular=True, seed=seed), random)
    faces = face_nodes(box)

    def some(count):
        return random.choice(count, count // 2, replace=False)

    return make_mesh(
        box.points,
        box.cells,
        boundaries=faces | {"7": faces["xmin"], "a&<b>": faces["xmin"]},
        regions={
            name: {k: some(len(n)) for k, n in box.cells.items()} for name in ("soft part", "xmin", "2")
        },
        node_sets={name: some(len(box.points)) for name in ("pins", "more, pins")},
        node_ids=1 + random.choice(10**6, len(box.points), replace=False),
    )


def outline(mesh):
    """The cells and groups as sets of sets of nodes."""

    def members(arrays, group):
        return {frozenset(row) for kind, rows in group.items() for row in arrays[kind][rows].tolist()}

    return {
        "points": mesh.points.tolist(),
        "cells": members(mesh.cells, dict.fromkeys(mesh.cells, slice(None))),
        "boundaries": {name: members(mesh.faces, group) for name, group in mesh.boundaries.items()},
        "regions": {name: members(mesh.cells, group) for name, group in mesh.regions.items()},
        "node_sets": {name: set(nodes.tolist()) for name, nodes in mesh.node_sets.items()},
    }


def sizes(groups):
    return {name: sum(map(len, group.values())) for name, group in groups.items()}


def measure(mesh):
    return sum(cell_measures(mesh.points, *item).sum() for item in mesh.cells.items())


def centres(mesh, name):
    """The centre of each face of a boundary."""
    return np.concatenate([mesh.points[nodes].mean(axis=1) for nodes in face_nodes(mesh)[name].values()])


def read_noting(path):
    """The mesh, and its warnings as one string."""
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as notes:
        return read_mesh(path), "\n".join(str(each.message) for each in notes)


def read_text(folder, name, text):
    (folder / name).write_text(text)
    return read_noting(folder / name)[0]


def write_exodus(path, mesh, side_sets):
    """One block of the mesh's only cell type. `side_sets` holds (element, side) pairs, counted from one."""
    from netCDF4 import Dataset

    ((kind, cells),) = mesh.cells.items()
    with Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:

        def store(name, values, dimensions):
            values = np.asarray(values)
            values = values.astype("i4") if values.dtype.kind == "i" else values
            for dimension, size in zip(dimensions, values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, size)
            variable = file.createVariable(name, values.dtype, dimensions)
            variable[:] = values
            return variable

        store("coord", mesh.points.T, ("num_dim", "num_nodes"))
        store("eb_prop1", [5], ("num_el_blk",))
        store("connect1", cells + 1, ("num_elem", "num_nod_per_el1")).elem_type = kind.upper()
        store("ns_prop1", [9], ("num_node_sets",))
        store("node_ns1", [1, 2], ("num_nod_ns1",))
        store("ss_prop1", 1 + np.arange(len(side_sets)), ("num_side_sets",))
        store("ss_names", np.array(list(side_sets), "S33")[:, None].view("S1"), ("num_side_sets", "len_name"))
        for index, pairs in enumerate(side_sets.values(), 1):
            for name, column in zip(("elem", "side"), np.transpose(pairs), strict=True):
                store(f"{name}_ss{index}", column, (f"num_side_ss{index}",))
