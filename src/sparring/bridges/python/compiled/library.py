"""Replaces the functions and operators that Numba supports for fewer arguments than games give them."""

import copy
import itertools
import math
from typing import Any

import numpy as np
from numba import types
from numba.core import errors
from numba.extending import register_jitable
from numba.np.numpy_support import as_dtype
from numba.np.unsafe.ndarray import to_fixed_tuple

from sparring.bridges.python.compiled.runtime import OPTIONS, element_type, fill, is_number, typed_by

_SEQUENCES = types.BaseTuple | types.List


@typed_by
def shape_of(value: Any) -> Any:
    if is_number(value):
        return lambda value: ()
    if isinstance(value, types.Array):
        return lambda value: value.shape
    if isinstance(value, types.RangeType) or (isinstance(value, types.List) and is_number(value.dtype)):
        return lambda value: (len(value),)
    return lambda value: (len(value),) + shape_of(value[0])  # noqa: RUF005


def _chosen_type(dtype: Any, value: Any) -> Any:
    """Returns the NumPy type that a `dtype` argument asks for, or else the value's own."""
    if isinstance(dtype, types.StringLiteral):
        return np.dtype(dtype.literal_value).type
    if dtype == types.unicode_type:
        raise errors.TypingError("Numba then tries again with the text itself")
    return (element_type(value) if dtype in (None, types.none) else as_dtype(dtype.dtype)).type


@typed_by
def make_array(value: Any, dtype: Any = None) -> Any:
    """Is `np.array`, for any nesting of numbers, tuples, lists and arrays."""
    chosen = _chosen_type(dtype, value)

    def make(value: Any, dtype: Any = None) -> Any:
        out = np.empty(shape_of(value), chosen)
        fill(out, value)
        return out

    return make


@typed_by
def room_for(item: Any, count: Any) -> Any:
    """Returns an empty array with a row for each of `count` such items."""
    chosen = element_type(item).type
    return lambda item, count: np.empty((count,) + shape_of(item), chosen)  # noqa: RUF005


@register_jitable(**OPTIONS)
def put_row(rows: Any, index: Any, item: Any) -> Any:
    fill(rows[index : index + 1], item)


@typed_by
def stack(arrays: Any, axis: Any = None) -> Any:
    if axis in (None, types.none):
        return lambda arrays, axis=None: make_array(arrays)
    return lambda arrays, axis=None: np.stack(arrays, axis)


@typed_by
def _total_size(parts: Any) -> Any:
    if isinstance(parts, types.BaseTuple) and not len(parts):
        return lambda parts: 0
    if is_number(parts[0]):
        return lambda parts: 1 + _total_size(parts[1:])
    return lambda parts: len(parts[0]) + _total_size(parts[1:])


@typed_by
def concatenate(parts: Any, axis: Any = 0, dtype: Any = None) -> Any:
    """Is `np.concatenate`, and also takes numbers, tuples and lists among the parts."""
    chosen = _chosen_type(dtype, parts)

    def join(parts: Any, axis: Any = 0, dtype: Any = None) -> Any:
        out = np.empty((_total_size(parts),) + shape_of(parts[0])[1:], chosen)  # noqa: RUF005
        fill(out, parts)
        return out

    if isinstance(parts, types.BaseTuple) and (
        not isinstance(axis, types.Integer) or getattr(parts[0], "ndim", 1) == 1
    ):
        return join
    return (
        (lambda parts, axis=0, dtype=None: np.concatenate(parts, axis))
        if dtype in (None, types.none)
        else None
    )


@typed_by
def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if not is_number(a):
        return lambda a, a_min, a_max: np.clip(a, a_min, a_max)
    if a_min == types.none:
        return lambda a, a_min, a_max: min(a, a_max)
    if a_max == types.none:
        return lambda a, a_min, a_max: max(a, a_min)
    return lambda a, a_min, a_max: min(max(a, a_min), a_max)


@typed_by
def backwards(values: Any) -> Any:
    """Is `reversed`."""
    if isinstance(values, types.RangeType):
        return lambda values: range(
            values.start + (len(values) - 1) * values.step, values.start - values.step, -values.step
        )
    return lambda values: values[::-1]


