import csv
import errno
import json
import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy_solver import DT

import femgpu
from femgpu import InputError, OutputError, RunWarning
from femgpu.output.checkpoint import read_checkpoint
from femgpu.output.folder import claim

ODD_NAMES = ["<b>&=1+1", "=1+1", 'a,"b"\nc', "$\\x$", "'é"]


def test_a_run_leaves_its_results_and_returns_the_same(toy):
    result = toy("probes.a=[0, 0]")
    summary = json.loads((toy.folder / "summary.json").read_text())
    assert summary == result.summary
    assert (summary["status"], summary["steps"], summary["ranks"], result.exit_code) == ("finished", 20, 1, 0)
    assert summary["bounds"] == [[0, 0], [1, 1]]
    assert summary["fields"]["temperature"]["min"] == pytest.approx(0.9**20)
    assert {"total", "read", "prepare", "compile", "transfer", "solve", "write", "cpu"} <= {
        *summary["seconds"]
    }
    assert summary["case"]["heat"]["formulation"] == "edge"
    assert list(result.history) == ["step", "time", "dt", "wall_seconds", "residual", "a.temperature"]
    assert_array_equal(result.history["step"], np.arange(1, 21))
    assert result.history["a.temperature"][-1] == result.fields["temperature"][0]
    again = femgpu.read_result(toy.folder)
    assert_array_equal(again.fields["flux"], result.fields["flux"])
    assert_array_equal(again.surface["cp"], result.surface["cp"])
    assert again.mesh.boundaries.keys() == toy.mesh.boundaries.keys()


def test_the_slurm_job_is_recorded(toy, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    assert toy().summary["slurm"]["job_id"] == "42"


def test_a_thinned_history_keeps_its_last_row(toy):
    assert list(toy("output.history_every=8").history["step"]) == [8, 16, 20]


def test_a_second_run_keeps_the_first_and_other_files(toy):
    first = toy("output.fields_every=10")
    (toy.folder / "notes.txt").write_text("mine")
    toy("run.steps=5")
    toy("run.steps=6")
    kept = [
        femgpu.read_result(toy.folder / each).summary["steps"] for each in ("earlier/1", "earlier/2", ".")
    ]
    assert kept == [20, 5, 6]
    assert len(list(toy.folder.glob("earlier/1/series/*"))) == 3
    assert not list(toy.folder.glob("series/*"))
    assert len(first.history["step"]) == 20
    toy(overwrite=True)
    assert not (toy.folder / "earlier/3").exists()
    assert (toy.folder / "notes.txt").read_text() == "mine"


def test_bad_input_leaves_earlier_results_alone(toy):
    toy()
    with pytest.raises(InputError, match="Did you mean 'xmin'"):
        toy("boundary.xmn.temperature=1", overwrite=True)
    assert femgpu.read_result(toy.folder).status == "finished"


def test_two_runs_cannot_share_a_folder(toy):
    with claim(toy.folder), pytest.raises(InputError, match="another run"):
        toy()
    assert toy().status == "finished"


def test_a_folder_that_cannot_be_made_is_bad_input(toy):
    toy.folder.touch()
    with pytest.raises(InputError, match="cannot write there"):
        toy()


@pytest.mark.parametrize(
    ("setting", "steps"),
    [("fields_every=7", [0, 7, 14, 20]), (f"fields_interval={5.5 * DT}", [0, 6, 11, 17, 20])],
)
def test_frames_land_on_their_steps(toy, setting, steps):
    toy(f"output.{setting}")
    assert sorted(int(path.stem[5:]) for path in toy.folder.glob("series/*")) == steps


def test_a_divergence_explains_itself_and_keeps_the_last_checkpoint(toy):
    toy.events[13] = lambda solver: setattr(solver, "status", "diverged")
    with pytest.warns(
        RunWarning, match=r"step 13, time 0.39: temperature is nan at node 17 \(0.25, 0.5\). Lower"
    ):
        result = toy("output.checkpoint_every=5", "probes.a=[0, 0]")
    assert result.exit_code == 3
    summary = json.loads((toy.folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["status"], summary["probes"]["a"]["temperature"]) == ("diverged", None)
    assert (toy.folder / "fields.vtu").exists()
    assert read_checkpoint(toy.folder / "checkpoint.h5").state["steps"] == 10


def test_a_signal_before_the_first_step_stops_at_once(toy):
    toy.events[0] = lambda solver: signal.raise_signal(signal.SIGTERM)
    with pytest.raises(femgpu.Interrupted) as stop:
        toy()
    assert (stop.value.cause, stop.value.result) == (signal.SIGTERM, None)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_full_disk_leaves_the_last_good_checkpoint(toy, monkeypatch):
    whole = toy(output=toy.folder / "whole")
    toy("run.steps=8")
    real_sync = os.fsync

    def sync(descriptor):
        if any(toy.folder.glob(".checkpoint*")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real_sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match=r"checkpoint\.h5: .*No space left"):
        patch.setattr(os, "fsync", sync)
        toy("output.checkpoint_every=5", restart=True)
    assert read_checkpoint(toy.folder / "checkpoint.h5").state["steps"] == 8
    assert not list(toy.folder.glob(".*.partial"))
    assert_allclose(toy(restart=True).history["residual"], whole.history["residual"], rtol=0)


def test_odd_names_stay_text(toy):
    probes = [f"probes={{ {', '.join(f'{json.dumps(name)} = [0, 0]' for name in ODD_NAMES)} }}"]
    toy(*probes, "run.steps=3")
    toy(*probes, "output.pictures=true", restart=True)
    result = femgpu.read_result(toy.folder)
    assert list(result.history)[5:] == [f"{name}.temperature" for name in ODD_NAMES]
    assert list(result.surface["boundary"]) == [*ODD_NAMES, "wall"]
    for name in ("history.csv", "surface.csv"):
        with (toy.folder / name).open(newline="", encoding="utf-8") as file:
            rows = list(csv.reader(file))
        assert len({len(row) for row in rows}) == 1
        assert not any(cell.startswith("=") for row in rows for cell in row)
    page = (toy.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;&amp;=1+1" in page
    assert page.count('src="data:image/png') == page.count("src=") == 3


def test_progress_is_plain_lines_in_a_log(toy, capsys):
    toy("probes.a=[0, 0]", progress=True)
    lines = capsys.readouterr().out.splitlines()
    assert "heat on 20 nodes" in lines[0]
    assert all(part in lines[1] for part in ("5%", "step 1 ", "steps/s", "left", "a.temperature 0.9"))
    assert "\x1b" not in "".join(lines)


def test_progress_is_live_on_a_terminal(toy, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    toy("probes.'[/b]'=[0, 0]", progress=True)
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("\x1b[", "100%", "[/b].temperature"))
