"""The functions that translated code calls. Each is written for Numba's types, and exists only compiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils, errors
from numba.extending import intrinsic, overload, register_jitable
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from sparring.core.jit.compiled import inline

OPTIONS = {
    "_nrt": True,
    "boundscheck": True,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
CALL = np.dtype(
    [
        ("line", "i8"),  # the statement being run, as an index into the translation's `places`
        ("depth", "i8"),
        ("is_reset", "?"),
        ("seed", "i8"),
        *((name, "i8") for name in ("actions", "observations", "legal", "rewards", "scratch", "interrupted")),
        ("turn", "i8"),
        ("done", "?"),
        ("won", "?"),
    ],
    align=True,
)
"""What a game's entry is given, with arrays as addresses, and the last three fields, which it fills."""
WRONG_SIZE = "an array, observation, mask or reward must have the same size at every step"


def _typed_by(select: Any) -> Any:
    """Declares a function whose implementation `select` chooses, given its arguments' types."""

    def function(*arguments: Any) -> Any:
        raise NotImplementedError("it is for compiled code only")

    function.__name__ = function.__qualname__ = select.__name__
    overload(function, jit_options=OPTIONS, strict=False)(select)
    return function


@intrinsic
def pointer_to(typing, place, offset):
    """Returns a pointer so many bytes after a record or an address."""

    def emit(context, builder, signature, arguments):
        start = arguments[0]
        if not isinstance(place, types.Record):
            start = builder.inttoptr(start, cgutils.voidptr_t)
        return cgutils.pointer_add(builder, start, arguments[1], cgutils.voidptr_t)

    return types.voidptr(place, types.intp), emit


@intrinsic
def _check_signals(typing):
    """Runs Python's signal handlers, and raises what they raise."""

    def emit(context, builder, signature, arguments):
        python = context.get_python_api(builder)
        lock, kind = python.gil_ensure(), ir.FunctionType(ir.IntType(32), [])
        status = builder.call(cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals"), [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit


@register_jitable(**OPTIONS)
def stop_if_interrupted(call):
    _check_signals()
    if carray(pointer_to(call.interrupted, 0), 1, np.uint8)[0]:
        raise InterruptedError  # Numba cannot raise KeyboardInterrupt


def element_type(kind: Any) -> np.dtype[Any]:
    """Returns the NumPy type that holds every number in a value of that Numba type."""
    kind = types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)
    if isinstance(kind, types.BaseTuple):
        return np.result_type(bool, *map(element_type, kind))
    if isinstance(kind, types.Array | types.List | types.RangeType):
        return element_type(kind.dtype)
    return as_dtype(kind) if isinstance(kind, types.Number | types.Boolean) else np.dtype(bool)


def _is_number(kind: Any) -> bool:
    return isinstance(kind, types.Number | types.Boolean)


@intrinsic
def _borrow_flat(typing, array):
    """Returns a contiguous array as one row that counts no references, since counting is slow."""
    row = array.copy(ndim=1, layout="C")

    def emit(context, builder, signature, arguments):
        source, result = (
            context.make_array(array)(context, builder, arguments[0]),
            context.make_array(row)(context, builder),
        )
        populate_array(result, source.data, [source.nitems], [source.itemsize], source.itemsize, None)
        return result._getvalue()

    return row(array), emit


@_typed_by
def _write(out, index, value):
    """Writes all numbers of a value, however nested, to `out` from `index`. Returns the next index."""

    def write_number(out, index, value):
        if index >= len(out):
            raise ValueError(WRONG_SIZE)
        out[index] = value
        return index + 1

    def write_array(out, index, value):
        if index + value.size > len(out):
            raise ValueError(WRONG_SIZE)
        _copy(out, index, _borrow_flat(value) if is_contiguous else value)
        return index + value.size

    def write_each(out, index, value):
        for item in value:
            index = _write(out, index, item)
        return index

    if _is_number(value):
        return write_number
    if isinstance(value, types.Array):
        is_contiguous = value.layout == "C"
        return write_array
    if isinstance(value, types.UniTuple | types.NamedUniTuple | types.List | types.RangeType):
        return write_each
    if isinstance(value, types.BaseTuple):  # of mixed types, which no loop can go over
        return lambda out, index, value: _write(out, _write(out, index, value[0]), value[1:])
    return None


@inline
def _copy(out, first, array):
    for offset, number in enumerate(array.flat):
        out[np.uint64(first + offset)] = number


@register_jitable(**OPTIONS)
def fill(out, value):
    """Writes all numbers of a value to a contiguous array of as many."""
    if _write(_borrow_flat(out), 0, value) != out.size:
        raise ValueError(WRONG_SIZE)


