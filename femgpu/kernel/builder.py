"""Records what one block of threads does: values, memory accesses, loops and conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from femgpu.kernel.code import Code, Launch, Statement, extract
from femgpu.kernel.target import Buffer, Target
from femgpu.kernel.values import BOOL, INT, Value

_SHARED_ALIGNMENT = 64
_INDICES_OF_32_BITS = 2**31 - 2**20


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    hoists: bool = False
    body: list[Value | Statement] = field(default_factory=list)
    known: dict[tuple[Any, ...], Value] = field(default_factory=dict)


class Kernel:
    """A kernel under construction.

    On a CPU the idle threads of a warp still load, though they do not store. So every index that is
    loaded from must be valid for the whole warp; tables are padded for that.
    """

    def __init__(self, name: str, target: Target, threads: int | None = None, registers: int | None = None):
        self.name, self.target, self.real = name, target, target.real
        self.threads, self.registers = threads or target.threads, registers
        self._root = self._scope = Scope()
        self._arguments: dict[Value, Buffer | float] = {}
        self._pointers: dict[Buffer, Value] = {}
        self.shared_bytes = self._shared_in_use = 0
        self.block = self._add(self._root, "block", (), INT)
        self.thread = self._add(self._root, "thread", (), INT)

    def _add(
        self, scope: Scope, op: str, args: tuple[Value, ...], dtype: np.dtype, detail: Any = None
    ) -> Value:
        value = Value(self, scope, op, args, dtype, detail)
        scope.body.append(value)
        return value

    def pure(self, op: str, args: tuple[Value, ...], dtype: np.dtype, detail: Any = None) -> Value:
        """An operation that depends on its arguments alone, and so is recorded once."""
        key = (op, dtype, detail, *map(id, args))
        outer: Scope | None = self._scope
        while outer:
            if (found := outer.known.get(key)) is not None:
                return found
            outer = outer.parent
        scope = self._scope if args else self._root
        while scope.hoists and scope.parent and all(arg.scope is not scope for arg in args):
            scope = scope.parent
        scope.known[key] = self._add(scope, op, args, dtype, detail)
        return scope.known[key]

    def cast(self, value: Any, dtype: np.dtype) -> Value:
        if not isinstance(value, Value):
            return self.pure("constant", (), dtype, dtype.type(value).item())
        if value.type == dtype:
            return value
        return value != 0 if dtype == BOOL else self.pure("cast", (value,), dtype)

    def number(self, value: float, dtype: np.dtype = INT) -> Value:
        """A number that is passed at launch, so that another value needs no new compilation."""
        parameter = self._add(self._root, "number", (), dtype)
        self._arguments[parameter] = value
        return parameter

    def pointer(self, buffer: Buffer) -> Value:
        if buffer not in self._pointers:
            reach = "large" if buffer.size > _INDICES_OF_32_BITS else "small"
            self._pointers[buffer] = self._add(self._root, "pointer", (), buffer.dtype, reach)
            self._arguments[self._pointers[buffer]] = buffer
        return self._pointers[buffer]

    def shared(self, size: int, dtype: np.dtype) -> Value:
        """A pointer to uninitialised memory of this block's own."""
        offset, nbytes = self._shared_in_use, size * dtype.itemsize
        self._shared_in_use += nbytes + -nbytes % _SHARED_ALIGNMENT
        self.shared_bytes = max(self.shared_bytes, self._shared_in_use)
        return self._add(self._root, "shared", (), dtype, offset // dtype.itemsize)

    def release_shared(self) -> None:
        """Wait until all threads are done with the block's memory, and give it out anew."""
        self.barrier()
        self._shared_in_use = 0

    def _address(self, pointer: Value, index: Any) -> tuple[Value, Value, Value]:
        """A constant that was added last is kept apart, since instructions take one for free."""
        offset = pointer.detail if pointer.op == "shared" else 0
        if not isinstance(index, Value):
            index, offset = self.cast(0, INT), offset + index
        elif index.op == "add" and index.args[1].op == "constant":
            index, offset = index.args[0], offset + index.args[1].detail
        return pointer, index, self.cast(offset, INT)

    def load(
        self, pointer: Value, index: Any, count: int = 1, fresh: bool = False, once: bool = False
    ) -> list[Value]:
        """`count` (1, 2 or 4) adjacent numbers.

        fresh : by a plain load, here and now, since this kernel may have stored there.
        once : they are not needed again, and should be the first to leave the caches.
        """
        dtype = INT if pointer.type.itemsize < INT.itemsize else pointer.type
        address = self._address(pointer, index)
        if fresh or pointer.op == "shared":
            loaded = self._add(self._scope, "load", address, dtype, (count, "plain"))
        else:
            loaded = self.pure("load", address, dtype, (count, "once" if once else "cached"))
        return [self.pure("pick", (loaded,), dtype, position) for position in range(count)]

    def _do(self, op: str, args: tuple[Value, ...] = (), detail: Any = None) -> None:
        self._scope.body.append(Statement(op, args, detail))

    def store(self, pointer: Value, index: Any, values: Sequence[Any]) -> None:
        self._do("store", (*self._address(pointer, index), *(self.cast(v, pointer.type) for v in values)))

    def copy(self, shared: Value, place: Any, pointer: Value, index: Any, count: int) -> None:
        """Start to copy `count` adjacent numbers, of 4, 8 or 16 bytes in all, into shared memory."""
        if self.target.copies_ahead:
            self._do("copy", (*self._address(shared, place), *self._address(pointer, index)), count)
        else:
            self.store(shared, place, self.load(pointer, index, count))

    def await_copies(self) -> None:
        """Wait for this thread's copies. Other threads see them after a barrier."""
        if self.target.copies_ahead:
            self._do("await")

    def atomic(self, how: str, pointer: Value, index: Any, value: Any) -> None:
        """Combine a real number into memory by sum, min or max."""
        self._do("atomic", (*self._address(pointer, index), self.cast(value, pointer.type)), how)

    def combine_in_turn(self, how: str, pointer: Value, index: Any, values: Sequence[Any]) -> None:
        """Combine adjacent numbers into shared memory, thread after thread. For a block of one warp."""
        self._do(
            "combine", (*self._address(pointer, index), *(self.cast(v, pointer.type) for v in values)), how
        )

    def prefetch(self, pointer: Value, index: Any) -> None:
        """A hint that this address, which need not be valid, will soon be loaded."""
        self._do("prefetch", self._address(pointer, index))

    def barrier(self) -> None:
        self._do("barrier")

    def shuffle(self, value: Value, distance: int) -> Value:
        """The value in the thread of this warp whose number differs by the bit `distance`. All must ask."""
        return self._add(self._scope, "shuffle", (value,), value.type, distance)

    def receive(self, value: Value, lane: Value) -> Value:
        """The value in another lane of this warp, on a GPU. All must ask, at the same place."""
        key = ("receive", id(value), id(lane))
        if key not in self._scope.known:
            self._scope.known[key] = self._add(self._scope, "receive", (value, lane), value.type)
        return self._scope.known[key]

    def variables(self, initial: Sequence[Any], dtype: np.dtype) -> Variables:
        return Variables(self, initial, dtype)

    @contextmanager
    def _inside(self, scope: Scope, op: str, args: tuple[Value, ...], detail: Any = None) -> Iterator[None]:
        outer, self._scope = self._scope, scope
        yield
        self._scope = outer
        outer.body.append(Statement(op, args, detail, scope.body))

    @contextmanager
    def ahead(self) -> Iterator[None]:
        """Record before the loop that is open, as for variables whose number only its body shows."""
        inner = self._scope
        self._scope = inner.parent or inner
        yield
        self._scope = inner

    @contextmanager
    def when(self, condition: Any) -> Iterator[None]:
        if condition is True:
            yield
            return
        with self._inside(Scope(self._scope), "when", (self.cast(condition, BOOL),)):
            yield

    @contextmanager
    def loop(
        self, start: Any, stop: Any, step: int = 1, loose: bool = False, hoist: bool = False
    ) -> Iterator[Value]:
        """Count from `start` to below `stop`.

        loose: a warp's threads that are past the end may run the body too, which spares a CPU its masks.
        hoist: move what does not depend on the counter, loads included, ahead of the loop.
        """
        start, stop = self.cast(start, INT), self.cast(stop, INT)
        scope = Scope(self._scope, hoist)
        counter = Value(self, scope, "counter", (start,), INT, None)
        with self._inside(scope, "loop", (counter, start, stop), (step, loose)):
            yield counter

    @contextmanager
    def spread(self, start: Any, stop: Any, loose: bool = False) -> Iterator[Value]:
        """Deal a range, which starts at a multiple of the warp, to the block's threads."""
        with self.loop(start + self.thread, stop, self.threads, loose) as index:
            yield index

    def leader(self, index: Value) -> tuple[Value, Value]:
        """Split an index that `spread` dealt into its warp's number and the place within it."""
        warp = self.target.warp
        if self.threads == warp:
            return self.pure("first", (index,), INT) // warp, self.thread
        return index // warp, index % warp

    @cached_property
    def _extracted(self) -> tuple[Code, list[Value]]:
        return extract(self.name, self._root.body, self.threads, self.registers, self.shared_bytes)

    def launch(self, blocks: int, numbers: dict[Value, float] | None = None) -> Launch:
        """End the recording. `numbers` gives other values to some of its numbers."""
        code, parameters = self._extracted
        arguments = self._arguments | (numbers or {})
        return Launch(code, [arguments[parameter] for parameter in parameters], blocks)


class Variables:
    """Numbers of each thread's own that loops and conditions can change."""

    def __init__(self, kernel: Kernel, initial: Sequence[Any], dtype: np.dtype) -> None:
        self._kernel = kernel
        self._cells = [kernel._add(kernel._scope, "variable", (), dtype) for _ in initial]
        self._assign("declare", initial)

    def _assign(self, op: str, values: Sequence[Any]) -> None:
        for cell, value in zip(self._cells, values, strict=True):
            self._kernel._do(op, (cell, self._kernel.cast(value, cell.type)))

    def set(self, values: Sequence[Any]) -> None:
        self._assign("assign", values)

    def get(self) -> list[Value]:
        return [self._kernel._add(self._kernel._scope, "read", (cell,), cell.type) for cell in self._cells]
