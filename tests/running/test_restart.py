import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import femgpu
from femgpu import InputError, InputWarning, RunWarning
from femgpu.mesh import generate

SERIES = "output.fields_every=4"


def crash(solver):
    raise SystemError


def assert_like_one_run(toy, result):
    whole = toy(output=toy.folder / "whole")
    assert (result.status, result.summary["state_sha256"]) == ("finished", whole.summary["state_sha256"])
    for column in ("step", "time", "residual"):
        assert_array_equal(result.history[column], whole.history[column])
    assert (np.diff(result.history["wall_seconds"]) >= 0).all()


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_a_checkpoint(toy, cause):
    toy.events[6] = lambda solver: signal.raise_signal(cause)
    with pytest.raises(femgpu.Interrupted) as stop:
        toy(SERIES)
    stopped = stop.value.result
    assert (stopped.status, stopped.exit_code) == ("interrupted", 128 + cause)
    assert 6 <= stopped.summary["steps"] <= 8
    assert_like_one_run(toy, toy(restart=True))


def test_the_wall_time_limit_stops_cleanly(toy):
    with pytest.warns(RunWarning, match="wall-time limit"):
        assert toy("run.wall_time=1e-9").exit_code == 142
    assert_like_one_run(toy, toy(restart=True))


def test_a_finished_run_can_be_extended_or_left_as_it_is(toy):
    first = toy("run.steps=7").summary["seconds"]
    second = toy(restart=True)
    assert second.summary["seconds"]["accumulated"] > second.summary["seconds"]["total"]
    assert second.history["wall_seconds"][7] > first["solve"]
    assert_like_one_run(toy, second)
    assert_like_one_run(toy, toy(restart=True))


def test_what_was_recorded_after_the_checkpoint_is_dropped(toy):
    toy.events[18] = crash
    with pytest.raises(SystemError):
        toy(SERIES, "output.checkpoint_every=10")
    with (toy.folder / "history.csv").open("a") as history:
        history.write("1")
    assert_like_one_run(toy, toy("output.fields_every=5", restart=True))
    assert sorted(int(path.stem[5:]) for path in toy.folder.glob("series/*")) == [0, 4, 8, 10, 15, 20]
    assert (toy.folder / "series.xdmf").read_text().count("<Time ") == 6


def test_checkpoints_follow_the_clock_too(toy):
    toy.events[20] = crash
    with pytest.raises(SystemError):
        toy("output.checkpoint_seconds=1e-9")
    toy.events[1] = crash
    assert toy(restart=True).status == "finished"


def test_with_no_checkpoint_a_restart_begins_again_and_says_so(toy):
    with pytest.warns(InputWarning, match="no checkpoint"):
        assert_like_one_run(toy, toy(restart=True))


def test_a_changed_case_is_pointed_out_and_no_history_is_lost(toy):
    toy("run.steps=7")
    with pytest.warns(InputWarning) as notes:
        result = toy("probes.a=[0, 0]", "heat.source=2", restart=True)
    assert "heat.source was 0.0 and is 2.0" in str(notes[0].message)
    assert result.history["step"][0] == 8
    assert len((toy.folder / "history-to-step-7.csv").read_text().splitlines()) == 8


@pytest.mark.parametrize("mesh", [{"shape": (4, 4)}, {"shape": (4, 3), "irregular": True}])
def test_a_checkpoint_of_another_mesh_is_refused(toy, mesh):
    toy()
    with pytest.raises(InputError, match=r"checkpoint\.h5: .*another mesh"):
        toy(mesh=generate(**mesh), restart=True)


def test_a_checkpoint_of_other_physics_is_refused(toy):
    toy()
    flow = {"flow": {}, "boundary": {"*": {"type": "slip-wall"}}, "run": {"steps": 1}}
    with pytest.raises(InputError, match="holds a heat run, and this is a flow case"):
        toy(case=flow, restart=True)


def test_a_damaged_or_newer_checkpoint_is_refused(toy):
    toy()
    path = toy.folder / "checkpoint.h5"
    good = path.read_bytes()
    places = np.random.default_rng(0).integers(512, len(good), 20)
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in places]
    for content in (b"", good[:-1], good[:600], *flipped):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"checkpoint\.h5: .*damaged"):
            toy(restart=True)
    path.write_bytes(good.replace(b"format 1", b"format 2", 1))
    with pytest.raises(InputError, match="format version 2"):
        toy(restart=True)
    assert femgpu.read_result(toy.folder).status == "finished"
