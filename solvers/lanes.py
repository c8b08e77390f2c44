"""Sixteen 32-bit integers that compiled code adds and compares in one instruction.

numba makes vectors of a plain loop, but then keeps them in memory. A running sum of vectors needs them in registers,
which is several times as fast. LLVM splits these to fit whatever vectors the processor has.
"""

# numba has no types for its extension interface.
# mypy: disable-error-code="misc, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INTEGER = ir.IntType(32)
_VECTOR = ir.VectorType(_INTEGER, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()
_ROW = types.Array(types.int32, 1, "C")


def _address(context: Any, builder: Any, array: Any, start: Any) -> Any:
    data = context.make_array(_ROW)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array[start : start + LANES]``. Nothing checks that the array is long enough."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, *values), align=4)

    return _LANES(_ROW, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array[start : start + LANES] = lanes``, as unchecked."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, *values[:2]), align=4)

    return types.void(_ROW, types.intp, _LANES), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], _INTEGER(0))
        return builder.shuffle_vector(first, first, _VECTOR(None))

    return _LANES(types.int32), emit


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As numpy's."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", values[0], _VECTOR(None)), *values[1:])

    return _LANES(_LANES, _LANES, _LANES), emit


def _define(symbol: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def applied(_: Any, one: Any, other: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, values: instruction(builder, *values)

    def chosen(one, other):  # type: ignore[no-untyped-def]  # numba wants the annotations of the lambda below
        return (lambda one, other: applied(one, other)) if one == other == _LANES else None

    overload(symbol)(chosen)


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.lt, lambda builder, one, other: builder.zext(builder.icmp_signed("<", one, other), _VECTOR))
