import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

PROGRAM = """
import numpy as np
from steady_cases import couette, gap

solvers = [couette(gap((3, 3), "triangle", irregular=True), backend=name) for name in ("cuda", "cpu")]
for solver in solvers:
    solver.advance(2)
np.testing.assert_allclose(*(solver.state()["primitive"] for solver in solvers), atol=1e-5)
"""


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda12 or cuda13 extra")
def test_simulated_implicit_steps_match_the_cpu():
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
