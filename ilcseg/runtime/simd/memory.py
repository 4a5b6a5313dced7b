"""Moving lanes from and to arrays."""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ilcseg.arrays import Array
from ilcseg.runtime.jit import kernel, lean_kernel
from ilcseg.runtime.simd.lanes import (
    INT,
    LANES,
    NATIVE,
    RUN,
    WIDE,
    Lanes,
    call,
    instruction,
    repeat,
)

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """An array that starts on a cache line, so that a short row lies in as few lines as it can."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % _CACHE_LINE
    return np.ndarray(shape, dtype, memory, start)


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


@kernel
def scratch(count: int, dtype: Any) -> Array:
    """Flat, aligned zeros for a kernel. A wide store across two cache lines costs double."""
    memory = np.zeros(count + _CACHE_LINE, dtype)
    start = -np.int64(memory.ctypes.data) % _CACHE_LINE // memory.itemsize
    return memory[start : start + count]


@lean_kernel
def warm(values: Array) -> Any:
    """Read a flat array into the cache. In order, that is far quicker than a miss at a time."""
    anything = np.uint64(0)
    for at in range(0, len(values), _CACHE_LINE // values.itemsize):
        anything += values[at]
    return anything


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    pointee = ir.VectorType(context.get_data_type(signature.args[0].dtype), count)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


def _load(count: int) -> Any:
    def load(_: Any, array: Any, index: Any) -> Any:
        lanes = Lanes(count, types.int32) if array.dtype == types.int32 else Lanes(count)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = builder.load(_address(context, builder, signature, arguments, count), align=1)
            if array.dtype == lanes.element:
                return values
            return (builder.sitofp if array.dtype.signed else builder.uitofp)(values, lanes.vector)

        if array.layout == "C" and (array.dtype == lanes.element or array.dtype.bitwidth < 32):
            return lanes(array, index), emit

    return instruction(load)


#: The lanes from an index on. Integers narrower than 32 bits become floats.
load, load_wide, load_native, load_run = map(_load, (LANES, WIDE, NATIVE, RUN))


@instruction
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, values.count)
        builder.store(arguments[2], address, align=1)

    if array.layout == "C" and array.dtype == values.element:
        return types.void(array, index, values), emit


@instruction
def store_some(_: Any, array: Any, index: Any, values: Any, most: Any) -> Any:
    """No more than the first `most` lanes, for the end of a row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, values.count)
        limit = context.cast(builder, arguments[3], most, types.int32)
        # A masked store is slow on many processors, so whole ones avoid it.
        with builder.if_else(builder.icmp_signed("<", limit, INT(values.count))) as (some, every):
            with every:
                builder.store(arguments[2], address, align=1)
            with some:
                numbers = ir.VectorType(INT, values.count)(list(range(values.count)))
                mask = builder.icmp_signed("<", numbers, repeat(builder, limit, values.count))
                name = f"masked.store.v{values.count}f32.p0"
                call(builder, name, ir.VoidType(), arguments[2], address, INT(1), mask)

    if array.layout == "C" and array.dtype == values.element == types.float32:
        return types.void(array, index, values, most), emit


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Send for an element's cache line. The index may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, 1)
        address = builder.bitcast(address, cgutils.voidptr_t)
        call(builder, "prefetch.p0", ir.VoidType(), address, INT(0), INT(3), INT(1))

    return types.void(array, index), emit
