from dataclasses import replace

import numpy as np
import pytest

import femgpu
from femgpu import bench
from femgpu.assembly import STRATEGIES
from femgpu.assembly.binding import call
from femgpu.assembly.reference import serial
from femgpu.assembly.strategies import Atomic, Color
from femgpu.bench import devices, reference, verdicts
from femgpu.bench.capture import solver_loops
from femgpu.bench.problem import OnEntities, OnNodes
from femgpu.bench.samples import PHYSICS, box, sample_case
from femgpu.bench.text import Table

QUICK = {"backend": "cpu", "repeats": 3}


def by_strategy(report):
    return {row["strategy"]: row for row in report.results}


def test_every_strategy_is_checked_and_timed(assembler):
    report = bench.assembly(assembler, **QUICK)
    rows = by_strategy(report)
    assert rows.keys() == {*STRATEGIES, "auto"}
    assert all(row["seconds"] > 0 and row["error"] < 1e-14 for row in rows.values())
    edges = len(assembler.entities["edges"])
    assert rows["tile"]["bytes"] == edges * (2 * 4 + 2 * 8) + 169 * 2 * 8
    assert (rows["gather"]["redundancy"], rows["color"]["redundancy"]) == (2, 1)
    assert rows["color"]["colors"] >= 6
    assert [name for name, row in rows.items() if not row["reproducible"]] == ["atomic"]
    (verdict,) = report.conclusions["winners"].rows
    assert rows[verdict["winner"]]["seconds"] == min(row["seconds"] for row in rows.values())
    assert verdict["auto_over_best"] >= 1


class LosesOneEntity(Atomic):
    def __init__(self, entities):
        super().__init__(entities)
        self._ranges = [(0, entities.count - 1)]


class AddsOneColorLate(Color):
    """Right the first time only."""

    def launches(self, work, finisher):
        launches = super().launches(work, finisher)
        return launches + launches[:1]


class Crashes(Color):
    def launches(self, work, finisher):
        raise RuntimeError("out of order")


@pytest.mark.parametrize(
    ("plan", "status"), [(LosesOneEntity, "wrong"), (AddsOneColorLate, "wrong"), (Crashes, "failed")]
)
def test_a_bad_strategy_is_reported_and_not_timed(assembler, monkeypatch, plan, status):
    monkeypatch.setitem(STRATEGIES, "bad", plan)
    assembler = replace(assembler, data={"u": np.random.default_rng(0).random(assembler.size)})
    report = bench.assembly(assembler, strategy="bad,gather", **QUICK)
    bad, good = by_strategy(report).values()
    assert (bad["status"], bad["seconds"], good["status"]) == (status, None, "ok")
    assert "entities_per_second" not in bad
    assert not report.sound
    assert report.conclusions["winners"].rows[0]["winner"] == "gather"
    assert f"{status.upper()}: {bad['reason']}" in str(report)


def test_orderings_and_precisions_of_a_users_kernel(assembler):
    report = bench.assembly(assembler, strategy="gather", ordering="all", precision="all", **QUICK)
    assert len(report.timed()) == 8
    assert all(1e-9 < row["error"] < 1e-5 for row in report.timed(precision="single"))


def serial_totals(problem, loop, extra):
    on_nodes = {name: x.values for name, x in problem.data.items() if isinstance(x, OnNodes)} | extra
    on_entities = {name: x.values for name, x in problem.data.items() if isinstance(x, OnEntities)}
    others = {name: getattr(x, "values", x) for name, x in problem.data.items()}
    totals = serial(loop.function, problem.nodes, problem.size, on_nodes, on_entities, others, loop.combine)
    if not loop.finish:
        return totals
    rows = []
    for node in range(problem.size):
        own, data = ({name: values[node] for name, values in each.items()} for each in (totals, on_nodes))
        rows.append(call(loop.finish, own, others | data, lambda name, value: value))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize("physics", PHYSICS)
def test_the_reference_of_a_solvers_loops_is_the_serial_loops(physics, monkeypatch):
    monkeypatch.setattr(reference, "_CHUNK", 50)
    mesh = box(64, "tetra")
    problems = solver_loops(sample_case(physics, mesh), mesh, "random")
    assert problems
    for problem in problems:
        prelude = problem.loop.prelude
        wanted = serial_totals(problem, problem.loop, serial_totals(problem, prelude, {}) if prelude else {})
        found = reference.Reference(problem, np.dtype(float))
        assert not found.is_blank
        assert found.error(wanted) < 1e-12
        assert found.error({name: values * np.nan for name, values in wanted.items()}) == np.inf


def test_a_case_is_raced_by_the_loops_of_its_step():
    case = {
        "flow": {"mach": 0.5, "order": 1, "initial": {"density": "1 + x * y"}},
        "boundary": {"*": {"type": "far-field"}},
        "run": {"steps": 4},
    }
    report = bench.assembly(case, mesh=box(100, "triangle"), strategy="auto", **QUICK)
    assert report.sound
    assert sum(row["calls_a_step"] for row in report.results) == 3


def test_a_size_that_will_not_fit_is_skipped(monkeypatch):
    monkeypatch.setattr(devices, "host_bytes_allowed", lambda: 10**9)
    report = bench.assembly(physics="heat-edge", nodes=[64, 10**7], strategy="auto", **QUICK)
    assert [row["status"] for row in report.results] == ["ok", "skipped"]
    assert "host memory" in report.results[1]["reason"]
    assert report.sound


def test_a_users_mistake_is_an_error_and_not_a_row(assembler):
    with pytest.raises(femgpu.InputError, match="'u'"):
        bench.assembly(replace(assembler, data={}), **QUICK)


def test_where_a_gpu_pays():
    def row(backend, nodes, seconds, compile_seconds):
        same = {"precision": "double", "physics": "p", "loop": "l", "ordering": "curve", "status": "ok"}
        same |= {
            "strategy": "auto",
            "chosen": "tile",
            "reproducible": True,
            "calls_a_step": 2,
            "memory_bytes": 1,
        }
        same |= {"plan_seconds": 1, "allocate_seconds": 0, "transfer_seconds": 4 * (backend == "cuda")}
        return same | dict(backend=backend, nodes=nodes, seconds=seconds, compile_seconds=compile_seconds)  # noqa: C408

    rows = [row("cuda", 10, 1, 3), row("cuda", 100, 1, 0), row("cuda", 1000, 1, 0)]
    rows += [row("cpu", 10, 0.5, 1), row("cpu", 100, 2, 0), row("cpu", 1000, 5, 0)]
    report = bench.Report("assembly", Table((), rows=rows))
    report.devices = {"cuda": {"startup_seconds": 15}, "cpu": {"startup_seconds": 0}}
    verdicts.conclude(report, steps=5)
    assert [row["steps"] for row in report.conclusions["break_even"].rows] == [0, 11, 3]
    assert [row["from_nodes"] for row in report.conclusions["crossover"].rows] == [1000]
