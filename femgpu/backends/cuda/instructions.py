"""The GPU instructions that kernels use and numba-cuda does not offer. Nothing else here touches LLVM."""

from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic, overload
from numba.cuda.np.numpy_support import carray

_I32 = ir.IntType(32)
_WHOLE_WARP = 0xFFFFFFFF


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> tuple[Any, int]:
    """A pointer to `count` numbers, and its alignment."""
    memory, start = signature.args[0], args[0]
    if isinstance(memory, types.Array):
        start = context.make_array(memory)(context, builder, start).data
    kind = ir.VectorType(start.type.pointee, count)
    address = builder.bitcast(builder.gep(start, [args[1]], inbounds=True), kind.as_pointer())
    return address, count * memory.dtype.bitwidth // 8


def _assembly(builder: Any, text: str, constraints: str, result: Any, args: list[Any], effect: bool) -> Any:
    return builder.asm(ir.FunctionType(result, [arg.type for arg in args]), text, constraints, args, effect)


def _loader(count: int, read_only: bool) -> Any:
    def load(typing: Any, memory: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address, align = _address(context, builder, signature, args, count)
            loaded = builder.load(address, align=align)
            if read_only:
                loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
            numbers = [builder.extract_element(loaded, _I32(n)) for n in range(count)]
            return context.make_tuple(builder, signature.return_type, numbers)

        return types.UniTuple(memory.dtype, count)(memory, index), emit

    return intrinsic(load)


@intrinsic
def store(typing: Any, memory: Any, index: Any, numbers: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, align = _address(context, builder, signature, args, numbers.count)
        vector = ir.Constant(address.type.pointee, ir.Undefined)
        for n in range(numbers.count):
            vector = builder.insert_element(vector, builder.extract_value(args[2], n), _I32(n))
        builder.store(vector, address, align=align)
        return context.get_dummy_value()

    return types.void(memory, index, types.UniTuple(memory.dtype, numbers.count)), emit


@intrinsic
def prefetch(typing: Any, memory: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.ptrtoint(_address(context, builder, signature, args, 1)[0], ir.IntType(64))
        _assembly(builder, "prefetch.global.L2 [$0];", "l", ir.VoidType(), [address], True)
        return context.get_dummy_value()

    return types.void(memory, index), emit


def _estimator(instruction: str) -> Any:
    """The hardware's estimate: all of a single-precision result, and 20 bits of a double-precision one."""

    def estimate(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            text, register = f"{instruction}.approx.ftz.f{x.bitwidth} $0, $1;", "d" if x.bitwidth == 64 else "f"
            return _assembly(builder, text, f"={register},{register}", args[0].type, list(args), False)

        return x(x), emit

    return intrinsic(estimate)


_estimate_rsqrt, _estimate_reciprocal = _estimator("rsqrt"), _estimator("rcp")


def rsqrt(x: float) -> float:
    """One third-order correction of the estimate. The library's version also branches for odd inputs."""
    y = _estimate_rsqrt(x)
    error = cuda.fma(-x, y * y, 1.0)
    return cuda.fma(cuda.fma(error, 0.375, 0.5), y * error, y)


def reciprocal(x: float) -> float:
    y = _estimate_reciprocal(x)
    error = cuda.fma(-x, y, 1.0)
    return cuda.fma(y, cuda.fma(error, error, error), y)


def _by_precision(double: Any, estimate: Any) -> Any:
    def single(x: float) -> float:
        return estimate(x)

    def choose(x: float) -> Any:
        return double if x == types.float64 else single

    overload(double, target="cuda", strict=False)(choose)
    return double


def _atomic(operation: Any) -> Any:
    def combine(memory: Any, index: int, number: float) -> None:
        operation(carray(memory, index + 1), types.uint64(index), number)

    return cuda.jit(device=True)(combine)


@cuda.jit(device=True)
def shuffle(number: float, distance: int) -> float:
    return cuda.shfl_xor_sync(_WHOLE_WARP, number, distance)


INSTRUCTIONS = {
    **{f"load{count}": _loader(count, False) for count in (1, 2, 4)},
    **{f"load_read_only{count}": _loader(count, True) for count in (1, 2, 4)},
    "store": store,
    "prefetch": prefetch,
    "shuffle": shuffle,
    "rsqrt": _by_precision(rsqrt, _estimate_rsqrt),
    "reciprocal": _by_precision(reciprocal, _estimate_reciprocal),
    "atomic_sum": _atomic(cuda.atomic.add),
    "atomic_min": _atomic(cuda.atomic.min),
    "atomic_max": _atomic(cuda.atomic.max),
    **{name: getattr(types, name) for name in ("int32", "int64", "uint32", "float32", "float64")},
    "cuda": cuda,
}
