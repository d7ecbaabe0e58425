from types import SimpleNamespace

import numpy as np
import pytest
from user_kernels import advection, close, relax, spread

import femgpu
from femgpu import Assembler, InputError, PerEntity
from femgpu.assembly import STRATEGIES
from femgpu.mesh import generate

pytestmark = pytest.mark.gpu

MESH = generate((23, 17), cell="mixed", irregular=True)
U = np.random.default_rng(0).normal(size=(len(MESH.points), 2))


def with_cupy():
    cupy = pytest.importorskip("cupy")
    return SimpleNamespace(
        kind=cupy.ndarray,
        put=cupy.asarray,
        get=lambda array: array.get(),
        side_stream=lambda: cupy.cuda.Stream(non_blocking=True),
        wait=lambda: cupy.cuda.Device().synchronize(),
    )


def with_torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    return SimpleNamespace(
        kind=torch.Tensor,
        put=lambda array: torch.as_tensor(array, device="cuda"),
        get=lambda array: array.cpu().numpy(),
        side_stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
        wait=torch.cuda.synchronize,
    )


@pytest.fixture(params=[with_cupy, with_torch])
def library(request):
    return request.param()


def upwind(**options):
    return Assembler(advection, MESH, "edges", {"wind": (1, 0.5)}, **{"backend": "cuda"} | options)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_numpy_arrays_go_to_the_gpu_and_back(strategy):
    loop = upwind(strategy=strategy, reversible=True)
    close(loop(u=U), loop.reference(u=U))
    close(loop(u=U, wind=(-1, 2)), loop.reference(u=U, wind=(-1, 2)))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_results_are_of_the_inputs_library(library, strategy):
    weights = {name: np.arange(len(cells), dtype=float) for name, cells in MESH.cells.items()}
    options = {"finish": relax, "combine": {"heaviest": "max"}, "strategy": strategy, "backend": "cuda"}
    loop = Assembler(spread, MESH, "cells", {"dt": 0.1}, **options)
    got = loop(u=library.put(U), weight=PerEntity({name: library.put(w) for name, w in weights.items()}))
    for name, wanted in loop.reference(u=U, weight=PerEntity(weights)).items():
        assert isinstance(got[name], library.kind)
        close(library.get(got[name]), wanted)


def test_single_precision(library):
    loop = upwind(precision="single")
    got = library.get(loop(u=library.put(U.astype(np.float32))))
    assert got.dtype == np.float32
    close(got, loop.reference(u=U))


def test_kernels_get_the_arrays_own_memory(library):
    u = library.put(U)
    domain, launches, results = upwind().bind(u=u)
    addresses = {getattr(each, "address", None) for launch in launches for each in launch.arguments}
    assert {array.__cuda_array_interface__["data"][0] for array in (u, results())} <= addresses
    u *= 2
    domain.run(launches)
    close(library.get(results()), 2 * upwind().reference(u=U))


def test_a_view_that_starts_inside_an_array(library):
    loop = upwind()
    u = library.put(np.concatenate([[0], U.ravel()]))[1:].reshape(U.shape)
    close(library.get(loop(u=u)), loop.reference(u=U))


def test_work_on_a_side_stream_keeps_its_order(library):
    loop, u, ballast = upwind(), library.put(U), library.put(np.ones(1 << 25))
    wanted = library.get(loop(u=u))
    library.wait()
    with library.side_stream():
        for _ in range(3):
            # The stream is still busy with these when the loop is called.
            for _ in range(100):
                ballast += 1
            u *= 2
            got = loop(u=u) * 0.125
        np.testing.assert_array_equal(library.get(got), wanted)


def test_a_domain_borrows_gpu_arrays(library):
    domain, out = femgpu.Domain(len(U), femgpu.select_backend("cuda")), library.put(np.zeros_like(U))
    data = {"u": domain.borrow(library.put(U)), "out": domain.borrow(out)}
    domain.run(domain.map(lambda u: {"out": 2 * u}, data))
    np.testing.assert_array_equal(library.get(out), 2 * U)


def test_arrays_that_would_need_a_copy_are_refused(library):
    with pytest.raises(InputError, match="holds float32, but double precision needs float64"):
        upwind()(u=library.put(U.astype(np.float32)))
    with pytest.raises(InputError, match="not contiguous"):
        upwind()(u=library.put(np.hstack([U, U]))[:, :2])
    with pytest.raises(InputError, match="the back end is cpu"):
        upwind(backend="cpu")(u=library.put(U))


def test_a_tensor_that_requires_a_gradient_is_refused():
    with pytest.raises(InputError, match="detach"):
        upwind()(u=with_torch().put(U).requires_grad_())
