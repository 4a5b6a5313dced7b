"""Functions of lanes."""

import math
from typing import Any

from llvmlite import ir
from numba import types

from ilcseg.runtime.simd.lanes import FUSE, INT, Lanes, as_lanes, call, common, instruction


@instruction
def whole(_: Any, values: Any) -> Any:
    """Integers, rounded towards zero."""
    lanes = Lanes(values.count, types.int32)
    return lanes(values), lambda _, builder, __, given: builder.fptosi(given[0], lanes.vector)


@instruction
def real(_: Any, values: Any) -> Any:
    lanes = Lanes(values.count)
    return lanes(values), lambda _, builder, __, given: builder.sitofp(given[0], lanes.vector)


@instruction
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, *choices = as_lanes(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", left, right), *choices)

    if lanes := common(left, right, then, otherwise):
        return lanes(left, right, then, otherwise), emit


@instruction
def total(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{values.count}f32", ir.FloatType()(-0.0)
        return call(builder, name, zero.type, zero, arguments[0], flags=("reassoc",))

    return types.float32(values), emit


@instruction
def greatest(_: Any, values: Any) -> Any:
    """The first lane that holds the greatest value, and that value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        most, count = arguments[0], values.count
        for bit in (1 << power for power in range(count.bit_length() - 1)):
            partners = ir.VectorType(INT, count)([lane ^ bit for lane in range(count)])
            other = builder.shuffle_vector(most, most, partners)
            most = builder.select(builder.fcmp_ordered(">", most, other), most, other)
        holders = builder.fcmp_unordered(">=", arguments[0], most)
        bits = builder.bitcast(holders, ir.IntType(count))
        lane = call(builder, f"cttz.i{count}", bits.type, bits, ir.IntType(1)(0))
        lane = builder.zext(builder.and_(lane, bits.type(count - 1)), ir.IntType(64))
        found = lane, builder.extract_element(most, INT(0))
        return context.make_tuple(builder, signature.return_type, found)

    return types.Tuple((types.int64, types.float32))(values), emit


@instruction
def running(_: Any, values: Any) -> Any:
    """Of integers: each lane plus all those before it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, count = arguments[0], values.count
        for shift in (1 << power for power in range(count.bit_length() - 1)):
            earlier = values.vector(list(range(count - shift, 2 * count - shift)))
            sums = builder.add(sums, builder.shuffle_vector(values.vector(None), sums, earlier))
        return sums

    return values(values), emit


@instruction
def last(_: Any, values: Any) -> Any:
    """The last lane, in every lane."""
    picks = ir.VectorType(INT, values.count)([values.count - 1] * values.count)
    return values(values), lambda _, builder, __, given: builder.shuffle_vector(*given * 2, picks)


@instruction
def root(_: Any, values: Any) -> Any:
    name = f"sqrt.v{values.count}f32"
    return values(values), lambda _, builder, __, given: call(builder, name, values.vector, *given)


@instruction
def exponential(_: Any, values: Any) -> Any:
    """Good to 4 parts in a million, for values clipped to ±80. LLVM's own goes lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def constant(number: float) -> Any:
            return values.vector([number] * values.count)

        power = arguments[0]
        for limit, beyond in ((constant(-80), "<"), (constant(80), ">")):
            power = builder.select(builder.fcmp_ordered(beyond, power, limit), limit, power)
        power = builder.fmul(power, constant(math.log2(math.e)))
        rounded = call(builder, f"rint.v{values.count}f32", values.vector, power)
        fraction, series = builder.fsub(power, rounded), constant(0)
        for order in reversed(range(6)):
            term = constant(math.log(2) ** order / math.factorial(order))
            series = builder.fadd(builder.fmul(series, fraction, flags=FUSE), term, flags=FUSE)
        integers = ir.VectorType(INT, values.count)
        exponent = builder.shl(builder.fptosi(rounded, integers), integers([23] * values.count))
        scaled = builder.add(builder.bitcast(series, integers), exponent)
        return builder.bitcast(scaled, values.vector)

    return values(values), emit
