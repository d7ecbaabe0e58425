import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("rank_program.py")
HANG_SECONDS = 600


class Launcher:
    """MPIEXEC, if set, is the launcher with its flags."""

    def __init__(self, folder):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self._command = shlex.split(os.environ.get("MPIEXEC", "")) or [shutil.which("mpiexec", path=path)]
        if not (self._command[0] and find_spec("mpi4py") and find_spec("pymetis")):
            pytest.skip("needs the mpi extra and an mpiexec")
        self._folder = folder

    def python(self, ranks, *arguments, **environment):
        command = [str(each) for each in (*self._command, "-n", ranks, sys.executable, *arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            command, cwd=self._folder, env=os.environ | environment, text=True, **pipes
        ) as job:
            try:
                output = job.communicate(timeout=HANG_SECONDS)
            finally:
                job.terminate()
        return subprocess.CompletedProcess(command, job.returncode, *output)

    def femgpu(self, ranks, *arguments, sabotage=None):
        program = (PROGRAM, "--sabotage", sabotage) if sabotage else ("-m", "femgpu")
        return self.python(ranks, *program, "run", *arguments)

    def jobs(self, ranks, jobs, **environment):
        """Each job holds the arguments of `femgpu.run`. One launch does them all."""
        (self._folder / "jobs.json").write_text(json.dumps(jobs, default=str))
        done = self.python(ranks, PROGRAM, "jobs.json", **environment)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def mpi(tmp_path):
    return Launcher(tmp_path)
