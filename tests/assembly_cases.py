"""Small loops that exercise every part of assembly, checked against a plain serial loop."""

import numpy as np

from femgpu.assembly import Domain, Finish, Loop
from femgpu.assembly.reference import serial
from femgpu.pointwise import maximum, reciprocal, rsqrt, where


def random_entities(rng, size, count, arity):
    """Mostly local, with one node of high valence and one that nothing touches."""
    offsets = np.cumsum(rng.integers(1, 5, (count, arity)), axis=1)
    nodes = (rng.integers(0, size, (count, 1)) + offsets) % (size - 2) + 1
    nodes[::3, -1] = 0
    return rng.permuted(nodes, axis=1).astype(np.int32)


def upwind(u, normal, weight, speed):
    wind = speed * normal.sum()
    flux = where(wind > 0, u[0], u[1]) * wind * weight
    jump = u[1, 0] - u[0, 0]
    size = reciprocal(rsqrt(1 + normal @ normal))
    return {"net": (-flux, flux), "highest": (jump, -jump), "size": (size, size)}


def mixing(u, weight):
    mean = u.mean(axis=0)
    rows = [np.exp(-weight) * (n + 1) * (mean - row) * np.cbrt(weight) for n, row in enumerate(u)]
    return {"net": rows, "lowest": [maximum(weight, row[1]) for row in u]}


def check(got, wanted, backend):
    tolerance = 100 * np.finfo(backend.real).eps
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * abs(wanted[np.isfinite(wanted)]).max())


def compare(domain, entities, function, combine, rng):
    size = domain.nodes.size
    u = rng.normal(size=(size, 5))
    normal, weight = rng.normal(size=(entities.count, 3)), rng.uniform(0.1, 1, entities.count)
    wanted = serial(
        function,
        entities.nodes,
        size,
        {"u": u},
        {"normal": normal, "weight": weight},
        {"speed": 0.7},
        combine,
    )
    out = {name: domain.zeros(total.shape[1:]) for name, total in wanted.items()}
    data = {
        "u": domain.field(u),
        "normal": entities.field(normal, oriented=True),
        "weight": entities.field(weight),
    }
    program = domain.record(
        domain.assemble(Loop(entities, function, data | out | {"speed": 0.7}, combine=combine))
    )
    program(2)
    for name, total in wanted.items():
        check(out[name].read()[: domain.nodes.count], total[: domain.nodes.count], domain.backend)
    return b"".join(field.read().tobytes() for field in out.values())


def edges(backend, strategy, size):
    rng, domain = np.random.default_rng(1), Domain(size, backend, strategy)
    entities = domain.entities(random_entities(rng, size, 6 * size, 2), reversible=True)
    return compare(domain, entities, upwind, {"highest": "max"}, rng)


def cells_with_a_halo(backend, strategy, size):
    rng, domain = np.random.default_rng(2), Domain(size, backend, strategy, owned=size - 11)
    return compare(
        domain, domain.entities(random_entities(rng, size, 3 * size, 3)), mixing, {"lowest": "min"}, rng
    )


