"""The GPU instructions that kernels use and numba-cuda does not offer. Nothing else here touches LLVM."""

from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic

from femgpu.backends.cuda.source import ATOMICS, COPIES, LOADS, TYPES

_I32 = ir.IntType(32)
_SHARED_SPACE = 3
_REGISTERS = {
    (16, False): ("u16", "r"),
    (32, False): ("u32", "r"),
    (32, True): ("f32", "f"),
    (64, False): ("u64", "l"),
    (64, True): ("f64", "d"),
}


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> tuple[Any, int]:
    """A pointer to `count` numbers, and its alignment."""
    memory, start = signature.args[0], args[0]
    if isinstance(memory, types.Array):
        start = context.make_array(memory)(context, builder, start).data
    kind = ir.VectorType(start.type.pointee, count)
    index = builder.zext(args[1], ir.IntType(64))
    address = builder.gep(builder.gep(start, [index], inbounds=True), [args[2]], inbounds=True)
    return builder.bitcast(address, kind.as_pointer()), count * memory.dtype.bitwidth // 8


def _assembly(builder: Any, text: str, constraints: str, result: Any, args: list[Any], effect: bool) -> Any:
    return builder.asm(ir.FunctionType(result, [arg.type for arg in args]), text, constraints, args, effect)


def _load_once(builder: Any, address: Any, dtype: Any, count: int) -> list[Any]:
    """A narrow integer arrives widened. Widening it afterwards would make the thread wait for it."""
    name, register = _REGISTERS[dtype.bitwidth, isinstance(dtype, types.Float)]
    results = ", ".join(f"${n}" for n in range(count))
    text = f"ld.global.cs.nc{f'.v{count}' * (count > 1)}.{name} {{{results}}}, [${count}];"
    kind = _I32 if dtype.bitwidth < 32 else address.type.pointee.element
    kind = ir.LiteralStructType([kind] * count) if count > 1 else kind
    place = builder.ptrtoint(address, ir.IntType(64))
    loaded = _assembly(builder, text, f"={register}," * count + "l", kind, [place], True)
    return [builder.extract_value(loaded, n) for n in range(count)] if count > 1 else [loaded]


def _loader(count: int, way: str) -> Any:
    def load(typing: Any, memory: Any, index: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address, align = _address(context, builder, signature, args, count)
            if way == "once":
                return context.make_tuple(
                    builder, signature.return_type, _load_once(builder, address, memory.dtype, count)
                )
            loaded = builder.load(address, align=align)
            if way == "cached":
                loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
            numbers = [builder.extract_element(loaded, _I32(n)) for n in range(count)]
            return context.make_tuple(builder, signature.return_type, numbers)

        dtype = types.int32 if way == "once" and memory.dtype.bitwidth < 32 else memory.dtype
        return types.UniTuple(dtype, count)(memory, index, offset), emit

    return intrinsic(load)


@intrinsic
def store(typing: Any, memory: Any, index: Any, offset: Any, numbers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, align = _address(context, builder, signature, args, numbers.count)
        vector = ir.Constant(address.type.pointee, ir.Undefined)
        for n in range(numbers.count):
            vector = builder.insert_element(vector, builder.extract_value(args[3], n), _I32(n))
        builder.store(vector, address, align=align)
        return context.get_dummy_value()

    return types.void(memory, index, offset, types.UniTuple(memory.dtype, numbers.count)), emit


@intrinsic
def prefetch(typing: Any, memory: Any, index: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.ptrtoint(_address(context, builder, signature, args, 1)[0], ir.IntType(64))
        _assembly(builder, "prefetch.global.L2 [$0];", "l", ir.VoidType(), [address], True)
        return context.get_dummy_value()

    return types.void(memory, index, offset), emit


def _copier(count: int) -> Any:
    def copy(typing: Any, shared: Any, place: Any, shift: Any, memory: Any, index: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            target, size = _address(context, builder, signature, args, count)
            target = builder.addrspacecast(target, target.type.pointee.as_pointer(_SHARED_SPACE))
            source, _ = _address(context, builder, types.void(memory), args[3:], count)
            addresses = [builder.ptrtoint(target, _I32), builder.ptrtoint(source, ir.IntType(64))]
            # Only the widest copy may pass by the nearest cache.
            text = f"cp.async.{'cg' if size == 16 else 'ca'}.shared.global [$0], [$1], {size};"
            _assembly(builder, text, "r,l", ir.VoidType(), addresses, True)
            return context.get_dummy_value()

        return types.void(shared, place, shift, memory, index, offset), emit

    return intrinsic(copy)


@intrinsic
def await_copies(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _assembly(builder, "cp.async.wait_all;", "~{memory}", ir.VoidType(), [], True)
        return context.get_dummy_value()

    return types.void(), emit


def _refine_rsqrt(builder: Any, x: Any, y: Any) -> Any:
    error = builder.fsub(x.type(1), builder.fmul(x, builder.fmul(y, y)))
    series = builder.fadd(builder.fmul(error, x.type(0.375)), x.type(0.5))
    return builder.fadd(builder.fmul(series, builder.fmul(y, error)), y)


def _refine_reciprocal(builder: Any, x: Any, y: Any) -> Any:
    error = builder.fsub(x.type(1), builder.fmul(x, y))
    return builder.fadd(builder.fmul(y, builder.fadd(builder.fmul(error, error), error)), y)


def _estimated(instruction: str, refine: Any) -> Any:
    """The hardware's estimate fills single precision. In double it has 20 bits, which one step triples.

    The library's versions also branch for odd inputs, which keeps the compiler from interleaving them.
    """

    def function(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            text, register = (
                f"{instruction}.approx.ftz.f{x.bitwidth} $0, $1;",
                "d" if x.bitwidth == 64 else "f",
            )
            estimate = _assembly(builder, text, f"={register},{register}", args[0].type, list(args), False)
            return refine(builder, args[0], estimate) if x.bitwidth == 64 else estimate

        return x(x), emit

    return intrinsic(function)


def _atomic(how: str) -> Any:
    """Reals have no atomic minimum or maximum, but their bits have the order of integers, or its reverse."""

    def atomic(typing: Any, memory: Any, index: Any, offset: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = builder.ptrtoint(_address(context, builder, signature, args, 1)[0], ir.IntType(64))
            bits, text = memory.dtype.bitwidth, "red.global.add.f{bits} [$0], $1;"
            if how != "sum":
                text = (
                    "{{ .reg .pred p; setp.ge.s{bits} p, $1, 0; @p red.global.{how}.s{bits} [$0], $1; "
                    "@!p red.global.{reverse}.u{bits} [$0], $1; }}"
                )
            text = text.format(bits=bits, how=how, reverse="min" if how == "max" else "max")
            value = args[3] if how == "sum" else builder.bitcast(args[3], ir.IntType(bits))
            _, register = _REGISTERS[bits, how == "sum"]
            _assembly(builder, text, f"l,{register}", ir.VoidType(), [address, value], True)
            return context.get_dummy_value()

        return types.void(memory, index, offset, memory.dtype), emit

    return intrinsic(atomic)


INSTRUCTIONS = {
    **{name: _loader(*how) for name, how in LOADS.items()},
    **{name: _copier(count) for name, count in COPIES.items()},
    **{name: _atomic(how) for name, how in ATOMICS.items()},
    **{name: getattr(types, name) for name in TYPES},
    "store": store,
    "await_copies": await_copies,
    "prefetch": prefetch,
    "rsqrt": _estimated("rsqrt", _refine_rsqrt),
    "reciprocal": _estimated("rcp", _refine_reciprocal),
    "cuda": cuda,
}
