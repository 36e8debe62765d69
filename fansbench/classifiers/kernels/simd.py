"""A numba type for eight float32 lanes, with the arithmetic operators.

LLVM maps it to AVX, SSE or NEON. Unlike automatic vectorisation, it keeps a matrix tile in
registers and has no scalar remainder loop, so a row's result never depends on its position.
Scalars mix freely with vectors. `load` and `store` check no bounds: pad arrays with `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .jit import inline

LANES = 8
Vector = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(_INTEGERS, lanes))


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first_lane = builder.insert_element(ir.Constant(_FLOATS, None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first_lane, [0] * LANES)


def _lower(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *each) for each in typed))

    return generate


def _unary(emit: Callable[..., Any], result: Any = _vector) -> Any:
    return intrinsic(lambda typing, a: (result(a), _lower(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (_vector(a, b), _lower(emit)))


def _rint(builder: Any, a: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{LANES}f32")
    return builder.call(function, [a])


def _total(builder: Any, a: Any) -> Any:
    for distance in (4, 2, 1):
        a = builder.fadd(a, _shuffle(builder, a, [lane ^ distance for lane in range(LANES)]))
    return builder.extract_element(a, ir.IntType(32)(0))


splat = _unary(lambda builder, a: a)
rint = _unary(_rint)
total = _unary(_total, types.float32)
to_bits = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTEGERS), _FLOATS))
from_bits = _unary(lambda builder, a: builder.bitcast(builder.fptosi(a, _INTEGERS), _FLOATS))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
exceeds = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _FLOATS))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _define_operator(instruction: str, *operators: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's signature
        return (lambda a, b: apply(a, b)) if _vector in (a, b) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())


def _is_float32_row(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.ndim == 1 and array.layout == "C")


def _load(typing: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_vector(array, types.intp), generate) if _is_float32_row(array) else None


def _store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _vector), generate) if _is_float32_row(array) else None


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)


@inline
def padded(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple
