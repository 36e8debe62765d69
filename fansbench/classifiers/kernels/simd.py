"""numba types for lanes of float32, with the arithmetic operators.

LLVM maps them to AVX, SSE or NEON. Unlike automatic vectorisation, they keep a matrix tile in
registers and have no scalar remainder loop, so a row's result never depends on its position.
Scalars mix freely with vectors. `load` and `store` check no bounds: pad arrays with `padded`.

load(array, start)           Read a vector.
store(array, start, vector)  Write one.
splat(number)                Put a number in every lane.
total(vector)                Sum the lanes.
exceeds(a, b)                Give 1 in the lanes where a > b, and 0 in the others.
"""

import operator
from collections.abc import Callable
from itertools import permutations
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import inline

LANES = 8
Vector = Any

_INTEGER = ir.IntType(32)
_MANTISSA_BITS = 23
_ROOT_HALF_BITS = 0x3F3504F3  # √½ as a float32


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_INTEGER, len(lanes))(lanes))


def _lower(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator for numba from `emit`, which gets scalar arguments as vectors too."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _vector_among(signature.return_type, *signature.args)

        def widen(value: Any, kind: Any) -> Any:
            if kind == vector:
                return value
            scalar = context.cast(builder, value, kind, types.float32)
            zeros = context.get_value_type(vector)(None)
            in_first_lane = builder.insert_element(zeros, scalar, _INTEGER(0))
            return _shuffle(builder, in_first_lane, [0] * vector.lanes)

        return emit(builder, *map(widen, arguments, signature.args))

    return generate


def _unary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda typing, a: ((result or a)(a), _lower(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (_vector_among(a, b)(a, b), _lower(emit)))


def _total(builder: Any, a: Any) -> Any:
    lanes = a.type.count
    distance = lanes // 2
    while distance:
        partners = [lane ^ distance for lane in range(lanes)]
        a = builder.fadd(a, _shuffle(builder, a, partners))
        distance //= 2
    return builder.extract_element(a, _INTEGER(0))


def _bits(builder: Any, a: Any) -> Any:
    return builder.bitcast(a, ir.VectorType(_INTEGER, a.type.count))


def _exponent(builder: Any, a: Any) -> Any:
    bits = _bits(builder, a)
    return builder.ashr(builder.sub(bits, bits.type(_ROOT_HALF_BITS)), bits.type(_MANTISSA_BITS))


def _scale(builder: Any, a: Any, exponent: Any) -> Any:
    shifted = builder.shl(exponent, exponent.type(_MANTISSA_BITS))
    return builder.bitcast(builder.add(_bits(builder, a), shifted), a.type)


total = _unary(_total, types.float32)
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
exceeds = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type))
# A positive number is its mantissa, between √½ and √2, times 2 to its exponent.
exponent = _unary(lambda builder, a: builder.sitofp(_exponent(builder, a), a.type))
mantissa = _unary(lambda builder, a: _scale(builder, a, builder.neg(_exponent(builder, a))))
# a times 2 to the integer in the last bits of b.
scale_by_last_bits = _binary(lambda builder, a, b: _scale(builder, a, _bits(builder, b)))


def _define_operator(instruction: str, *operators: Any) -> None:
    generate = _lower(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for function in operators:
        type_callable(function)(lambda context: lambda a, b: _vector_among(a, b))
        for kinds in [(_VectorType, _VectorType), *permutations([_VectorType, types.Number])]:
            lower_builtin(function, *kinds)(generate)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0])
    floats = ir.VectorType(ir.FloatType(), count)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), floats.as_pointer())


def _is_float32_row(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.ndim == 1 and array.layout == "C")


def loader(places: list[int]) -> Any:
    """Make a `load(array, start)` whose lanes come from these places after `start`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, max(places) + 1)
        return _shuffle(builder, builder.load(address, align=4), places)

    def load(typing: Any, array: Any, start: Any) -> Any:
        vector = _VectorType(len(places))
        return (vector(array, types.intp), generate) if _is_float32_row(array) else None

    return intrinsic(load)


def splatter(lanes: int) -> Any:
    """Make a `splat(number)`, which gives it in every lane."""
    return _unary(lambda builder, a: a, _VectorType(lanes))


def _store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, value.lanes)
        builder.store(arguments[2], address, align=4)

    return (types.void(array, types.intp, value), generate) if _is_float32_row(array) else None


load = loader(list(range(LANES)))
splat = splatter(LANES)
store: Any = intrinsic(_store)


@inline
def padded(count: int, multiple: int) -> int:
    """Round `count` up to a multiple."""
    return (count + multiple - 1) // multiple * multiple
