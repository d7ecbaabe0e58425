import numpy as np
import pytest
from flow_cases import FAR, started
from steady_cases import (
    COLD,
    HOT,
    MACH,
    PRESSURE,
    SPEED,
    converged,
    couette,
    exact_couette,
    gap,
    shipped,
)

from femgpu import InputError, load_case


def errors(mesh, adiabatic=False):
    """The largest relative errors of speed, temperature, skin friction and heat flux."""
    solver = converged(couette(mesh, adiabatic=adiabatic))
    speed, temperature, stress, heat_flux = exact_couette(mesh.points[:, 1], adiabatic)
    fields, surface = solver.fields(), solver.surface()
    lower = surface["boundary"] == "ymin"
    found = (
        (fields["velocity"][:, 0] - speed) / SPEED,
        (fields["temperature"] - temperature) / (HOT - COLD),
        surface["cf"][lower] * 0.7 * PRESSURE * MACH**2 / stress - 1,
        surface["heat_flux"][lower] / heat_flux - 1,
    )
    return np.array([abs(each).max() for each in found])


@pytest.mark.parametrize("adiabatic", [False, True])
def test_heated_couette_flow_is_second_order(adiabatic):
    coarse, fine = (errors(gap((4, n), "quad", 100, squeeze=0.8), adiabatic) for n in (8, 16))
    assert fine.max() < 1e-4
    np.testing.assert_allclose(np.log2(coarse / fine), 2, atol=0.2)


@pytest.mark.parametrize("cell", ["triangle", "mixed"])
def test_thin_irregular_cells_stay_accurate(cell):
    found = errors(gap((8, 16), cell, 1000, squeeze=0.8, irregular=True))
    assert (found < [5e-4, 0.01, 2e-3, 0.02]).all(), found


def test_couette_flow_on_tetrahedra():
    found = errors(gap((4, 16, 2), "tetra", irregular=True))
    assert (found < [2e-3, 0.015, 0.03, 0.03]).all(), found


def test_the_walls_take_the_work_as_heat():
    solver = converged(couette(gap((4, 16), "quad")))
    lower, upper = (solver.report()["boundaries"][name] for name in ("ymin", "ymax"))
    assert lower["force"][0] == pytest.approx(-upper["force"][0], rel=1e-5)
    assert lower["heat_flow"] + upper["heat_flow"] == pytest.approx(upper["force"][0] * SPEED, rel=1e-5)


def test_explicit_steps_follow_a_plate_that_starts_to_slide():
    """Viscosity sets the time step here: the waves alone would allow one that is ten times longer."""
    mesh, reynolds, slow = gap((2, 24), "quad"), 1.0, 1e-3 * SPEED
    age = 0.05
    run = {"end_time": age * reynolds / SPEED}
    solver = couette(mesh, run, adiabatic=True, speed=slow, reynolds=reynolds)
    solver.advance(10**6)
    y, n = mesh.points[:, 1], np.arange(1, 50)[:, None]
    modes = 2 / (np.pi * n) * (-1.0) ** n * np.sin(np.pi * n * y) * np.exp(-((np.pi * n) ** 2) * age)
    assert solver.status == "finished"
    np.testing.assert_allclose(solver.fields()["velocity"][:, 0] / slow, y + modes.sum(axis=0), atol=1e-3)


def test_implicit_and_explicit_answers_agree():
    mesh, run = gap((4, 6), "mixed", irregular=True), {"steady": True, "tolerance": 1e-10}
    implicit, explicit = (converged(couette(mesh, run | {"integrator": x})) for x in ("implicit", "ssp-rk3"))
    for name, values in explicit.fields().items():
        np.testing.assert_allclose(implicit.fields()[name], values, rtol=0, atol=1e-7 * abs(values).max())


def test_a_restart_takes_a_wall_that_has_changed():
    mesh = gap((4, 8), "quad")
    solver = couette(mesh, speed=SPEED / 2)
    solver.resume(converged(couette(mesh)).state())
    assert converged(solver).fields()["velocity"][:, 0].max() == pytest.approx(SPEED / 2)


def test_the_cylinder_at_reynolds_number_40():
    flow = {"mach": 0.1, "reynolds": 40.0, "limiter": "none"}
    solver = started(
        shipped("cylinder"), flow, {"cylinder": {"type": "no-slip-wall"}, **FAR}, {"steady": True}
    )
    last = dict(zip(solver.columns, solver.advance(1000)[-1], strict=True))
    wall, surface = solver.report()["boundaries"]["cylinder"], solver.surface()
    assert solver.status == "converged"
    assert 1.5 < wall["cd"] < 1.6
    assert last["cd"] == pytest.approx(wall["cd"], rel=1e-12)
    assert wall["cd_friction"] == pytest.approx(0.53, abs=0.02)
    from_the_rear = np.degrees(np.arctan2(abs(surface["y"]), surface["x"]))
    assert from_the_rear[surface["cf"] < -1e-4].max() == pytest.approx(52, abs=3)
    assert not surface["heat_flux"].any()


def test_time_cannot_be_followed_implicitly():
    with pytest.raises(InputError, match="Set steady = true"):
        load_case({"flow": {}, "run": {"end_time": 1.0, "integrator": "implicit"}})
