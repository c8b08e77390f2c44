"""Sixteen 32-bit numbers that compiled code adds and compares in one instruction.

numba makes vectors of a plain loop, but then keeps them in memory. A running sum of vectors needs them in registers,
which is several times as fast. LLVM splits these to fit whatever vectors the processor has.
"""

# numba has no types for its extension interface.
# mypy: disable-error-code="misc, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INTEGER = ir.IntType(32)
_VECTORS = {types.int32: ir.VectorType(_INTEGER, LANES), types.float32: ir.VectorType(ir.FloatType(), LANES)}
_ZEROS = _VECTORS[types.int32](None)


class _LanesType(types.Type):
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(name=f"Lanes({number})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTORS[kind.number])


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    assert kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _VECTORS[kind.dtype].as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + LANES]``. Nothing checks that the array is long enough."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *values), align=4)

    return _LanesType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + LANES] = lanes``, as unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args[0], *values[:2]), align=4)

    return types.void(array, types.intp, _LanesType(array.dtype)), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    kind = types.float32 if isinstance(number, types.Float) else types.int32

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTORS[kind](None), values[0], _INTEGER(0))
        return builder.shuffle_vector(first, first, _ZEROS)

    return _LanesType(kind)(kind), emit


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As numpy's."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", values[0], _ZEROS), *values[1:])

    return chosen(_LanesType(types.int32), chosen, chosen), emit


def entry(array: Any, index: int) -> Any:
    """``array[index]``: one number of a flat array, or the lanes in a row of a table. So one loop serves both."""
    return array[index]


def set_entry(array: Any, index: int, value: Any) -> None:
    """``array[index] = value``, likewise."""
    array[index] = value


@overload(entry, inline="always")
def _entry(array, index):  # type: ignore[no-untyped-def]
    if array.ndim == 1:
        return lambda array, index: array[np.uintp(index)]
    return lambda array, index: load(array, LANES * np.intp(index))


@overload(set_entry, inline="always")
def _set_entry(array, index, value):  # type: ignore[no-untyped-def]
    def in_flat(array, index, value):  # type: ignore[no-untyped-def]
        array[np.uintp(index)] = value

    return in_flat if array.ndim == 1 else lambda array, index, value: store(array, LANES * np.intp(index), value)


def _define(
    symbol: Callable[..., Any], on_integers: Callable[..., Any], on_floats: Callable[..., Any], gives: Any = None
) -> None:
    """Let an operation take lanes. Its second operand may be one number, which stands for itself in every lane."""

    @intrinsic
    def applied(_: Any, one: Any, other: Any) -> Any:
        instruction = on_integers if one.number == types.int32 else on_floats
        return (gives or one)(one, one), lambda _, builder, __, values: instruction(builder, *values)

    def chosen(one, other):  # type: ignore[no-untyped-def]  # numba wants the annotations of the lambdas below
        if not isinstance(one, _LanesType):
            return None
        if other == one.number:
            return lambda one, other: applied(one, spread(other))
        return (lambda one, other: applied(one, other)) if one == other else None

    overload(symbol)(chosen)


def _comparing(symbol: str, result: Callable[..., Any]) -> list[Callable[..., Any]]:
    return [
        lambda builder, one, other: result(builder, builder.icmp_signed(symbol, one, other), one, other),
        lambda builder, one, other: result(builder, builder.fcmp_ordered(symbol, one, other), one, other),
    ]


_define(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define(min, *_comparing("<", ir.IRBuilder.select))
_define(max, *_comparing(">", ir.IRBuilder.select))
_define(
    operator.lt,
    *_comparing("<", lambda builder, holds, *_: builder.zext(holds, _ZEROS.type)),
    gives=_LanesType(types.int32),
)