@_typed_by
def shape_of(value):
    if _is_number(value):
        return lambda value: ()
    if isinstance(value, types.Array):
        return lambda value: value.shape
    if isinstance(value, types.RangeType) or (isinstance(value, types.List) and _is_number(value.dtype)):
        return lambda value: (len(value),)
    return lambda value: (len(value),) + shape_of(value[0])  # noqa: RUF005


def _chosen_type(dtype, value):
    """Returns the NumPy type that a `dtype` argument asks for, or else the value's own."""
    if isinstance(dtype, types.StringLiteral):
        return np.dtype(dtype.literal_value).type
    if dtype == types.unicode_type:
        raise errors.TypingError("Numba then tries again with the text itself")
    return (element_type(value) if dtype in (None, types.none) else as_dtype(dtype.dtype)).type


@_typed_by
def make_array(value, dtype=None):
    """Is `np.array`, for any nesting of numbers, tuples, lists and arrays."""
    chosen = _chosen_type(dtype, value)

    def make(value, dtype=None):
        out = np.empty(shape_of(value), chosen)
        fill(out, value)
        return out

    return make


@_typed_by
def room_for(item, count):
    """Returns an empty array with a row for each of `count` such items."""
    chosen = element_type(item).type
    return lambda item, count: np.empty((count,) + shape_of(item), chosen)  # noqa: RUF005


@register_jitable(**OPTIONS)
def put_row(rows, index, item):
    fill(rows[index : index + 1], item)


@_typed_by
def stack(arrays, axis=None):
    if axis in (None, types.none):
        return lambda arrays, axis=None: make_array(arrays)
    return lambda arrays, axis=None: np.stack(arrays, axis)


@_typed_by
def _total_size(parts):
    if isinstance(parts, types.BaseTuple) and not len(parts):
        return lambda parts: 0
    if _is_number(parts[0]):
        return lambda parts: 1 + _total_size(parts[1:])
    return lambda parts: len(parts[0]) + _total_size(parts[1:])


@_typed_by
def concatenate(parts, axis=0, dtype=None):
    """Is `np.concatenate`, and also takes numbers, tuples and lists among the parts."""
    chosen = _chosen_type(dtype, parts)

    def join(parts, axis=0, dtype=None):
        out = np.empty(_total_size(parts), chosen)
        fill(out, parts)
        return out

    if isinstance(parts, types.BaseTuple) and all(getattr(part, "ndim", 1) == 1 for part in parts):
        return join
    return (
        (lambda parts, axis=0, dtype=None: np.concatenate(parts, axis))
        if dtype in (None, types.none)
        else None
    )


@_typed_by
def clip(a, a_min, a_max):
    if not _is_number(a):
        return lambda a, a_min, a_max: np.clip(a, a_min, a_max)
    if a_min == types.none:
        return lambda a, a_min, a_max: min(a, a_max)
    if a_max == types.none:
        return lambda a, a_min, a_max: max(a, a_min)
    return lambda a, a_min, a_max: min(max(a, a_min), a_max)


@_typed_by
def backwards(values):
    """Is `reversed`."""
    if isinstance(values, types.RangeType):
        return lambda values: range(
            values.start + (len(values) - 1) * values.step, values.start - values.step, -values.step
        )
    return lambda values: values[::-1]


@_typed_by
def as_tuple(values):
    """Is `tuple`. Where the length is not known when compiling, it gives an array."""
    return (
        (lambda values: values)
        if isinstance(values, types.BaseTuple)
        else (lambda values: make_array(values))
    )


@_typed_by
def number_or_zero(value):
    if isinstance(value, types.Optional):
        kind = element_type(value).type
        return lambda value: kind(0) if value is None else kind(value + 0)
    return (lambda value: False) if value == types.none else (lambda value: value)


@_typed_by
def require_whole(value, size):
    """Raises if a table's state holds a fraction, which the table would drop."""

    def check(value, size):
        numbers = np.empty(size)
        fill(numbers, value)
        if (numbers != np.floor(numbers)).any():
            raise ValueError("a state for a table must be made of whole numbers. Try --agent ppo")

    return check if element_type(value).kind == "f" else lambda value, size: None


def make_type_recorder(record: Any) -> Any:
    """Returns a function that does nothing. Compiling a call to it passes its argument's type to `record`."""

    def type_call(typing, value):
        def emit(context, builder, signature, arguments):
            record(element_type(value))
            return context.get_dummy_value()

        return types.none(value), emit

    return intrinsic(type_call)
