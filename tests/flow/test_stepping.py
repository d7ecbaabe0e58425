import numpy as np
import pytest
from flow_cases import FAR, UNIT_GAS, WALLS, assert_same_flow, channel, solve, started

from femgpu import threads
from femgpu.assembly import STRATEGIES
from femgpu.errors import InputError
from femgpu.mesh import generate

BACKENDS = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
PULSE = {"initial": {"pressure": "1 + exp(-30 * (x - 0.5)**2)"}, **UNIT_GAS}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_strategies_agree_and_repeat_their_bits(strategy, backend):
    hashes = set()
    for count in (1, 2, 5):
        with threads.limited(count):
            solver = channel((50, 40), 30, strategy=strategy, backend=backend)
        hashes.add(solver.state_sha256())
    assert_same_flow(solver, channel((50, 40), 30), 1e-12)
    assert len(hashes) == 1 or not STRATEGIES[strategy].reproducible


@pytest.mark.parametrize("backend", BACKENDS)
def test_single_precision_follows_double(backend):
    assert_same_flow(
        channel((9, 8, 7), 30, precision="single", backend=backend), channel((9, 8, 7), 30), 2e-5
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_batches_change_nothing_and_allocate_nothing(backend):
    whole, cut = (started(generate((9, 9)), PULSE, WALLS, {"steps": 1200}, backend=backend) for _ in range(2))
    in_use = cut.domain.backend.bytes_in_use
    rows = np.concatenate([cut.advance(steps) for steps in (1, 2, 17, 600, 5000)])
    assert cut.domain.backend.bytes_in_use <= in_use
    assert rows.tobytes() == whole.advance(5000).tobytes()
    assert rows[:, 0].tolist() == list(range(1, 1201))
    assert cut.state_sha256() == whole.state_sha256()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_blow_up_stops_at_once_and_keeps_the_last_good_state(backend):
    solver = solve(generate((9, 9)), PULSE, WALLS, {"steps": 500, "cfl": 8}, backend=backend)
    assert solver.status == "diverged"
    assert solver.steps < 50
    assert solver.fields()["pressure"].min() > 0
    assert solver.failure().quantity.startswith(("density", "pressure"))


def test_a_capped_run_is_not_a_success():
    assert solve(generate((9, 9)), PULSE, WALLS, {"end_time": 9.0, "max_steps": 5}).status == "not-converged"


@pytest.mark.parametrize(
    ("flow", "tables", "message"),
    [
        ({"initial": {"density": "x - 0.5"}}, {}, "flow.initial.density is -0.5"),
        ({}, {"probes": {"lost": [2.0, 0.5]}}, "probe 'lost' .* is outside"),
    ],
)
def test_bad_input_is_named(flow, tables, message):
    with pytest.raises(InputError, match=message):
        started(generate((3, 3)), {"mach": 0.5, **flow}, FAR, {"steps": 1}, **tables)
