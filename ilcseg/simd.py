"""Eight floats that a kernel treats as one number.

LLVM vectorises long loops by itself, but not the short one over a word's classes or a window's
row. These operations emit portable vector instructions for those. They work inside kernels only,
and index C-contiguous arrays as if they were flat, with no bounds check.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ilcseg.arrays import Array

LANES = 8
_CACHE_LINE = 64
_FUSE = ("contract",)
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(channels: int) -> int:
    """The least multiple of LANES that holds this many channels."""
    return -(-channels // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """Zeros that start on a cache line, so that a short row read at random costs one miss."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return np.ndarray(shape, dtype, memory, start)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _VECTOR)


_lanes = _Lanes()


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the definition's first argument, which is numba's."""
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointee = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=("reassoc",) * (returns != ir.VoidType()))


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes from `index` on, of a float32, int16 or int8 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature, arguments), align=1)
        return values if array.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    if array.layout == "C" and array.dtype in (types.float32, types.int16, types.int8):
        return _lanes(array, index), emit


@_instruction
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    if array.layout == "C" and array.dtype == types.float32:
        return types.void(array, index, values), emit


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, index), emit


@_instruction
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], number)

    return _lanes(number), emit


@_instruction
def total(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, ir.FloatType(), ir.FloatType()(-0.0), arguments[0])

    return types.float32(values), emit


@_instruction
def root(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, arguments[0])

    return _lanes(values), emit


@_instruction
def exponential(_: Any, values: Any) -> Any:
    """Good to 4 parts in a million, for values clipped to ±80. LLVM's own goes lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def constant(number: float) -> Any:
            return _VECTOR([number] * LANES)

        power = arguments[0]
        for limit, beyond in ((constant(-80), "<"), (constant(80), ">")):
            power = builder.select(builder.fcmp_ordered(beyond, power, limit), limit, power)
        power = builder.fmul(power, constant(math.log2(math.e)))
        whole = _call(builder, f"llvm.rint.v{LANES}f32", _VECTOR, power)
        fraction, series = builder.fsub(power, whole), constant(0)
        for order in reversed(range(6)):
            term = constant(math.log(2) ** order / math.factorial(order))
            series = builder.fadd(builder.fmul(series, fraction, flags=_FUSE), term, flags=_FUSE)
        integers = ir.VectorType(_INT, LANES)
        exponent = builder.shl(builder.fptosi(whole, integers), integers([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), _VECTOR)

    return _lanes(values), emit


def _at_most(builder: Any, left: Any, right: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered("<=", left, right), _VECTOR)


def _define(operation: Any, instruction: Any) -> None:
    """Give an operator its meaning between lanes, or lanes and a number."""

    @_instruction
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), emit

    @overload(operation, inline="always")
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if _lanes in (left, right):
            return lambda left, right: apply(left, right)


_define(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=_FUSE))
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FUSE))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FUSE))
_define(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))
_define(operator.le, _at_most)  # 1.0 where it holds, 0.0 elsewhere
