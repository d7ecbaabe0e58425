import numpy as np
import pytest
from assembly_cases import CASES, every_operation, random_entities

from femgpu import threads
from femgpu.assembly import STRATEGIES, Domain, Finish, Loop
from femgpu.backends import select_backend
from femgpu.errors import InputError

BACKENDS = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("strategy", [*STRATEGIES, "auto"])
@pytest.mark.parametrize("case", CASES)
def test_strategy_matches_serial_loop(case, strategy, backend):
    results = set()
    for count in (1, 3):
        with threads.limited(count):
            results.add(CASES[case](select_backend(backend), strategy, 1301))
    assert len(results) == 1 or not STRATEGIES[strategy].reproducible


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_single_precision_matches_serial_loop(strategy, backend):
    assert CASES["edges"](select_backend(backend, "single"), strategy, 700)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("size", "count"), [(3, 0), (3, 1), (32, 64), (513, 40_000)])
def test_any_number_of_entities(size, count, strategy, backend):
    domain = Domain(size, select_backend(backend), strategy)
    nodes = random_entities(np.random.default_rng(count), size, count, 2)
    data = {"total": domain.field(np.full(size, np.nan))}
    domain.run(domain.assemble(Loop(domain.entities(nodes), lambda: (1.0, 2.0), data)))
    wanted = np.bincount(nodes.ravel(), np.tile([1, 2], count), size)
    assert data["total"].read().tolist() == wanted.tolist()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("size", [1, 7, 32, 33, 1000, 4097, 1_200_001])
def test_minimum_of_any_length_keeps_nan(size, backend):
    domain = Domain(size, select_backend(backend))
    rng = np.random.default_rng(size)
    values, scalars, field = rng.uniform(1, 2, size), domain.scalars(least=0.0), domain.zeros()
    finish = Finish(lambda u: {"least": u}, {"least": "min"})
    program = domain.record(domain.map(finish, {"u": field, **scalars}))
    for place in (0, size - 1, rng.integers(size)):
        for planted in (0.5, np.nan):
            field.write(np.where(np.arange(size) == place, planted, values))
            program(1)
            np.testing.assert_equal(scalars.read()["least"], planted)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("precision", ["double", "single"])
def test_every_operation_matches_numpy(backend, precision):
    every_operation(select_backend(backend, precision))


@pytest.mark.parametrize("strategy", [*STRATEGIES, "auto"])
def test_integer_data_stay_integers(strategy):
    domain = Domain(3, select_backend("cpu"), strategy)
    data = {"flags": domain.field(np.array([1, 2, 3])), "total": domain.zeros()}
    domain.run(
        domain.assemble(Loop(domain.entities(np.array([[0, 1], [1, 2]])), lambda flags: flags & 1, data))
    )
    assert data["total"].read().tolist() == [1, 0, 1]


def test_a_halted_program_does_nothing():
    domain = Domain(10, select_backend("cpu"))
    scalars = domain.scalars(count=0.0, done=0.0)
    with domain.unless(scalars["done"]):
        launches = domain.control(lambda count: {"count": count + 1, "done": count >= 2}, scalars)
    domain.record(launches)(10)
    assert scalars.read()["count"] == 3


@pytest.mark.parametrize(
    ("function", "finish", "message"),
    [
        (lambda u: (u[1], u[0]), lambda total: {"u": total}, "second field"),
        (lambda u: (max(u), min(u)), None, "cannot branch"),
        (lambda u: u & u, None, "join conditions"),
        (lambda v: v, None, "takes 'v'"),
        (lambda u: u[0], None, "a row for each of 2"),
        (lambda u: u, lambda total: {"out": total}, "no field of that name"),
    ],
)
def test_misuse_is_named(function, finish, message):
    domain = Domain(3, select_backend("cpu"))
    loop = Loop(domain.entities(np.array([[0, 1], [1, 2]])), function, {"u": domain.zeros()}, finish)
    with pytest.raises(InputError, match=message):
        domain.assemble(loop)
