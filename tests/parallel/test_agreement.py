"""Every physics gives on 2 and 3 ranks what it gives on one, and restarts on another number."""

import tomllib

import numpy as np
import pytest
from restart_cases import CASES

import femgpu
from femgpu.assembly import STRATEGIES
from femgpu.mesh import generate, write_mesh

STEPS = 10
PLANE = {"shape": (9, 8), "irregular": True, "cell": "mixed"}
LARGE_PLANE = {"shape": (64, 48), "irregular": True}  # has whole tiles, which run while halos travel
SOLID = {"shape": (4, 4, 5), "irregular": True, "cell": "mixed"}
STEADY = {"steady": True, "tolerance": 1e-9}
STIRRED = {"angle_of_attack": 10, "initial": {"pressure": "1e5 + 2e4 * sin(5 * x + 3 * y)"}}


def case_of(physics, folder, mesh, run=None, **tables):
    path = folder / f"mesh{len(list(folder.glob('*.msh')))}.msh"
    write_mesh(generate(**mesh), path)
    points = {"edge": [0.5, 0.45, 0.5], "corner": [0.9, 0.1, 0.2]}
    case = tomllib.loads(CASES[physics]) | {
        "mesh": str(path),
        "run": run or {"steps": STEPS},
        "probes": {name: point[: len(mesh["shape"])] for name, point in points.items()},
        "output": {"pictures": False},
    }
    return case | {name: case.get(name, {}) | x if isinstance(x, dict) else x for name, x in tables.items()}


def numbers_in(tree):
    if isinstance(tree, dict):
        return [number for branch in tree.values() for number in numbers_in(branch)]
    return list(np.ravel(tree))


def assert_close(found, expected, tolerance, name):
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale, err_msg=name)


def assert_same(folder, expected, ranks, tolerance=1e-10, same_bits=False):
    found, steady = femgpu.read_result(folder), expected.summary["steady"]
    assert (found.status, found.summary["ranks"]) == (expected.status, ranks)
    assert sum(rank["nodes"] for rank in found.summary["by_rank"]) == len(expected.mesh.points)
    for name, values in expected.fields.items():
        assert_close(found.fields[name], values, tolerance, name)
    for name in ("boundaries", "probes"):
        assert list(found.summary[name]) == list(expected.summary[name])
        assert_close(numbers_in(found.summary[name]), numbers_in(expected.summary[name]), tolerance, name)
    for name, column in expected.surface.items():
        if name == "boundary":
            assert list(found.surface[name]) == list(column)
        else:
            assert_close(found.surface[name], column, 100 * tolerance, name)
    for name in set() if steady else set(expected.history) - {"wall_seconds"}:
        assert_close(found.history[name], expected.history[name], 100 * tolerance, name)
    if same_bits:
        assert found.summary["state_sha256"] == expected.summary["state_sha256"]


def check(mpi, folder, explicit, steady=()):
    """`explicit` holds pairs of a case and a strategy. The first and last case also restart, 2 to 3."""
    pairs = [*explicit, *((case, "auto") for case in steady)]
    jobs = dict(enumerate({"case": case, "strategy": way, "backend": "cpu"} for case, way in pairs))
    restarted = {number: jobs[number] for number in (0, len(jobs) - 1)}

    def named(name, chosen, **more):
        return [job | {"output": f"{name}-{number}", **more} for number, job in chosen.items()]

    # These go first, so that the ranks find the kernels compiled.
    alone = [femgpu.run(**job, output=folder / f"one-{number}") for number, job in jobs.items()]
    mpi.jobs(2, named("two", jobs) + named("restarted", restarted, overrides={"run.max_steps": 5}))
    on_three = named("three", jobs) + named("island", jobs, island=True)
    mpi.jobs(3, on_three + named("restarted", restarted, restart=True))
    for number, job in jobs.items():
        demands = (
            {"same_bits": job["strategy"] == "gather"} if number < len(explicit) else {"tolerance": 1e-6}
        )
        for name in ("two", "three", "island", *["restarted"] * (number in restarted)):
            assert_same(folder / f"{name}-{number}", alone[number], 2 if name == "two" else 3, **demands)


