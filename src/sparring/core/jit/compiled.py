"""The decorators through which all code is compiled with Numba.

Compiled state lives in *kernels*: named tuples of arrays and numbers whose methods run in compiled
code. Numba compiles a function once for each combination of kernel classes that it is given, and
inlines their methods, so one loop serves every game, learner and policy at no cost.
"""

import inspect
import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
from numba.core import event
from numba.core.types.containers import BaseNamedTuple
from numba.extending import overload_method

from sparring.core.jit.code_cache import CodeCache

Record: TypeAlias = Any
"""One element of a structured NumPy array. Compiled code reads and writes its fields as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

# Compiled code never allocates, so it runs without Numba's reference counts (`_nrt`), which would
# cost more than a maze step does.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
INLINE = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_methods: dict[str, dict[type, Callable[..., Any]]] = {}


class _Stopwatch(threading.local, event.Listener):  # type: ignore[misc]
    """How long this thread has spent compiling, or loading compiled code."""

    seconds = 0.0
    _depth = 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self.seconds -= time.perf_counter()

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.perf_counter()


compiling = _Stopwatch()
event.register("numba:compiler_lock", compiling)


def inline(function: _Function) -> _Function:
    """Compiles a helper that only other compiled code calls."""
    return numba.njit(**INLINE)(function)


def compiled(function: _Function) -> _Function:
    """Compiles a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS, nogil=True, no_cfunc_wrapper=True)(function)
    dispatcher._cache = CodeCache(function)
    return dispatcher


def bind(function: _Function, *example: Any) -> _Function:
    """Returns a compiled function fixed to the types of `example`.

    Working out a kernel's type takes Numba several microseconds, too long to repeat at every step.
    """
    return function.compile(tuple(map(numba.typeof, example)))  # type: ignore[attr-defined]


def kernel(cls: _Class) -> _Class:
    """Lets compiled code call the public methods of a named tuple.

    Across all kernels, methods of one name take equally many arguments, and no field shares that name.
    Numba cannot call a method of an empty tuple, so a kernel without state has the field `stateless`.
    """
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            if name not in _methods:
                _declare_method(name, inspect.signature(member))
            _methods[name][cls] = member
            if len({each.__code__.co_argcount for each in _methods[name].values()}) > 1:
                raise TypeError(f"another kernel's method {name} takes a different number of arguments")
    return cls


def _declare_method(name: str, signature: inspect.Signature) -> None:
    by_class = _methods[name] = {}

    def select(self: Any, *args: Any) -> Callable[..., Any] | None:
        return by_class.get(self.instance_class)

    select.__signature__ = signature  # type: ignore[attr-defined]
    overload_method(BaseNamedTuple, name, strict=False, jit_options=INLINE)(select)
