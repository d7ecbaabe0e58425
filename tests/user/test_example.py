import runpy
from pathlib import Path


def test_the_wind_carries_the_blob(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/own_equation.py"), run_name="__main__")
    assert "to (0.70, 0.50)" in capsys.readouterr().out
