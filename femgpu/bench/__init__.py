"""Benchmarks. Each checks a result before it times it, and returns a `Report`."""

from femgpu.bench.arithmetic import vector
from femgpu.bench.minimum import reduce
from femgpu.bench.racing import assembly
from femgpu.bench.report import Report
from femgpu.bench.storage import memory

__all__ = ["Report", "assembly", "memory", "reduce", "vector"]
