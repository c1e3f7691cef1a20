"""A vector of floats for Numba, which the compiler keeps in registers.

Attention's loops are too short for the compiler to vectorise by itself, and its matrices too small
for a library's product.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

# Two registers, to keep the processor busy. No result depends on it.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_CONTRACT = ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _row(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    kind, row = signature.args[0], context.cast(builder, given[1], signature.args[1], types.intp)
    array = context.make_array(kind)(context, builder, given[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, row.type(0)])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number goes into every lane."""
    if kind == _lanes:
        return value
    number, zeros = context.cast(builder, value, kind, types.float32), ir.IntType(32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, zeros(0))
    return builder.shuffle_vector(first, first, ir.VectorType(zeros, LANES)(None))


def _load(_: Any, array: Any, row: Any) -> Any:
    return _lanes(array, row), lambda *it: it[1].load(_row(*it), align=4)


def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _row(context, builder, signature, given), align=4)

    return types.void(array, row, value), code


def _fill(_: Any, number: Any) -> Any:
    return _lanes(number), lambda context, builder, _, given: _spread(
        context, builder, given[0], number
    )


# The first two take the start of a row, whose columns must lie side by side.
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
fill: Any = intrinsic(_fill)


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """For lanes on the left, and lanes or a number on the right."""

    @intrinsic
    def compute(_: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, _: Any, given: Any) -> Any:
            return build(builder, given[0], _spread(context, builder, given[1], right))

        return _lanes(left, right), code

    call: Any = compute
    overload(function, strict=False)(
        lambda a, b: (lambda a, b: call(a, b)) if a == _lanes else None
    )


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_CONTRACT))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_CONTRACT))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
