import csv
import os
import signal

import pytest
from steady_cases import ROOT
from typer.testing import CliRunner

import femgpu
from femgpu.assembly import Domain
from femgpu.cli.app import app
from femgpu.output.polar import Polar

CASE = ROOT / "examples/polar.toml"


def swept(folder, overrides=(), **options):
    overrides = {"output.pictures": False, **dict(overrides)}
    return femgpu.sweep(CASE, backend="cpu", output=folder, overrides=overrides, **options)


def test_a_sweep_gives_what_single_runs_do_from_one_plan(tmp_path, monkeypatch):
    made, original = [], Domain.__init__
    monkeypatch.setattr(Domain, "__init__", lambda *given: made.append(original(*given)))
    last = swept(tmp_path / "sweep", angles=[1, 2], machs=[0.4, 0.5]).rows[-1]
    assert len(made) == 1
    point = {"flow.mach": 0.5, "flow.angle_of_attack": 2, "output.pictures": False}
    alone = femgpu.run(CASE, backend="cpu", output=tmp_path / "alone", overrides=point)
    saved = femgpu.read_result(tmp_path / "sweep" / last["folder"])
    for name in ("cl", "cd", "cm"):
        assert last[name] == pytest.approx(alone.summary["boundaries"]["airfoil"][name], abs=1e-4)
        assert last[name] == pytest.approx(saved.history[name][-1], abs=1e-12)
    assert last["steps"] < alone.summary["steps"]


def test_an_interrupted_sweep_goes_on_with_the_same_bits(tmp_path, monkeypatch):
    whole = swept(tmp_path / "whole", angles=[0, 1, 2])
    with monkeypatch.context() as patch:
        patch.setattr(Polar, "write_table", lambda _: os.kill(os.getpid(), signal.SIGUSR1))
        with pytest.raises(femgpu.Interrupted):
            swept(tmp_path / "parts", angles=[0, 1, 2])
    with pytest.warns(femgpu.RunWarning, match="no convergence in mach-0.7-angle-1.0"):
        swept(tmp_path / "parts", {"run.max_steps": 5}, angles=[0, 1], restart=True)
    assert swept(tmp_path / "parts", angles=[0, 1, 2], restart=True).rows == whole.rows


def test_the_command_leaves_a_table_and_a_plot(tmp_path):
    command = ["sweep", str(CASE), "--backend", "cpu", "--output", str(tmp_path)]
    assert CliRunner().invoke(app, [*command, "--angles", "-0.1:0.1:0.1"]).exit_code == 0
    rows = list(csv.DictReader((tmp_path / "polar.csv").read_text().splitlines()))
    assert [row["angle_of_attack"] for row in rows] == ["-0.1", "0.0", "0.1"]
    assert float(rows[0]["cl"]) < 0 < float(rows[2]["cl"])
    assert (tmp_path / "polar.png").read_bytes().startswith(b"\x89PNG")
    with pytest.warns(femgpu.RunWarning):
        assert (
            CliRunner().invoke(app, [*command, "--machs", "0.5", "--set", "run.max_steps=2"]).exit_code == 3
        )
    assert (tmp_path / "earlier/polar-1.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "what to sweep"),
        ("--angles 0:4", "FIRST:LAST:STEP"),
        ("--angles 4:0:1", "FIRST:LAST:STEP"),
        ("--angles 0:4:0", "FIRST:LAST:STEP"),
        ("--angles nan", "FIRST:LAST:STEP"),
        ("--angles 0:1:1e-12", "10,000"),
        ("--machs 0,0.5", "above zero"),
        ("--machs -1", "flow.mach"),
        ("--machs 1 --set run.steps=3", "steady"),
        ("--machs 1 --set boundary.airfoil.type=symmetry", "slip-wall"),
    ],
)
def test_bad_sweeps_are_refused(arguments, message, tmp_path):
    done = CliRunner().invoke(app, ["sweep", str(CASE), "--output", str(tmp_path), *arguments.split()])
    assert isinstance(done.exception, femgpu.InputError)
    assert message in str(done.exception)