@typed_by
def as_tuple(values: Any) -> Any:
    """Is `tuple`. Where the length is not known when compiling, it gives a list."""
    return (lambda values: values) if isinstance(values, types.BaseTuple) else (lambda values: list(values))


@typed_by
def rows_as_tuples(rows: Any, example: Any) -> Any:
    length = len(example)
    return lambda rows, example: [to_fixed_tuple(row, length) for row in rows]


@typed_by
def as_index(array: Any, index: Any) -> Any:
    """Converts what `as_tuple` gave to an index with an entry for each of the array's axes."""
    axes = getattr(array, "ndim", 1)

    def convert(array: Any, index: Any) -> Any:
        if len(index) != axes:
            raise IndexError("an index made by tuple() needs an entry for each axis")
        return to_fixed_tuple(make_array(index), axes)

    return convert if isinstance(index, types.List) else lambda array, index: index


@typed_by
def array_like(other: Any, value: Any) -> Any:
    """Converts a tuple or a list to an array if the other operand is one, as NumPy does."""
    if isinstance(other, types.Array) and isinstance(value, _SEQUENCES):
        return lambda other, value: make_array(value)
    return lambda other, value: value


@typed_by
def like(other: Any, value: Any) -> Any:
    """Also converts a tuple to a list, since the other operand may be a tuple that `as_tuple` made one."""
    if isinstance(other, types.List) and isinstance(value, types.UniTuple):
        return lambda other, value: list(value)
    return lambda other, value: array_like(other, value)


@register_jitable(**OPTIONS)
def operate(operation: Any, left: Any, right: Any) -> Any:
    return operation(like(right, left), like(left, right))


def _is_grid_mask(index: Any) -> bool:
    return isinstance(index, types.Array) and index.dtype == types.boolean and index.ndim > 1


@typed_by
def get_masked(array: Any, mask: Any) -> Any:
    """Is `array[mask]`. Numba takes masks of one axis alone."""

    def get_rows(array: Any, mask: Any) -> Any:
        if array.shape[:axes] != mask.shape:
            raise IndexError("a boolean index does not have the array's shape")
        return array.copy().reshape((-1,) + array.shape[axes:])[mask.ravel()]  # noqa: RUF005

    if _is_grid_mask(mask):
        axes = mask.ndim
        return get_rows
    return lambda array, mask: array[mask]


@typed_by
def set_masked(array: Any, mask: Any, value: Any) -> Any:
    def set_each(array: Any, mask: Any, value: Any) -> Any:
        count = 0
        for index in np.ndindex(mask.shape):
            if mask[index]:
                array[index] = value[count] if is_one_for_each else value
                count += 1

    def set_all(array: Any, mask: Any, value: Any) -> Any:
        array[mask] = value

    is_one_for_each = _is_grid_mask(mask) and getattr(value, "ndim", 0) > array.ndim - mask.ndim
    return set_each if _is_grid_mask(mask) else set_all


@register_jitable(**OPTIONS)
def _around_axis(array: Any, axis: Any) -> Any:
    """Returns a copy as [before, axis, after]."""
    if not -array.ndim <= axis < array.ndim:
        raise IndexError("the axis is out of range")
    before = 1
    for earlier in range(axis % array.ndim):
        before *= array.shape[earlier]
    return array.copy().reshape(before, array.shape[axis], -1)


