"""The state of a game or learner as named plain arrays, which is what a checkpoint holds."""

import math
from collections.abc import Container, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]


class DamagedStateError(ValueError):
    """Saved arrays do not fit what they are meant to restore."""


def flatten(**parts: Array | Mapping[str, Any]) -> Arrays:
    """Returns views of all arrays, with dotted names for the members of mappings and fields of records."""
    flat = {}
    for name, part in parts.items():
        if isinstance(part, np.ndarray):
            if part.dtype.names is None:
                flat[name] = part
                continue
            part = {field: part[field] for field in part.dtype.names}
        flat.update({f"{name}.{inner}": array for inner, array in flatten(**part).items()})
    return flat


def section(arrays: Mapping[str, Array], name: str) -> Arrays:
    """Returns the arrays that `flatten` put under `name`."""
    prefix = name + "."
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def fill(targets: Mapping[str, Array], saved: Mapping[str, Array], exactly: bool = False) -> None:
    """Copies each saved array into the leading corner of its target, or onto one of `exactly` its size."""
    for name, target in targets.items():
        source = saved.get(name)
        if source is None or source.dtype != target.dtype or source.ndim != target.ndim:
            raise DamagedStateError(f"{name} is missing or of the wrong type")
        is_too_large = any(size > limit for size, limit in zip(source.shape, target.shape, strict=True))
        if is_too_large or (exactly and source.shape != target.shape):
            raise DamagedStateError(f"{name} has the wrong size")
        target[tuple(map(slice, source.shape))] = source


def cache_aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Returns an uninitialised array that begins on a cache line, so a row of eight floats fills one."""
    size = math.prod(shape) * dtype.itemsize
    buffer = np.empty(size + 64, np.uint8)
    offset = -buffer.ctypes.data % 64
    return buffer[offset : offset + size].view(dtype).reshape(shape)


def require_below(name: str, indexes: Array, limit: int | Array) -> None:
    """Checks indexes that come from a file, since compiled code does not."""
    if ((indexes < 0) | (indexes >= limit)).any():
        raise DamagedStateError(f"{name} is out of range")


def attribute_state(owner: object, excluded: Container[str]) -> Arrays:
    """Returns an object's attributes that are numbers or arrays of them."""
    kinds = np.ndarray, np.number, np.bool_, int, float
    own = {name: value for name, value in vars(owner).items() if name not in excluded}
    return flatten(**{name: np.asarray(value) for name, value in own.items() if isinstance(value, kinds)})


def restore_attributes(owner: object, saved: Arrays, excluded: Container[str]) -> None:
    """Sets the attributes that `attribute_state` returned. Arrays of records are filled in place."""
    fill(
        {name: view for name, view in attribute_state(owner, excluded).items() if "." in name},
        saved,
        exactly=True,
    )
    for name, value in saved.items():
        if "." not in name and name not in excluded and not callable(getattr(type(owner), name, None)):
            setattr(owner, name, value.copy() if value.ndim else value.item())
