"""A GPU may run a graph's launches in any order that their waits allow."""

import numpy as np
from flow_cases import assert_same_flow, channel

from femgpu.assembly import Domain
from femgpu.backends.cpu import CpuBackend
from femgpu.backends.cuda.graphs import waits


class Contrary(CpuBackend):
    """Runs the last launch that is free to start."""

    overtaken = 0

    def record(self, launches):
        earlier, order = waits(launches), []
        while left := [place for place in range(len(launches)) if place not in order]:
            order.append(max(place for place in left if set(earlier[place]) <= set(order)))
        self.overtaken += order != sorted(order)
        return super().record([launches[place] for place in order])


def test_boundary_loops_run_beside_the_slopes():
    backend = Contrary("double")
    assert_same_flow(channel((9, 8), 4, backend=backend), channel((9, 8), 4), 0)
    assert backend.overtaken


def test_a_launch_waits_for_what_shares_its_memory():
    domain, memory = Domain(64, CpuBackend("double")), np.zeros(192)
    low, across, high, apart = (domain.borrow(memory[start : start + 64]) for start in (0, 32, 64, 128))

    def follows(earlier, later):
        first, second = (domain.map(lambda u: {"v": u}, {"u": u, "v": v})[0] for u, v in (earlier, later))
        second.aside = True
        return waits([first, second]) == [[], [0]]

    assert not follows((low, high), (low, apart))
    assert follows((apart, low), (across, domain.zeros()))
    assert follows((low, apart), (domain.zeros(), across))
    assert follows((apart, high), (apart, across))
