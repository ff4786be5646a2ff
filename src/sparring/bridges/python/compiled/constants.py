"""What translated code may use from outside: constant values, and the functions of libraries."""

import enum
import hashlib
import sys
from typing import Any

import numba
import numpy as np

from sparring.bridges.python.compiled import library, runtime
from sparring.bridges.python.compiled.attributes import Kind, describe_object

LIBRARIES = ("builtins", "math", "numpy", "operator", "_operator", "numba")
DTYPES: dict[Any, Any] = {float: np.float64, int: np.int64, bool: np.bool_}
REFUSED_BUILTINS = {dict: "an array", str: "whole numbers"}
MAX_TUPLE_LENGTH = 256
"""A longer constant becomes an array, which compiles much sooner."""


class NotConstantError(Exception):
    """Its message is the rest of a sentence that says why, and what to write."""


def library_of(value: Any) -> str:
    owner = (
        type(value.__self__)
        if hasattr(value, "__self__") and not getattr(value, "__module__", None)
        else value
    )
    return getattr(owner, "__module__", None) or type(value).__module__


def is_users(function: Any) -> bool:
    """Whether a function is to be translated, and is not a library's."""
    root = library_of(function).partition(".")[0]
    is_known = root in LIBRARIES or function.__module__ in (runtime.__name__, library.__name__)
    is_standard = root in sys.stdlib_module_names and function.__code__.co_filename.startswith(_STANDARD)
    return not (is_known or is_standard)


def as_constant(value: Any) -> Any:
    """Returns a value in a form that Numba can freeze into compiled code."""
    if isinstance(value, enum.IntEnum | enum.IntFlag):
        return int(value)
    if value is None or isinstance(value, int | float | str | np.number | np.bool_ | np.dtype | enum.Enum):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.array(value, order="C")
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return value
    if isinstance(value, tuple | list | range | set | frozenset):
        return _as_sequence(tuple(map(as_constant, value)))
    if isinstance(value, enum.EnumType):
        return _as_sequence(tuple(map(as_constant, value)))
    if callable(value) and _is_allowed(value):
        return DTYPES.get(value, value)
    if not callable(value):
        raise NotConstantError(describe_object(value))
    if "random" in library_of(value):
        raise NotConstantError("draws from another library's generator. Use sparring.Random(seed)")
    if value in REFUSED_BUILTINS:
        raise NotConstantError(f"does not compile. Use {REFUSED_BUILTINS[value]}")
    if isinstance(value, type) and library_of(value) not in sys.stdlib_module_names:
        raise NotConstantError("makes an object. Keep its numbers in attributes or arrays")
    raise NotConstantError("does not compile. Write it with loops, math or NumPy, and call functions by name")


def fingerprint(value: Any) -> str:
    """Returns a text that changes with a constant, and is the same in every process."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(fingerprint, value))})"
    if callable(value):
        return f"{library_of(value)}.{value.__name__}{getattr(value, '_fields', '')}"
    return repr(value)


def _is_allowed(function: Any) -> bool:
    module = library_of(function)
    if "random" in module and not module.startswith("sparring."):
        return False
    if isinstance(function, type) and issubclass(function, tuple):  # a named tuple
        return True
    is_refused = any(function is each for each in REFUSED_BUILTINS)
    return module.partition(".")[0] in (*LIBRARIES, "sparring") and not is_refused


def _as_sequence(items: tuple[Any, ...]) -> Any:
    """Only items of one type can be indexed by a variable, so mixed numbers and uneven rows are converted."""
    kind = Kind.of(list(items))
    if len(items) > MAX_TUPLE_LENGTH and not kind.problem:
        return np.array(items)
    if len(set(map(numba.typeof, items))) <= 1:
        return items
    is_table = all(isinstance(item, tuple | np.ndarray) for item in items)
    if is_table and not kind.problem:
        columns = [np.array(column).tolist() for column in zip(*items, strict=True)]
        return tuple(tuple(map(as_constant, row)) for row in zip(*columns, strict=True))
    if is_table and not Kind.of(flat := [each for item in items for each in item]).problem:
        like = np.array(flat)
        return tuple(np.array(item, like.dtype).reshape(-1, *like.shape[1:]) for item in items)
    return items if kind.problem else tuple(np.array(items).tolist())


_STANDARD = enum.__file__.removesuffix("enum.py")
