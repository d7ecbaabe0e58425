"""The parts that call the CUDA driver, against a stand-in that keeps "device" memory on the host."""

import ctypes
import time

import numpy as np
import pytest

from femgpu import bench
from femgpu.backends import GpuReport
from femgpu.backends.cpu import CpuBackend
from femgpu.bench import session

api = pytest.importorskip("cuda.bindings.driver")


class Driver:
    def __init__(self):
        self.memory, self.managed, self.events, self.most_managed, self.free = {}, set(), [], 0, 2**36

    def cuMemAlloc(self, nbytes):
        array = np.empty(nbytes + 64, np.uint8)
        self.memory[address := array.ctypes.data + -array.ctypes.data % 64] = array[64:]
        return api.CUdeviceptr(address)

    def cuMemHostAlloc(self, nbytes, flags):
        return int(self.cuMemAlloc(nbytes))

    def cuMemAllocManaged(self, nbytes, flags):
        self.managed.add(int(pointer := self.cuMemAlloc(nbytes)))
        self.most_managed = max(self.most_managed, sum(self.memory[each].size for each in self.managed))
        return pointer

    def cuMemFree(self, pointer):
        del self.memory[int(pointer)]
        self.managed.discard(int(pointer))

    def cuMemcpyDtoH(self, target, source, nbytes, stream=None):
        ctypes.memmove(int(target), int(source), nbytes)

    cuMemFreeHost = cuMemFree
    cuMemcpyHtoDAsync = cuMemcpyDtoHAsync = cuMemcpyDtoDAsync = cuMemcpyDtoH

    def cuMemsetD8Async(self, pointer, value, nbytes, stream):
        ctypes.memset(int(pointer), value, nbytes)

    def cuEventCreate(self, flags):
        self.events.append(None)
        return api.CUevent(len(self.events))

    def cuEventRecord(self, event, stream):
        self.events[int(event) - 1] = time.perf_counter()

    def cuEventElapsedTime(self, before, after):
        return 1000 * (self.events[int(after) - 1] - self.events[int(before) - 1])

    def __getattr__(self, name):
        answers = {
            "cuMemGetInfo": (self.free, 2**36),
            "cuStreamCreate": api.CUstream(1),
            "cuDeviceGet": api.CUdevice(0),
            "cuDevicePrimaryCtxRetain": api.CUcontext(1),
            "cuDeviceGetName": b"stand-in\0",
        }
        return lambda *arguments: answers.get(name, 1)


@pytest.fixture
def driver(monkeypatch):
    from femgpu.backends.cuda.device import CudaBackend

    class Pretender(CudaBackend):
        record = CpuBackend.record

        def launch(self, launch):
            self.record([launch])(1)

    def select(name, precision):
        if name == "cpu":
            return CpuBackend(precision)
        backend = Pretender(precision)
        backend.target = CpuBackend(precision).target
        return backend

    def standing_in(name):
        def function(*arguments):
            answer = getattr(found, name)(*arguments)
            return api.CUresult.CUDA_SUCCESS, *(answer if isinstance(answer, tuple) else [answer])

        return function

    found = Driver()
    for name in dir(api):
        if name.startswith("cu") and name[2].isupper():
            monkeypatch.setattr(api, name, standing_in(name))
    monkeypatch.setattr(session, "select_backend", select)
    monkeypatch.setattr(session, "diagnose_gpu", lambda: GpuReport(True, True))
    return found


def test_every_kind_of_memory_is_timed_and_managed_memory_stays_small(driver):
    driver.free = 2**20
    report = bench.memory(mib=1, repeats=3)
    assert len(report.timed()) == len(report.results), str(report)
    groups = {row["group"] for row in report.timed(backend="cuda")}
    assert {"device memory", "pinned memory", "managed memory", "transfer", "kernel", "launch"} < groups
    assert 0 < driver.most_managed <= driver.free / 8


def test_a_failing_driver_call_costs_only_its_rows(driver):
    driver.cuMemAllocManaged = lambda *arguments: 1 / 0
    report = bench.memory(mib=0.1, repeats=3)
    assert {row["group"] for row in report.results if row["status"] == "failed"} == {"managed memory"}
    assert len(report.timed(group="transfer")) == 4


def test_a_race_on_both_back_ends_says_where_the_gpu_pays(driver, assembler):
    report = bench.assembly(assembler, strategy="auto", repeats=3)
    assert report.devices["cuda"]["timer"] == "CUDA events"
    assert report.timed(backend="cuda")[0]["transfer_seconds"] > 0
    assert "GPU wins from step" in str(report)
