import os
import subprocess
import sys

import pytest

from femgpu import cache

PROGRAM = """
import numpy as np
from femgpu import Domain, select_backend
from femgpu.jit import compiled
import test_law

@compiled
def on_host(x):
    return compiled_law(x)

compiled_law = compiled(test_law.law)
domain = Domain(1, select_backend("cpu"))
u = domain.field(np.ones(1))
domain.run(domain.map(lambda u: {"u": test_law.law(u)}, {"u": u}))
print(u.read()[0], on_host(1.0))
"""


@pytest.fixture
def answer(tmp_path):
    def run(law):
        (tmp_path / "test_law.py").write_text(law)
        environment = os.environ | {"FEMGPU_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stdout.split()

    return run


def test_cache_is_reused_but_never_stale(answer, tmp_path):
    def entries():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}

    law = "FACTOR = {}\ndef law(x):\n    return FACTOR {} x\n"
    assert answer(law.format(2.0, "*")) == ["2.0", "2.0"]
    first = entries()
    assert answer(law.format(2.0, "*")) == ["2.0", "2.0"]
    assert entries() == first
    assert answer(law.format(3.0, "*")) == ["3.0", "3.0"]
    assert answer(law.format(3.0, "+")) == ["4.0", "4.0"]


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache.save(tmp_path / "entry", b"machine code")
    assert cache.load(tmp_path / "entry") == b"machine code"
    (tmp_path / "entry").write_bytes((tmp_path / "entry").read_bytes()[:-1])
    assert cache.load(tmp_path / "entry") is None
