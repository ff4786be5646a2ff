"""The functions that translated code calls. Each is written for Numba's types, and exists only compiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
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
        ("by_seat", "?"),  # whether the observations and masks have a row for each seat
        *((name, "i8") for name in ("actions", "observations", "legal", "rewards", "scratch", "interrupted")),
        ("turn", "i8"),
        ("done", "?"),
        ("won", "?"),
    ],
    align=True,
)
"""What a game's entry is given, with arrays as addresses, and the last three fields, which it fills."""
WRONG_SIZE = "an array, observation, mask or reward must have the same size at every step"


def typed_by(select: Any) -> Any:
    """Declares a function whose implementation `select` chooses, given its arguments' types."""

    def function(*arguments: Any) -> Any:
        raise NotImplementedError("it is for compiled code only")

    function.__name__ = function.__qualname__ = select.__name__
    overload(function, jit_options=OPTIONS, strict=False)(select)
    return function


@intrinsic
def pointer_to(typing: Any, place: Any, offset: Any) -> Any:
    """Returns a pointer so many bytes after a record or an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if not isinstance(place, types.Record):
            start = builder.inttoptr(start, cgutils.voidptr_t)
        return cgutils.pointer_add(builder, start, arguments[1], cgutils.voidptr_t)

    return types.voidptr(place, types.intp), emit


@intrinsic
def _check_signals(typing: Any) -> Any:
    """Runs Python's signal handlers, and raises what they raise."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock, kind = python.gil_ensure(), ir.FunctionType(ir.IntType(32), [])
        status = builder.call(cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals"), [])
        python.gil_release(lock)
        with builder.if_then(cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit


@register_jitable(**OPTIONS)
def stop_if_interrupted(call: Any) -> Any:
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


def is_number(kind: Any) -> bool:
    return isinstance(kind, types.Number | types.Boolean)


@intrinsic
def _borrow_flat(typing: Any, array: Any) -> Any:
    """Returns a contiguous array as one row that counts no references, since counting is slow."""
    row = array.copy(ndim=1, layout="C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, result = (
            context.make_array(array)(context, builder, arguments[0]),
            context.make_array(row)(context, builder),
        )
        populate_array(result, source.data, [source.nitems], [source.itemsize], source.itemsize, None)
        return result._getvalue()

    return row(array), emit


@typed_by
def _write(out: Any, index: Any, value: Any) -> Any:
    """Writes all numbers of a value, however nested, to `out` from `index`. Returns the next index."""

    def write_number(out: Any, index: Any, value: Any) -> Any:
        if index >= len(out):
            raise ValueError(WRONG_SIZE)
        out[index] = value
        return index + 1

    def write_array(out: Any, index: Any, value: Any) -> Any:
        if index + value.size > len(out):
            raise ValueError(WRONG_SIZE)
        _copy(out, index, _borrow_flat(value) if is_contiguous else value)
        if may_overflow:
            for offset, number in enumerate(value.flat):
                if out[index + offset] != number:
                    raise OverflowError("a number does not fit this array's type. Make it with a wider dtype")
        return index + value.size

    def write_each(out: Any, index: Any, value: Any) -> Any:
        for item in value:
            index = _write(out, index, item)
        return index

    if value == types.none:
        return lambda out, index, value: index
    if is_number(value):
        return write_number
    if isinstance(value, types.Array):
        is_contiguous, kinds = value.layout == "C", (as_dtype(value.dtype), as_dtype(out.dtype))
        may_overflow = all(each.kind in "iu" for each in kinds) and not np.can_cast(*kinds)
        return write_array
    if isinstance(value, types.UniTuple | types.NamedUniTuple | types.List | types.RangeType):
        return write_each
    if isinstance(value, types.BaseTuple):  # of mixed types, which no loop can go over
        return lambda out, index, value: _write(out, _write(out, index, value[0]), value[1:])
    return None


@inline
def _copy(out: Any, first: Any, array: Any) -> Any:
    for offset, number in enumerate(array.flat):
        out[np.uint64(first + offset)] = number


@register_jitable(**OPTIONS)
def fill(out: Any, value: Any) -> Any:
    """Writes all numbers of a value to a contiguous array of as many."""
    if _write(_borrow_flat(out), 0, value) != out.size:
        raise ValueError(WRONG_SIZE)


@typed_by
def number_or_zero(value: Any) -> Any:
    if isinstance(value, types.Optional):
        kind = element_type(value).type
        return lambda value: kind(0) if value is None else kind(value + 0)
    return (lambda value: False) if value == types.none else (lambda value: value)


@typed_by
def require_whole(value: Any, size: Any) -> Any:
    """Raises if a table's state holds a fraction, which the table would drop."""

    def check(value: Any, size: Any) -> Any:
        numbers = np.empty(size)
        fill(numbers, value)
        if (numbers != np.floor(numbers)).any():
            raise ValueError("a state for a table must be made of whole numbers. Try --agent ppo")

    return check if element_type(value).kind == "f" else lambda value, size: None


def make_type_recorder(record: Any) -> Any:
    """Returns a function that does nothing. Compiling a call to it passes its argument's type to `record`."""

    def type_call(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            record(element_type(value))
            return context.get_dummy_value()

        return types.none(value), emit

    return intrinsic(type_call)
