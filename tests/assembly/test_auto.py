import numpy as np
import pytest

from femgpu.assembly import Domain, Loop
from femgpu.backends.cpu import CpuBackend
from femgpu.backends.cuda import gpu_target


def chosen_on_a_gpu(nodes, size):
    backend = CpuBackend("double")
    backend.target = gpu_target(backend.real)
    domain = Domain(size, backend)
    data = {"u": domain.zeros(), "total": domain.zeros()}
    domain.assemble(Loop(domain.entities(nodes, reversible=True), lambda u: u[::-1], data))
    (strategy,) = domain.chosen.values()
    return strategy


@pytest.mark.parametrize(("size", "strategy"), [(2_000, "gather"), (200_000, "tile")])
def test_a_cheap_edge_loop_is_tiled_on_a_large_mesh(size, strategy):
    assert chosen_on_a_gpu(np.arange(size - 1)[:, None] + [0, 1], size) == strategy


def test_nodes_in_a_random_order_are_gathered():
    order = np.random.default_rng(0).permutation(200_000)
    assert chosen_on_a_gpu(np.column_stack([order[1:], order[:-1]]), len(order)) == "gather"


def test_no_gpu_thread_is_left_alone_with_a_hub():
    assert chosen_on_a_gpu(np.arange(1, 2_000)[:, None] * [0, 1], 2_000) == "tile"
