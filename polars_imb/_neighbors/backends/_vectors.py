"""
Vectors of float32 that stay in registers, for use inside kernels. LLVM maps them onto whatever the processor has.

Plain loops keep their sums in memory, and cannot pick out the nearest lanes without a branch for each.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

_INT = ir.IntType(32)
_FLAGS = ("contract", "nnan", "nsz")


def intrinsic(typed: Callable[..., Any]) -> Any:
    """A function that gives its signature, and a way to write its LLVM instructions."""
    return extending.intrinsic(prefer_literal=True)(typed)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


def _spread(builder: Any, value: Any, like: Any) -> Any:
    """A vector as it is, or a float32 in every lane."""
    if value.type == like.type:
        return value
    first = builder.insert_element(ir.Constant(like.type, None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, like.type.count), None))


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of a vector and a second vector or a float32."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return build(builder, values[0], _spread(builder, values[1], values[0]))

        return a(a, b if isinstance(b, Vector) else types.float32), generate

    return intrinsic(typed)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define(symbol: Any, instruction: str) -> None:
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if isinstance(a, Vector) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
minimum = _lanewise(_lesser)
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
differs = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_unordered("!=", a, b), a.type))  # 1 or 0
# The first vector, with infinity wherever it equals the second.
struck_out = _lanewise(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered("==", a, b), _spread(builder, ir.FloatType()(math.inf), a), a
    )
)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [offset]), vector.as_pointer())


@intrinsic
def zeros(_: Any, lanes: Any) -> Any:
    kind = Vector(lanes.literal_value)
    return kind(lanes), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


@intrinsic
def load(_: Any, array: Any, line: Any, lanes: Any) -> Any:
    """One line of a contiguous array whose last axis has this many lanes, counting through its other axes."""
    kind = Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        offset = builder.mul(values[1], values[1].type(kind.lanes))
        return builder.load(_address(context, builder, array, values[0], offset, context.get_value_type(kind)), align=4)

    return kind(array, types.intp, lanes), generate


@intrinsic
def store(_: Any, array: Any, line: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        offset = builder.mul(values[1], values[1].type(vector.lanes))
        builder.store(values[2], _address(context, builder, array, values[0], offset, values[2].type), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def least(_: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        signature = ir.FunctionType(ir.FloatType(), [values[0].type])
        reduction = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.vector.reduce.fmin.v{vector.lanes}f32"
        )
        return builder.call(reduction, values, fastmath=_FLAGS)

    return types.float32(vector), generate


@intrinsic
def lanes_at_most(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that is within the limit."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        within = builder.fcmp_ordered("<=", values[0], _spread(builder, values[1], values[0]))
        bits = builder.bitcast(within, ir.IntType(vector.lanes))
        return bits if vector.lanes == 64 else builder.zext(bits, ir.IntType(64))

    return types.int64(vector, types.float32), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))
