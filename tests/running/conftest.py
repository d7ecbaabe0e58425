import pytest
from toy_solver import ToyRuns


@pytest.fixture
def toy(monkeypatch, tmp_path):
    return ToyRuns(monkeypatch, tmp_path / "résultats du jour")
