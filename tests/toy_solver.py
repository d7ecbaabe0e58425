"""A solver that compiles nothing, for testing what surrounds the real ones."""

import hashlib

import numpy as np

import femgpu
from femgpu import solvers
from femgpu.mesh import generate
from femgpu.solvers.base import Failure

DT = 0.03
HEAT = {
    "heat": {},
    "material": [{"density": 1, "conductivity": 1, "specific_heat": 1}],
    "run": {"steps": 20},
    "output": {"pictures": False},
}


class ToySolver:
    """A field that falls by a tenth a step. `events` maps a step to a function to call on reaching it."""

    main_field, strategy, reason = "temperature", "gather", ""

    def __init__(self, case, mesh, events):
        self._case, self._points, self._events = case, mesh.points, events
        self.columns = ("step", "time", "dt", "residual", *(f"{name}.temperature" for name in case.probes))
        self.steps, self.time, self.status = 0, 0.0, "running"

    def start(self, state=None):
        self._values = state["values"] if state else 1 + self._points.sum(axis=1)
        self._reach(int(state["steps"]) if state else 0)

    def _reach(self, step):
        self.steps, self.time = step, step * DT
        if step >= self._case.run.steps:
            self.status = "finished"
        self._events.pop(step, lambda solver: None)(self)

    def advance(self, steps):
        rows = []
        while len(rows) < steps and self.status == "running":
            self._values *= 0.9
            self._reach(self.steps + 1)
            rows.append([self.steps, self.time, DT] + [self._values[0]] * (len(self.columns) - 3))
        return np.reshape(rows, (-1, len(self.columns)))

    def state(self):
        return {"values": self._values, "steps": np.array(self.steps)}

    def state_sha256(self):
        return hashlib.sha256(self._values).hexdigest()

    def fields(self):
        return {"temperature": self._values, "flux": self._points * self._values[:, None]}

    def report(self):
        value = np.nan if self.status == "diverged" else self._values[0]
        return {"boundaries": {}, "probes": {name: {"temperature": value} for name in self._case.probes}}

    def surface(self):
        names = np.array([*self._case.probes, "wall"])
        return {"boundary": names, "x": np.arange(len(names)) / 3, "cp": self._values[: len(names)]}

    def failure(self):
        return Failure("temperature is nan", "node", 17, (0.25, 0.5), "lower run.cfl")


class ToyRuns:
    """Runs a heat case on the toy solver, always into `folder`."""

    def __init__(self, monkeypatch, folder):
        self.folder, self.events, self.mesh = folder, {}, generate((4, 3))
        build = lambda case, mesh, *_: ToySolver(case, mesh, self.events)  # noqa: E731
        monkeypatch.setattr(solvers, "build_solver", build, raising=False)

    def __call__(self, *settings, case=HEAT, **options):
        options = {"mesh": self.mesh, "output": self.folder, "backend": "cpu"} | options
        return femgpu.run(case, overrides=settings, **options)
