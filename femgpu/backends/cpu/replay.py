"""Runs a sequence of kernels on host threads without returning to Python between them.

Each launch is cut into pieces, numbered through the whole sequence. A thread draws the next number, and
waits until every piece of the earlier launches is done. So a thread that is late or descheduled between
pieces holds nobody up, and the results do not depend on who ran what.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from femgpu import threads
from femgpu.arrays import Array
from femgpu.backends.arguments import packed
from femgpu.backends.cpu.compiler import compile_kernel
from femgpu.jit import compiled
from femgpu.kernel.code import Launch

_PIECES_A_THREAD = 4
_SPINS_BEFORE_YIELDING = 2000
_DRAWN, _DONE = 0, 16  # counters, on cache lines of their own
_yield_core = types.ExternalFunction("sched_yield", types.int32())


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def _increment(typing: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw(
            "add", _counter(context, builder, signature, args), ir.IntType(64)(1), "acq_rel"
        )

    return types.int64(counters, types.int64), emit


@intrinsic
def _peek(typing: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, args), "acquire", 8)

    return types.int64(counters, types.int64), emit


@intrinsic
def _call(typing: Any, address: Any, arguments: Any, first: Any, stop: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        kind = ir.FunctionType(ir.VoidType(), [word.as_pointer(), word, word])
        pointer = builder.inttoptr(args[1], word.as_pointer())
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), [pointer, args[2], args[3]])
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64, types.int64), emit


@compiled
def _work(pieces: Array, times: int, counters: Array) -> None:
    while True:
        ticket = _increment(counters, _DRAWN)
        if ticket >= times * len(pieces):
            return
        piece = ticket % len(pieces)
        spins = 0
        while _peek(counters, _DONE) < ticket - pieces[piece, 4]:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                _yield_core()
        _call(pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3])
        _increment(counters, _DONE)


class Replay:
    def __init__(self, launches: Sequence[Launch]) -> None:
        self._arguments = {launch: packed(launch) for launch in launches}
        most_pieces = 1 if threads.count() == 1 else threads.count() * _PIECES_A_THREAD
        rows = []
        for launch in launches:
            entry = compile_kernel(launch.code).address, self._arguments[launch].ctypes.data
            count = min(launch.blocks, most_pieces)
            cuts = [launch.first + launch.blocks * n // max(count, 1) for n in range(count + 1)]
            rows += [(*entry, cuts[n], cuts[n + 1], n) for n in range(count)]
        self._pieces = np.array(rows, np.int64).reshape(-1, 5)
        self._helpers = min(threads.count(), max((launch.blocks for launch in launches), default=1)) - 1
        self._counters = np.zeros(2 * _DONE, np.int64)
        _work(self._pieces, 0, self._counters)

    def __call__(self, times: int = 1) -> None:
        self._counters.fill(0)
        job = self._pieces, times, self._counters
        helpers = [threads.pool(self._helpers).submit(_work, *job) for _ in range(self._helpers)]
        try:
            _work(*job)
        finally:
            for helper in helpers:
                helper.result()