def history_and_boundary(backend, strategy, size):
    """Entity data that change once a step, a loop on a subset, and a reduction, all in one assembly."""
    rng, domain = np.random.default_rng(3), Domain(size, backend, strategy)
    nodes, u = random_entities(rng, size, 2 * size, 4), rng.normal(size=size)
    outer = rng.integers(0, size, (size // 4, 1))
    cells, faces = domain.entities(nodes), domain.entities(outer, onto=domain.subset(np.unique(outer)))
    history = [cells.field(np.zeros(len(nodes))) for _ in range(2)]
    scalars = domain.scalars(mean=0.0, least=0.0)
    data = {"u": domain.field(u), "out": domain.zeros(), **scalars}

    def remember(u, old):
        return {"total": [old] * 4, "new": old + u.sum()}

    def conclude(added, smallest):
        return {"mean": added / size, "least": smallest}

    finish = Finish(
        lambda total: {"out": total, "added": total, "smallest": total},
        {"added": "sum", "smallest": "min"},
        conclude,
    )
    launches = []
    for old, new in (history, history[::-1]):
        main = Loop(cells, remember, data | {"old": old, "new": new}, finish)
        launches += domain.assemble(Loop(faces, lambda u: 3 * u, data), main)
    domain.run(launches)
    step = u[nodes].sum(axis=1)
    wanted = np.bincount(nodes.ravel(), step.repeat(4), size) + np.bincount(
        outer.ravel(), 3 * u[outer.ravel()], size
    )
    check(history[0].read(), 2 * step, backend)
    check(data["out"].read(), wanted, backend)
    check(np.array(list(scalars.read().values())), np.array([wanted.mean(), wanted.min()]), backend)
    return data["out"].read().tobytes() + scalars.read()["mean"].tobytes()


def prelude(backend, strategy, size):
    rng, domain = np.random.default_rng(4), Domain(size, backend, strategy)
    nodes, u = random_entities(rng, size, 5 * size, 2), rng.normal(size=size)
    pairs = domain.entities(nodes, reversible=True)
    data = {"u": domain.field(u), "out": domain.zeros()}

    def spread(u, mean):
        return abs(u[::-1] - mean)

    first = Loop(pairs, lambda u: u[::-1], data, lambda total: {"mean": total / 8})
    domain.run(
        domain.assemble(Loop(pairs, spread, data, lambda total, mean: {"out": total + mean}, prelude=first))
    )
    mean = serial(lambda u: u[::-1], nodes, size, {"u": u}, {})["total"] / 8
    check(
        data["out"].read(), serial(spread, nodes, size, {"u": u, "mean": mean}, {})["total"] + mean, backend
    )
    return data["out"].read().tobytes()


def wide(backend, strategy, size):
    """More numbers a node, in and out, than the simulator's shared memory holds at once, and integers."""
    rng, domain = np.random.default_rng(5), Domain(size, backend, strategy)
    nodes = random_entities(rng, size, 2 * size, 3)
    given = {"u": rng.normal(size=(size, 30)), "mark": rng.integers(0, 3, size)}

    def turn(u, mark):
        return np.roll(u, 1, axis=0) * mark[:, None]

    data = {name: domain.field(values) for name, values in given.items()} | {"total": domain.zeros((30,))}
    domain.run(domain.assemble(Loop(domain.entities(nodes), turn, data)))
    check(data["total"].read(), serial(turn, nodes, size, given, {})["total"], backend)
    return data["total"].read().tobytes()


def wide_edges(backend, strategy, size):
    """Too wide to stage whole, with integers, a halo, an edge from a node to itself, and a written field."""
    rng, domain = np.random.default_rng(7), Domain(size, backend, strategy, owned=size - 6)
    nodes = np.vstack([random_entities(rng, size, 3 * size, 2), rng.integers(0, size, (size, 2)), (5, 5)])
    given = {"u": rng.normal(size=(size, 50)), "mark": rng.integers(0, 3, size)}
    edges, kinds = domain.entities(nodes, reversible=True), rng.integers(1, 4, len(nodes))

    def exchange(u, mark, kind):
        flow = (u[1] @ u[1] - u[0] @ u[0]) * mark.sum() * kind
        return {"total": (flow, -flow), "carried": flow}

    data = {name: domain.field(values) for name, values in given.items()} | {"total": domain.zeros()}
    data |= {"kind": edges.field(kinds), "carried": edges.field(np.zeros(len(nodes)), oriented=True)}
    domain.run(domain.assemble(Loop(edges, exchange, data)))
    flows = np.diff((given["u"] ** 2).sum(axis=1)[nodes])[:, 0] * given["mark"][nodes].sum(axis=1) * kinds
    wanted = np.bincount(nodes.ravel(), np.outer(flows, (1, -1)).ravel(), size)
    owned = nodes.min(axis=1) < domain.nodes.count
    check(data["total"].read()[:-6], wanted[:-6], backend)
    check(data["carried"].read()[owned], flows[owned], backend)
    return data["total"].read().tobytes()


def every_operation(backend):
    """Under a name that is also that of a CUDA instruction."""

    def store(u, n):
        functions = (
            np.sqrt,
            np.cbrt,
            np.exp,
            np.log,
            np.sin,
            np.cos,
            np.tan,
            np.tanh,
            np.arcsin,
            np.arccos,
            np.arctan,
        )
        signed = 7 * u - 3
        divided = n // 3, n % 3, n // -2, n % -2, 5 % (n + 20), signed % 1, signed // 0.5, np.floor(signed)
        chosen = where((n > 0) & (u < 0.5) | (n == -3), n, u), maximum(n, 0), abs(n), (n > 0) * 2 + (n > 2)
        return {"out": [*(each(u) for each in functions), u**2.5, 2**u, u**3, n / 2, *divided, *chosen]}

    u, n, domain = np.random.default_rng(6).uniform(0.1, 0.9, 19), np.arange(-9, 10), Domain(19, backend)
    wanted = np.array([store(*each)["out"] for each in zip(u, n, strict=True)])
    out = domain.zeros(wanted.shape[1:])
    domain.run(domain.map(store, {"u": domain.field(u), "n": domain.field(n), "out": out}))
    check(out.read(), wanted, backend)


CASES = {
    case.__name__: case
    for case in (edges, cells_with_a_halo, history_and_boundary, prelude, wide, wide_edges)
}
