from dataclasses import replace

import numpy as np
import pytest
from user_kernels import advection, close, relax, spread

import femgpu
from femgpu import Assembler, InputError, PerEntity
from femgpu.assembly import STRATEGIES
from femgpu.mesh import generate

MESH = generate((5, 5), cell="mixed", irregular=True)
SIZE = len(MESH.points)
U = np.random.default_rng(0).normal(size=(SIZE, 2))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_edges_equal_the_serial_loop(strategy):
    loop = Assembler(advection, MESH, "edges", reversible=True, strategy=strategy, backend="cpu")
    wanted = loop.reference(u=U, wind=(1, 0.5))
    close(loop(u=U, wind=(1, 0.5)), wanted)
    normal = PerEntity(2 * femgpu.topology.median_dual(MESH).normals, oriented=True)
    close(loop(u=U, wind=(1, 0.5), normal=normal), 2 * wanted)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_mixed_cells_with_a_finish_equal_the_serial_loop(strategy):
    weight = PerEntity({name: np.arange(len(cells)) for name, cells in MESH.cells.items()})
    options = {"finish": relax, "combine": {"heaviest": "max"}, "strategy": strategy, "backend": "cpu"}
    loop = Assembler(spread, MESH, "cells", {"weight": weight, "dt": 0.1}, **options)
    got, wanted = loop(u=U), loop.reference(u=U)
    assert got.keys() == {"u", "heaviest"}
    for name in got:
        close(got[name], wanted[name])


def test_rows_of_nodes_need_no_mesh_and_are_not_taken_as_reversible():
    loop = Assembler(lambda u: (u[1], 0), 4, [[0, 1], [2, 1], [0, 2]], strategy="gather", backend="cpu")
    assert loop(u=np.array([1, 10, 100, 1000])).tolist() == [110, 0, 10, 0]
    assert loop.reference(u=np.array([1, 10, 100, 1000])).tolist() == [110, 0, 10, 0]


def test_numpy_idioms_work_on_symbols():
    def idioms(u, x):
        size = np.linalg.norm(x[1] - x[0]) + np.dot(u[0], x[1]) + np.einsum("ij,ij", u, x)
        size += u.mean() + np.mean(u[:, 0] ** 2) + (u * x).sum() + np.trace(u.T @ x)
        return size * (np.outer(u[:, 0], x[0]) - np.sqrt(abs(u)).mean(axis=0, keepdims=True))

    loop = Assembler(idioms, MESH, "cells", finish=lambda total: total.mean(), backend="cpu")
    close(loop(u=U), loop.reference(u=U))


def test_new_arrays_and_numbers_are_used_without_tracing_again():
    traces = []

    def counted(u, weight, factor):
        traces.append(1)
        return factor * weight * u[::-1]

    loop = Assembler(counted, MESH, "edges", backend="cpu")
    ones = np.ones(len(loop.entities["edges"]))
    first = loop(u=U, weight=PerEntity(ones), factor=1)
    kept, before = first.copy(), len(traces)
    close(loop(u=2 * U, weight=PerEntity(3 * ones), factor=5), 30 * kept)
    assert len(traces) == before
    np.testing.assert_array_equal(first, kept)


def test_numpy_arrays_of_any_layout_and_type_give_the_same():
    loop = Assembler(advection, MESH, "edges", {"wind": (1, 0.5)}, backend="cpu")
    wanted = loop(u=U)
    for u in (np.asfortranarray(U), U.astype(">f8"), U.repeat(2, axis=0)[::2]):
        np.testing.assert_array_equal(loop(u=u), wanted)
    single = replace(loop, precision="single")(u=U)
    assert single.dtype == np.float32
    close(single, wanted)


def test_bound_launches_replay_on_the_arrays_in_place():
    u = U.copy()
    loop = Assembler(advection, MESH, "edges", {"wind": (1, 0.5)}, backend="cpu")
    domain, launches, results = loop.bind(u=u)
    u *= 2
    domain.run(launches)
    close(results(), 2 * loop(u=U))


def test_a_domain_borrows_arrays():
    domain = femgpu.Domain(SIZE, femgpu.select_backend("cpu"))
    out = np.zeros_like(U)
    domain.run(domain.map(lambda u: {"out": 2 * u}, {"u": domain.borrow(U), "out": domain.borrow(out)}))
    np.testing.assert_array_equal(out, 2 * U)
    for unfit in (U[:, 0], U.astype(np.float32), U[1:]):
        with pytest.raises(InputError, match="in place"):
            domain.borrow(unfit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"u": U}, "takes 'wind', which is not given"),
        ({"u": U, "wind": (1, 0), "wnd": 1}, "does not take 'wnd'"),
        ({"u": U[1:], "wind": (1, 0)}, f"there are {SIZE} nodes"),
        ({"u": U, "wind": np.ones(2)}, "as a tuple"),
        ({"u": U + 1j, "wind": (1, 0)}, "real numbers"),
        ({"u": U, "wind": (1, 0), "normal": PerEntity(U)}, "needs a row for each"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Assembler(advection, MESH, "edges", backend="cpu")(**arguments)


@pytest.mark.parametrize(
    ("function", "over", "message"),
    [
        (lambda u: u if u[0, 0] > 0 else -u, "edges", "cannot branch"),
        (lambda u: u[:2], "cells", "a row for each"),
        (lambda u: u, "faces", "Cannot loop over 'faces'"),
        (lambda u: u, [[0, SIZE]], "outside"),
    ],
)
def test_bad_loops_are_named(function, over, message):
    with pytest.raises(InputError, match=message):
        Assembler(function, MESH, over, backend="cpu")(u=U)
