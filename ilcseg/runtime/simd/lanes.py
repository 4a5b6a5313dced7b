"""The numba type of lanes, and its operators."""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
WIDE = 16
#: The floats in one of the processor's vector registers.
NATIVE = 16 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 8
#: The most floats of which four sums fit its registers, with room to spare.
RUN = 64 if NATIVE == 16 else 16
INT = ir.IntType(32)
#: Lets a product and a sum become one instruction.
FUSE = ("contract",)


def padded(channels: int) -> int:
    """The least multiple of LANES that holds this many channels."""
    return -(-channels // LANES) * LANES


class Lanes(types.Type):  # type: ignore[misc]
    """Of float32, or of int32, which only add and subtract."""

    def __init__(self, count: int, element: Any = types.float32) -> None:
        self.count, self.element = count, element
        super().__init__(f"Lanes({count}, {element})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(INT if self.element == types.int32 else ir.FloatType(), self.count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Callers leave out the definition's first argument, which is numba's."""
    return cast(Callable[..., Any], intrinsic(definition))


def call(builder: Any, name: str, returns: Any, *arguments: Any, flags: Any = ()) -> Any:
    """One of LLVM's own functions."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, fastmath=flags)


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, count)(None))


def as_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each number repeated to the lanes of the result."""
    lanes = signature.return_type
    return [
        value
        if isinstance(kind, Lanes)
        else repeat(builder, context.cast(builder, value, kind, lanes.element), lanes.count)
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


def common(*kinds: Any) -> Lanes | None:
    """The one type of lanes among these, if the rest are numbers."""
    others = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    only = others.pop() if len(others) == 1 else None
    return only if isinstance(only, Lanes) else None


def _splat(count: int) -> Callable[..., Any]:
    def splat(_: Any, number: Any) -> Any:
        return Lanes(count)(number), lambda *emitting: as_lanes(*emitting)[0]

    return instruction(splat)


#: The same number in every lane.
splat, splat_wide, splat_native, splat_run = map(_splat, (LANES, WIDE, NATIVE, RUN))


def _define(operation: Any, of_floats: Any, of_integers: Any = None) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = of_integers if signature.return_type.element == types.int32 else of_floats
        return chosen(builder, *as_lanes(context, builder, signature, arguments))

    type_callable(operation)(lambda _: lambda left, right: common(left, right))
    for other in (types.Number, types.Boolean):
        lower_builtin(operation, Lanes, other)(emit)
        lower_builtin(operation, other, Lanes)(emit)
    lower_builtin(operation, Lanes, Lanes)(emit)


def _pick(comparison: str) -> Any:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=FUSE), ir.IRBuilder.add)
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=FUSE), ir.IRBuilder.sub)
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=FUSE))
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, _pick("<"))
_define(max, _pick(">"))
# 1.0 where it holds, 0.0 elsewhere.
_define(operator.le, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<=", a, b), a.type))
type_callable(abs)(lambda _: lambda values: common(values))


@lower_builtin(abs, Lanes)  # type: ignore[untyped-decorator]
def _absolute(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (values,) = arguments
    return call(builder, f"fabs.v{values.type.count}f32", values.type, values)
