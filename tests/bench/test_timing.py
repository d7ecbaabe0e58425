import sys
from types import SimpleNamespace

import pytest

from femgpu import timing


class Scripted(timing.Timer):
    """Work takes a second each time, but 100 the first time and 10 in the last batch."""

    def __init__(self):
        super().__init__()
        self.batches = []

    def seconds(self, work):
        work()
        return self.batches[-1] * {1: 100, 9: 10}.get(len(self.batches), 1)


def test_a_measurement_leaves_out_the_warm_up_and_takes_the_median():
    timer = Scripted()
    found = timing.measure(timer.batches.append, timer, repeats=5, least=3, each=2)
    assert timer.batches == [1, 1, 2, 4, 4, 4, 4, 4, 4]
    assert (found["seconds"], found["spread"], found["batch"], found["repeats"]) == (0.5, 0, 8, 5)


def test_taking_turns_keeps_a_ratio_on_a_machine_that_slows_down():
    clock = SimpleNamespace(now=0.0, calls=0)

    def costing(seconds):
        def work(times):
            clock.calls += 1
            clock.now += times * seconds * (1 if clock.calls < 22 else 3)

        return work

    def seconds(work):
        before = clock.now
        work()
        return clock.now - before

    timer = SimpleNamespace(seconds=seconds, wait=lambda: None)
    first, second = timing.measure_in_turns([(costing(2.0), 1), (costing(2.0), 2)], timer, repeats=7)
    assert (first["seconds"], second["seconds"], second["repeats"]) == (2.0, 1.0, 7)


def test_the_host_timer_waits_for_the_work():
    events = []
    timing.Timer(lambda: events.append("wait")).seconds(lambda: events.append("work"))
    assert events == ["work", "wait"]


def test_phases_become_nvtx_ranges(monkeypatch):
    timers, seen = pytest.importorskip("femgpu.backends.cuda.timers"), []
    nvtx = SimpleNamespace(
        push_range=lambda name, domain: seen.append(name), pop_range=lambda domain: seen.append(".")
    )
    monkeypatch.setitem(sys.modules, "nvtx", nvtx)
    monkeypatch.setattr(timing, "listeners", [])
    timers.show_phases_to_profilers.__wrapped__()
    with timing.phase("plan"), timing.phase("compile"):
        pass
    assert "".join(seen) == "plan.compile.plan."
