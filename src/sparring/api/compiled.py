"""The decorator that asks for a plain class to be compiled."""

import inspect
import linecache
import sys
from typing import Any, TypeVar

from sparring.core.errors import InputError

_Class = TypeVar("_Class", bound=type)
_SOURCES = "__compiled_sources__"


def compiled(cls: _Class) -> _Class:
    """Makes sparring play this class, and its subclasses, in compiled code. The class itself is unchanged."""
    if not isinstance(cls, type):
        raise InputError(
            f"@sparring.compiled is for a class with `actions`, `reset` and `step`, not {cls!r}."
        )
    setattr(cls, _SOURCES, {})
    for _, member in inspect.getmembers_static(cls, inspect.isfunction):
        source_of(cls, member.__code__.co_filename)  # now, while the file still holds what Python has loaded
    return cls


def is_compiled(game: Any) -> bool:
    return hasattr(game, _SOURCES)


def source_of(game: Any, name: str) -> str:
    """Returns the text of the file or notebook cell of that name, or "" if there is none.

    The class keeps it, and so takes it along to other processes and machines.
    """
    sources = getattr(game, _SOURCES)
    if name not in sources:
        linecache.checkcache(name)
        sources[name] = "".join(linecache.getlines(name))
        if name == "<string>" and "-c" in sys.orig_argv:
            sources[name] = sys.orig_argv[sys.orig_argv.index("-c") + 1]
    return sources[name]
