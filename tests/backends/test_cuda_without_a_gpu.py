"""The simulator checks the CUDA kernels' logic, and the compiler their types."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from assembly_cases import CASES, every_operation
from flow_cases import FAR, started

from femgpu import threads
from femgpu.assembly import STRATEGIES
from femgpu.backends.cpu import CpuBackend
from femgpu.backends.cuda import gpu_target
from femgpu.backends.cuda.compiler import cubin, fill_cache, ptx
from femgpu.mesh import generate

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda12 or cuda13 extra")
HOPPER = (9, 0)


def simulated(program):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[1],
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_simulated_kernels_match_serial_loop(strategy):
    simulated(f"""
from assembly_cases import CASES
from femgpu.backends import select_backend
for case in CASES.values():
    case(select_backend("cuda"), {strategy!r}, 45)
""")


def test_simulated_flow_matches_the_cpu():
    simulated("""
from flow_cases import assert_same_flow, channel
assert_same_flow(channel((6, 6), 2, backend="cuda"), channel((6, 6), 2), 1e-12)
""")


class Recorder(CpuBackend):
    """Plans as for a GPU, and keeps the kernels instead of running them."""

    def __init__(self, precision):
        super().__init__(precision)
        self.target, self.codes = gpu_target(self.real), {}

    def record(self, launches):
        self.codes |= {launch.code.digest: launch.code for launch in launches}
        return lambda times: None


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_kernels_compile(strategy):
    backend = Recorder("double")
    with pytest.raises(AssertionError):  # nothing ran
        CASES["edges"](backend, strategy, 50)
    assert all(cubin(code, HOPPER).startswith(b"\x7fELF") for code in backend.codes.values())
    assert backend.codes


@pytest.mark.parametrize("precision", ["double", "single"])
def test_every_operation_compiles_and_is_right_in_the_simulator(precision):
    backend = Recorder(precision)
    with pytest.raises(AssertionError):  # nothing ran
        every_operation(backend)
    (code,) = backend.codes.values()
    assert cubin(code, HOPPER).startswith(b"\x7fELF")
    simulated(f"""
from assembly_cases import every_operation
from femgpu.backends import select_backend
every_operation(select_backend("cuda", {precision!r}))
""")


def test_other_processes_fill_the_cache(tmp_path, monkeypatch):
    backend = Recorder("double")
    started(generate((3, 3)), {"mach": 0.5, "order": 1}, FAR, {"steps": 1}, backend=backend)
    monkeypatch.setenv("FEMGPU_CACHE", str(tmp_path))
    with threads.limited(2):
        fill_cache(backend.codes.values(), HOPPER)
    monkeypatch.setattr("femgpu.backends.cuda.compiler.ptx", None)
    assert all(cubin(code, HOPPER).startswith(b"\x7fELF") for code in backend.codes.values())


def test_single_precision_flow_holds_no_double_arithmetic():
    backend = Recorder("single")
    started(generate((3, 3, 3)), {"mach": 0.5}, FAR, {"steps": 1}, "tile", backend)
    loops = [code for code in backend.codes.values() if code.name in ("reaches", "fluxes")]
    assert len(loops) == 3
    for code in loops[:2]:
        assembly = ptx(code, HOPPER)
        assert re.search(r"mul\.\S*f32", assembly)
        assert not re.search(r"(add|sub|mul|fma|div)\.\S*f64", assembly)
