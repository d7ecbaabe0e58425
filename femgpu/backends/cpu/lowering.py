"""A kernel's memory accesses and control flow in LLVM's terms, with a block's threads as vector lanes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from femgpu.backends.cpu.arithmetic import Arithmetic, scalar_type
from femgpu.backends.cpu.lanes import I32, LANES, Ramp
from femgpu.kernel.code import Code, Instruction

_ATOMICS = {"sum": "fadd", "min": "fmin", "max": "fmax"}


class Lowering(Arithmetic):
    """Each `_on_` method emits one kind of instruction. `mask` holds the lanes at work, or None for all."""

    def __init__(self, builder: Any, code: Code, arguments: Any) -> None:
        super().__init__(builder)
        self.code, self.types = code, [np.dtype(each) for each in code.types]
        self.values: dict[int | None, Any] = {}
        self.mask: Any = None
        self._shared = self._scratch(code.shared_bytes)
        self._sink = self._scratch(64)  # takes the stores of idle lanes
        for slot, (number, is_pointer) in enumerate(code.parameters):
            kind = scalar_type(self.types[number])
            kind = kind.as_pointer() if is_pointer else kind
            self.values[number] = builder.load(
                builder.bitcast(builder.gep(arguments, [I32(slot)]), kind.as_pointer())
            )

    def _scratch(self, nbytes: int) -> Any:
        memory = cgutils.alloca_once(self.builder, ir.IntType(8), size=max(nbytes, 1), zfill=False)
        memory.align = 64
        return memory

    def blocks(self, first: Any, stop: Any) -> None:
        with cgutils.for_range(self.builder, stop, first) as loop:
            self._block = self.builder.trunc(loop.index, I32)
            self._emit(self.code.body)

    def _emit(self, body: Sequence[Instruction]) -> None:
        for each in body:
            if each.op in ("pointer", "number"):
                continue
            args: list[Any] = [self.values.get(arg) for arg in each.args]
            if each.op in ("load", "store", "atomic", "combine", "prefetch"):
                pointer, index, offset, *rest = args
                args = [self.builder.gep(pointer, [offset]), index, *rest]
            if special := getattr(self, f"_on_{each.op}", None):
                self.values[each.result] = special(each, *args)
            elif each.result is not None:
                types = self.types[each.args[-1]], self.types[each.result]
                self.values[each.result] = self.compute(each.op, args, *types, self.code.varying[each.result])

    def _type(self, each: Instruction) -> Any:
        return scalar_type(self.types[each.result or 0])

    def _on_block(self, each: Instruction) -> Any:
        return self._block

    def _on_thread(self, each: Instruction) -> Any:
        return Ramp(I32(0), 1)

    def _on_first(self, each: Instruction, index: Any) -> Any:
        return self.scalars(index)[0]

    def _on_constant(self, each: Instruction) -> Any:
        return self._type(each)(each.detail)

    def _on_shared(self, each: Instruction) -> Any:
        return self.builder.bitcast(self._shared, self._type(each).as_pointer())

    def _on_pick(self, each: Instruction, loaded: list[Any]) -> Any:
        return loaded[each.detail]

    def _on_shuffle(self, each: Instruction, value: Any) -> Any:
        if not self.code.varying[each.args[0]]:
            return value
        return self.shuffle(value, value, [lane ^ each.detail for lane in range(LANES)])

    def _addresses(self, pointer: Any, index: Any) -> list[Any]:
        return [self.builder.gep(pointer, [lane]) for lane in self.scalars(index)]

    def _on_load(self, each: Instruction, pointer: Any, index: Any) -> list[Any]:
        builder, dtype, count = self.builder, self.types[each.args[0]], each.detail[0]

        def scalar(address: Any, offset: int) -> Any:
            loaded = builder.load(builder.gep(address, [I32(offset)]))
            return builder.zext(loaded, I32) if dtype.itemsize < 4 else loaded

        if not self.code.varying[each.args[1]]:
            return [scalar(builder.gep(pointer, [index]), offset) for offset in range(count)]
        if dtype.kind != "f":
            addresses = self._addresses(pointer, index)
            return [[scalar(address, offset) for address in addresses] for offset in range(count)]
        if isinstance(index, Ramp) and index.stride == count == 1:
            return [
                builder.load(self.several(builder.gep(pointer, [index.base]), LANES), align=dtype.itemsize)
            ]
        return self.load_rows(self._addresses(pointer, index), count, dtype.itemsize)

    def _guarded(self, pointer: Any, index: Any) -> list[Any]:
        addresses = self._addresses(pointer, index)
        if self.mask is None:
            return addresses
        sink = self.builder.bitcast(self._sink, pointer.type)
        lanes = zip(self.scalars(self.mask), addresses, strict=True)
        return [self.builder.select(active, address, sink) for active, address in lanes]

    def _on_store(self, each: Instruction, pointer: Any, index: Any, *values: Any) -> None:
        builder, align = self.builder, self.types[each.args[0]].itemsize
        vectors = [self.vector(value) for value in values]
        if not (isinstance(index, Ramp) and index.stride == len(values) == 1):
            self.store_rows(self._guarded(pointer, index), vectors, align)
            return
        with builder.if_else(self._lanes_at_work("==", -1), likely=True) as (whole, partial):
            with whole:
                builder.store(
                    vectors[0], self.several(builder.gep(pointer, [index.base]), LANES), align=align
                )
            with partial:
                self.store_rows(self._guarded(pointer, index), vectors, align)

    def _on_atomic(self, each: Instruction, pointer: Any, index: Any, value: Any) -> None:
        for address, lane in zip(self._guarded(pointer, index), self.scalars(value), strict=True):
            self.builder.atomic_rmw(_ATOMICS[each.detail], address, lane, "monotonic")

    def _on_combine(self, each: Instruction, pointer: Any, index: Any, *values: Any) -> None:
        dtype, op = self.types[each.args[0]], "add" if each.detail == "sum" else each.detail
        vectors = [self.vector(value) for value in values]
        self.store_rows(
            self._guarded(pointer, index),
            vectors,
            dtype.itemsize,
            lambda *pair: self._apply(op, list(pair), dtype, dtype),
        )

    def _on_barrier(self, each: Instruction) -> None:
        """Lanes run in lockstep."""

    def _on_prefetch(self, each: Instruction, pointer: Any, index: Any) -> None:
        for address in self._addresses(pointer, index):
            place = self.builder.bitcast(address, ir.IntType(8).as_pointer())
            self.call("llvm.prefetch.p0", ir.VoidType(), [place, I32(0), I32(3), I32(1)])

    def _on_variable(self, each: Instruction) -> Any:
        return cgutils.alloca_once(self.builder, ir.VectorType(self._type(each), LANES))

    def _on_declare(self, each: Instruction, cell: Any, value: Any) -> None:
        self.builder.store(self.vector(value), cell)

    def _on_assign(self, each: Instruction, cell: Any, value: Any) -> None:
        value = self.vector(value)
        if self.mask is not None:
            value = self.builder.select(self.mask, value, self.builder.load(cell))
        self.builder.store(value, cell)

    def _on_read(self, each: Instruction, cell: Any) -> Any:
        value = self.builder.load(cell)
        return self.scalars(value) if self.types[each.args[0]].kind == "i" else value

    def _lanes_at_work(self, relation: str, bits: int) -> Any:
        kind = ir.IntType(LANES)
        mask = kind(-1) if self.mask is None else self.builder.bitcast(self.mask, kind)
        return self.builder.icmp_signed(relation, mask, kind(bits))

    @contextmanager
    def _narrowed(self, condition: Any) -> Iterator[Any]:
        """Idle the lanes where the condition fails; yields whether any is left."""
        outer = self.mask
        if isinstance(condition.type, ir.VectorType):
            self.mask = condition if outer is None else self.builder.and_(outer, condition)
            condition = self._lanes_at_work("!=", 0)
        yield condition
        self.mask = outer

    def _on_when(self, each: Instruction, condition: Any) -> None:
        with self._narrowed(condition) as wanted, self.builder.if_then(wanted):
            self._emit(each.body)

    def _on_loop(self, each: Instruction, _: None, start: Any, stop: Any) -> None:
        builder, (step, loose), whole = self.builder, each.detail, np.dtype(np.int32)
        before = builder.block
        head, body, after = (builder.append_basic_block(name) for name in ("head", "body", "after"))
        builder.branch(head)
        builder.position_at_end(head)
        gone = builder.phi(I32)
        gone.add_incoming(I32(0), before)
        counter = self.compute("add", [start, gone], whole, whole, self.code.varying[each.args[0]])
        self.values[each.args[0]] = counter
        varying = not loose and any(self.code.varying[arg] for arg in each.args)
        ends = [self.vector(end) if varying else self.scalars(end)[0] for end in (counter, stop)]
        with self._narrowed(builder.icmp_signed("<", *ends)) as wanted:
            builder.cbranch(wanted, body, after)
            builder.position_at_end(body)
            self._emit(each.body)
            gone.add_incoming(builder.add(gone, I32(step), flags=["nsw"]), builder.block)
            builder.branch(head)
        builder.position_at_end(after)