@typed_by
def reduce_axis(function: Any, array: Any, axis: Any) -> Any:
    """Is `function(array, axis=axis)`, for a function that Numba applies to whole arrays alone."""
    axes = array.ndim - 1

    def reduce(function: Any, array: Any, axis: Any) -> Any:
        lines, shape = _around_axis(array, axis), np.empty(axes, np.int64)
        for index in range(axes):
            shape[index] = array.shape[index + (index >= axis % array.ndim)]
        results = room_for(function(lines[0, :, 0]), lines.shape[0] * lines.shape[2])
        for index in range(len(results)):
            results[index] = function(lines[index // lines.shape[2], :, index % lines.shape[2]])
        return results.reshape(to_fixed_tuple(shape, axes))

    return reduce if axes else lambda function, array, axis: function(array)


@typed_by
def norm(x: Any) -> Any:
    return lambda x: np.sqrt(np.sum(np.abs(make_array(x)) ** 2))


@register_jitable(**OPTIONS)
def distance(p: Any, q: Any) -> Any:
    return norm(make_array(p) - make_array(q))


@typed_by
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    def roll_axis(a: Any, shift: Any, axis: Any = None) -> Any:
        lines = _around_axis(a, axis)
        rolled = np.empty_like(lines)
        for before, index, after in np.ndindex(lines.shape):
            rolled[before, (index + shift) % lines.shape[1], after] = lines[before, index, after]
        return rolled.reshape(a.shape)

    return (lambda a, shift, axis=None: np.roll(a, shift)) if axis in (None, types.none) else roll_axis


@typed_by
def pad(array: Any, pad_width: Any, constant_values: Any = 0) -> Any:
    """Is `np.pad`, for one width on all sides of a row or a grid."""

    def pad_row(array: Any, pad_width: Any, constant_values: Any = 0) -> Any:
        padded = np.full(len(array) + 2 * pad_width, constant_values, array.dtype)
        for index in range(len(array)):
            padded[index + pad_width] = array[index]
        return padded

    def pad_grid(array: Any, pad_width: Any, constant_values: Any = 0) -> Any:
        padded = np.full(
            (len(array) + 2 * pad_width, array.shape[1] + 2 * pad_width), constant_values, array.dtype
        )
        for row, column in np.ndindex(array.shape):
            padded[row + pad_width, column + pad_width] = array[row, column]
        return padded

    return {1: pad_row, 2: pad_grid}.get(array.ndim) if is_number(pad_width) else None


@typed_by
def product(first: Any, second: Any = None, repeat: Any = 1) -> Any:
    """Is `itertools.product`, for pairs."""

    def with_itself(first: Any, second: Any = None, repeat: Any = 1) -> Any:
        if repeat != 2:
            raise ValueError("itertools.product compiles only for pairs. Use nested loops")
        return product(first, first)

    def pairs(first: Any, second: Any = None, repeat: Any = 1) -> Any:
        return [(left, right) for left in first for right in second]

    return with_itself if second in (None, types.none) else pairs


@typed_by
def duplicate(value: Any) -> Any:
    """Is `copy.deepcopy`. Nested lists become an array."""
    if isinstance(value, types.List) and is_number(value.dtype):
        return lambda value: value.copy()
    return (lambda value: value) if is_number(value) else (lambda value: make_array(value))


@typed_by
def value_of(member: Any) -> Any:
    """Is `member.value`, where an IntEnum's members have become their numbers."""
    return (lambda member: member) if is_number(member) else (lambda member: member.value)


@register_jitable(**OPTIONS)
def look_up(keys: Any, values: Any, key: Any) -> Any:
    """Indexes a constant dict."""
    for index in range(len(keys)):
        if keys[index] == key:
            return values[index]
    raise KeyError("the dict has no such key")


@register_jitable(**OPTIONS)
def look_up_or(keys: Any, values: Any, key: Any, default: Any = None) -> Any:
    return look_up(keys, values, key) if key in keys else default


@register_jitable(**OPTIONS)
def reverse(values: Any) -> Any:
    fill(values, values[::-1].copy())


REPLACEMENTS: dict[Any, Any] = {
    float: np.float64,  # Numba refuses float(True)
    int: int,
    bool: bool,
    tuple: as_tuple,
    reversed: backwards,
    copy.copy: duplicate,
    copy.deepcopy: duplicate,
    itertools.product: product,
    math.dist: distance,
    np.array: make_array,
    np.asarray: make_array,
    np.stack: stack,
    np.concatenate: concatenate,
    np.clip: clip,
    np.linalg.norm: norm,
    np.pad: pad,
    np.roll: roll,
}
AXIS_REDUCTIONS: dict[str, Any] = {
    name: getattr(np, name) for name in ("all", "any", "count_nonzero", "max", "mean", "min", "prod", "std")
} | {"norm": norm}
