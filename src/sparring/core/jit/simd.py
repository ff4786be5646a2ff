"""Short vectors of floats that live in the processor's SIMD registers, for compiled code only.

A table row loaded with `vector` takes `+ - * /` and `==` like a NumPy array, but allocates nothing and
has no loop. Numba has no such type, so this file adds one in terms of LLVM's vector instructions.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from sparring.core.jit.compiled import INLINE

Vector: TypeAlias = Any

MAX_VECTOR_LENGTH = 1024
"""Longer vectors take too long to compile."""

_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, length: int, dtype: Any) -> None:
        self.length, self.dtype = length, dtype
        super().__init__(f"Vector({length}, {dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.length))


def _shuffle(builder: Any, values: Any, indexes: Iterable[int]) -> Any:
    """Returns the elements at `indexes`. An index one past the end gives zero."""
    chosen = [_INDEX(index) for index in indexes]
    return builder.shuffle_vector(values, values.type(None), ir.VectorType(_INDEX, len(chosen))(chosen))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, like: _VectorType) -> Any:
    """Returns a vector as it is, or a number repeated to the length of `like`."""
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, like.dtype)
    single = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0))
    return _shuffle(builder, single, [0] * like.length)


def _call(builder: Any, name: str, value: Any) -> Any:
    declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(value.type, [value.type]), name)
    return builder.call(declared, [value])


@intrinsic
def _load(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(data, kind.as_pointer()), align=4, typ=kind)

    return _VectorType(array.nitems, array.dtype)(array), emit


@intrinsic
def _ones_like(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)([1.0] * array.nitems)

    return _VectorType(array.nitems, array.dtype)(array), emit


@intrinsic
def _store(typing: Any, array: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        builder.store(args[1], builder.bitcast(data, args[1].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.none(array, values), emit) if values == _VectorType(array.nitems, array.dtype) else None


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def at_least(values: Vector, floor: float) -> Vector:
    """Returns the elementwise maximum of `values` and `floor`."""
    raise NotImplementedError("it is for compiled code only")


def _reduction(combine: Callable[[Any, Any, Any], Any], padding: int) -> Any:
    """Folds the upper half onto the lower until one element is left. Odd halves take `padding`."""

    def reduce(typing: Any, values: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            rest = args[0]
            while (length := rest.type.count) > 1:
                half = (length + 1) // 2
                upper = list(range(half, length))
                if length % 2:
                    upper.append(padding % (length + 1))
                rest = combine(builder, _shuffle(builder, rest, range(half)), _shuffle(builder, rest, upper))
            return builder.extract_element(rest, _INDEX(0))

        return values.dtype(values), emit

    return intrinsic(reduce)


@intrinsic
def _running_sum(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, block = args[0], 1
        while block < values.length:  # every second block adds the last sum of the block before it
            carried = [i // block * block - 1 if i & block else values.length for i in range(values.length)]
            sums = builder.fadd(sums, _shuffle(builder, sums, carried))
            block *= 2
        return sums

    return values(values), emit


@intrinsic
def _last(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _INDEX(values.length - 1))

    return values.dtype(values), emit


@intrinsic
def _position(typing: Any, values: Any, threshold: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.IntType(values.length)
        passed = builder.fcmp_ordered("<=", args[0], _broadcast(context, builder, args[1], threshold, values))
        all_but_last = builder.and_(builder.bitcast(passed, bits), bits(2 ** (values.length - 1) - 1))
        count = _call(builder, f"llvm.ctpop.{bits}", all_but_last)
        resize = builder.zext if bits.width < 32 else builder.trunc
        return resize(count, _INDEX)

    return types.uint32(values, threshold), emit


@intrinsic
def _nonzero_bits(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", args[0], args[0].type(None)), ir.IntType(64))

    return (types.uint64(values), emit) if values.length == 64 else None


@intrinsic
def _add_scaled_pairs(typing: Any, sums: Any, pairs: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, kind = args[1], args[0].type
        halves = (
            builder.shl(words, words.type([16] * pairs.length)),
            builder.and_(words, words.type([-(2**16)] * pairs.length)),
        )
        joined = builder.shuffle_vector(*halves, ir.VectorType(_INDEX, sums.length)(list(range(sums.length))))
        name, factors = f"llvm.fmuladd.v{sums.length}f32", _broadcast(context, builder, args[2], factor, sums)
        declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        return builder.call(declared, [builder.bitcast(joined, kind), factors, args[0]])

    return sums(sums, pairs, factor), emit


@intrinsic
def _exp(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.exp.v{values.length}f{values.dtype.bitwidth}", args[0])

    return values(values), emit


def _elementwise(operation: Callable[[Any, Any], Any], combine: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, _VectorType) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return combine(builder, *(_broadcast(context, builder, *pair, kind) for pair in pairs))

        return kind(left, right), emit

    @overload(operation, jit_options=INLINE, strict=False)
    def select(left: Any, right: Any) -> Any:
        if isinstance(left, _VectorType) or isinstance(right, _VectorType):
            return lambda left, right: apply(left, right)
        return None


def _ones_where_equal(builder: Any, left: Any, right: Any) -> Any:
    ones, zeros = left.type([1.0] * left.type.count), left.type(None)
    return builder.select(builder.fcmp_ordered("==", left, right), ones, zeros)


_elementwise(operator.add, ir.IRBuilder.fadd)
_elementwise(operator.sub, ir.IRBuilder.fsub)
_elementwise(operator.mul, ir.IRBuilder.fmul)
_elementwise(operator.truediv, ir.IRBuilder.fdiv)
_elementwise(operator.eq, _ones_where_equal)
_elementwise(at_least, _larger)

_FIRST_ELEMENT, _ZERO = 0, -1

vector: Callable[[Any], Vector] = _load
"""Loads a record's field of floats."""
ones_like: Callable[[Any], Vector] = _ones_like
"""A constant as long as a record's field. The compiler drops a multiplication by it."""
store: Callable[[Any, Vector], None] = _store
largest: Callable[[Vector], float] = _reduction(_larger, _FIRST_ELEMENT)
smallest: Callable[[Vector], float] = _reduction(
    lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), _FIRST_ELEMENT
)
total: Callable[[Vector], float] = _reduction(ir.IRBuilder.fadd, _ZERO)
running_sum: Callable[[Vector], Vector] = _running_sum
last: Callable[[Vector], float] = _last
position: Callable[[Vector, float], int] = _position
"""In ascending values, the index of the first above a threshold, or else the last index."""
exp: Callable[[Vector], Vector] = _exp
add_scaled_pairs: Callable[[Vector, Vector, float], Vector] = _add_scaled_pairs
"""Adds a multiple of bfloat16 numbers, given as words: all their low halves, and then the high."""
nonzero_bits: Callable[[Vector], Any] = _nonzero_bits
"""Of 64 values, a bit for each that is not zero."""
