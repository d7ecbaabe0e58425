import warnings
from importlib import metadata

import pytest

from femgpu.backends import choice, diagnose_gpu, select_backend
from femgpu.errors import InputError, InputWarning


def missing(name):
    raise metadata.PackageNotFoundError(name)


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        (None, "driver is not installed"),
        ((803, 12080), "CUDA error 803"),
        ((0, 12080), "cuda12"),
        ((0, 13000), "cuda13"),
    ],
)
def test_an_unusable_gpu_is_explained(monkeypatch, driver, message):
    monkeypatch.setattr(choice, "_card_on_bus", lambda: True)
    monkeypatch.setattr(choice, "_ask_driver", lambda: driver)
    monkeypatch.setattr(choice.metadata, "version", missing)
    assert diagnose_gpu().present
    with pytest.warns(InputWarning, match=message):
        assert select_backend("auto").name == "cpu"
    with pytest.raises(InputError, match=message):
        select_backend("cuda")


def test_no_gpu_is_no_cause_for_a_warning(monkeypatch):
    monkeypatch.setattr(choice, "_card_on_bus", lambda: False)
    monkeypatch.setattr(choice, "_ask_driver", lambda: None)
    with warnings.catch_warnings(action="error"):
        assert select_backend("auto").name == "cpu"