def test_flow(mpi, tmp_path):
    large = case_of("flow", tmp_path, LARGE_PLANE, flow=STIRRED)
    viscous = {"flow": {"reynolds": 50, "order": 1}, "boundary": {"ymin": {"type": "no-slip-wall"}}}
    small = case_of("flow", tmp_path, PLANE, **viscous)
    steady = case_of("flow", tmp_path, {"shape": (6, 5), "irregular": True}, STEADY, **viscous)
    check(mpi, tmp_path, [(small, "gather"), (large, "gather"), (large, "auto")], [steady])


def test_heat(mpi, tmp_path):
    fixed = {"ymax": {"temperature": 350.0}}
    plane, solid = (case_of("heat", tmp_path, mesh, boundary=fixed) for mesh in (LARGE_PLANE, SOLID))
    by_cells = case_of("heat", tmp_path, PLANE, boundary=fixed, heat={"formulation": "element"})
    steady = case_of("heat", tmp_path, PLANE, STEADY, boundary=fixed)
    explicit = [(solid, "gather"), (by_cells, "gather"), *((plane, strategy) for strategy in STRATEGIES)]
    check(mpi, tmp_path, explicit, [steady])


def test_solids(mpi, tmp_path):
    """Two cell types, plastic history, a pressure that follows the surface, and dynamic relaxation."""
    impact = case_of("solid", tmp_path, PLANE, boundary={"xmax": {"pressure": 2e8}})
    elastic = [{"model": "linear-elastic", "density": 1.0, "young": 100.0, "poisson": 0.3}]
    supports = {"ymin": {"displacement": {"x": 0, "y": 0}}, "ymax": {"traction": [0.1, -0.2]}}
    at_rest = case_of("solid", tmp_path, {"shape": (4, 4)}, STEADY, material=elastic, boundary=supports)
    del at_rest["solid"]["initial_velocity"]
    check(mpi, tmp_path, [(impact, "gather")], [at_rest])


def test_the_gpu_paths_without_a_gpu(mpi, tmp_path):
    """Kernels in the simulator; staging on a back end that runs nothing until it is waited for."""
    tiny = case_of("heat", tmp_path, {"shape": (47, 3), "size": (16, 1), "irregular": True}, {"steps": 2})
    large = {"case": case_of("heat", tmp_path, LARGE_PLANE), "strategy": "gather"}
    staged = [large | {"output": way, "pretend_gpu": way} for way in ("pinned", "direct")]
    simulated = [
        {"case": tiny, "backend": "cuda", "strategy": way, "output": way} for way in ("gather", "tile")
    ]
    mpi.jobs(2, simulated + staged, NUMBA_ENABLE_CUDASIM="1")
    expected = femgpu.run(tiny, backend="cpu", output=tmp_path / "tiny")
    for way in ("gather", "tile"):
        assert_same(tmp_path / way, expected, 2)
    expected = femgpu.run(**large, backend="cpu", output=tmp_path / "large")
    for way in ("pinned", "direct"):
        assert_same(tmp_path / way, expected, 2, same_bits=True)


@pytest.mark.gpu
def test_two_ranks_sharing_a_gpu_match_one(mpi, tmp_path):
    cases = [case_of(physics, tmp_path, LARGE_PLANE) for physics in CASES]
    cases[0]["flow"] |= STIRRED
    jobs = [
        {"case": case, "strategy": way, "backend": "cuda"} for case in cases for way in ("gather", "tile")
    ]
    mpi.jobs(2, [job | {"output": f"2-{number}"} for number, job in enumerate(jobs)])
    for number, job in enumerate(jobs):
        expected = femgpu.run(**job, output=tmp_path / f"1-{number}")
        assert_same(tmp_path / f"2-{number}", expected, 2, same_bits=job["strategy"] == "gather")
