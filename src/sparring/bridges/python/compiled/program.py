"""Compiles a game's translation, or loads it from the cache, and explains what goes wrong."""

import ast
import contextlib
import copy
import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numba
from numba.core import errors
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from sparring.api.game import Spec
from sparring.bridges.python.compiled.attributes import Kind, sample_attributes
from sparring.bridges.python.compiled.entry import ENTRY, translate_entry
from sparring.bridges.python.compiled.explanations import explain
from sparring.bridges.python.compiled.runtime import CALL, OPTIONS
from sparring.bridges.python.compiled.translation import Translation
from sparring.bridges.python.env import Env
from sparring.core.errors import InputError
from sparring.core.jit.code_cache import CodeCache, code_folder

MAX_STATE_MEGABYTES = 16


class Program:
    """A game's compiled entry, the layout of its record, and the record of a new instance."""

    def __init__(self, make_env: Callable[[], Env], spec: Spec) -> None:
        space = spec.observations
        self.spec, self.size = (
            spec,
            sum(math.prod(part.shape) for part in space.parts) or math.prod(space.shape),
        )
        """`size` is the count of numbers in an observation."""
        self._game = make_env().source
        self._kinds, self._varying = sample_attributes(make_env(), spec.max_steps)
        translation = self._translate({})
        self._record_file = code_folder() / f"game-{translation.digest()}.json"
        try:
            self._dtypes, self.is_verified = json.loads(self._record_file.read_bytes()), True
        except (OSError, ValueError):
            self._dtypes, self.is_verified = {}, False
        while True:  # compiling can show that a field needs a wider type than random play gave it
            translation = self._translate(self._dtypes) if self._dtypes else translation
            self._entry = _compile(translation)
            if not translation.wider_dtypes:
                break
            self._dtypes |= translation.wider_dtypes
        if space.discrete and not (space.parts or space.digits):
            raise InputError(
                "a compiled game's observation must be numbers, tuples or arrays of one fixed shape."
            )
        self.layout, self._places = translation.layout, translation.places
        self._field_kinds = {name: kind for name, kind in translation.kinds.items() if not kind.problem}
        self.first_record = self.layout.record_of(self._game)
        self.address = self._entry.library.get_pointer_to_function(self._entry.fndesc.llvm_func_name)

    def instance_from(self, record: Any) -> Any:
        game = copy.copy(self._game)
        for name, kind in self._field_kinds.items():
            setattr(game, name, kind.read((name,), record))
        return game

    def note_verified(self) -> None:
        """Records that this version plays as its Python does, and the types that it needed."""
        self.is_verified = True
        with contextlib.suppress(OSError):  # without the file we are only slower
            self._record_file.write_text(json.dumps(self._dtypes))

    @contextlib.contextmanager
    def naming_lines(self, calls: list[Any]) -> Iterator[None]:
        """Gives an error of compiled code the line of the user's that raised it."""
        try:
            yield
        except InterruptedError:
            raise KeyboardInterrupt from None
        except Exception as error:
            call = max(calls, key=lambda each: each["line"])
            if not call["line"]:
                raise
            place, call["line"] = self._places[call["line"]], 0
            scope = {"error": type(error)(f"{error} ({place})")}
            raising = ast.increment_lineno(ast.parse("raise error from None"), place.line - 1)
            for node in ast.walk(raising):
                node.col_offset = node.end_col_offset = -1  # type: ignore[attr-defined]
            exec(compile(raising, place.file, "exec"), scope)  # so that the traceback shows that line

    def _translate(self, dtypes: dict[str, str]) -> Translation:
        """Translates again while that finds assignments to attributes that random play never changed."""
        only_replaced: set[str] = set()
        while True:
            kinds = {name: self._kind_of(name).widened((name,), dtypes) for name in self._varying}
            translation = Translation(self._game, kinds, only_replaced)
            translate_entry(translation, self.spec, self.size)
            found, replaced = (
                translation.assigned | translation.changed_in_place,
                translation.assigned - translation.changed_in_place,
            )
            if found <= self._varying and replaced == only_replaced:
                break
            self._varying, only_replaced = self._varying | found, replaced
        for subject, problem, place in translation.problems[:1]:
            others = sorted(
                {each.line for name, _, each in translation.problems if name == subject} - {place.line}
            )
            also = f" (and at line {', '.join(map(str, others[:3]))})" if others else ""
            raise place.error(f"`{subject}`{also} {problem}")
        if translation.layout.dtype.itemsize > MAX_STATE_MEGABYTES * 2**20:
            raise InputError(
                f"the attributes that a compiled game changes may take at most {MAX_STATE_MEGABYTES} MB."
            )
        return translation

    def _kind_of(self, name: str) -> Kind:
        return self._kinds.get(name) or Kind.of(getattr(self._game, name, False))


def _compile(translation: Translation) -> Any:
    """Returns the compiled entry, which must not be used if the translation now has `wider_dtypes`."""
    # Numba names machine code by its module, and two games' names must not meet.
    name = f"game_{translation.digest()}"
    namespace = vars(sys.modules.setdefault(name, ModuleType(name)))
    namespace |= translation.constants
    for definition, file in translation.functions:
        exec(compile(ast.Module([definition], []), file, "exec"), namespace)
        is_inlined = definition.name != ENTRY and definition.name not in translation.recursive
        options = OPTIONS | {"no_cpython_wrapper": definition.name != ENTRY, "forceinline": is_inlined}
        namespace[definition.name] = numba.njit(**options)(namespace[definition.name])
    entry, signature = (
        namespace[ENTRY],
        tuple(map(numba.from_dtype, (CALL, translation.layout.numbers_dtype))),
    )
    cache = CodeCache(entry.py_func)
    rtsys.initialize(entry.targetctx)  # cached code needs its allocator too
    with global_compiler_lock:
        if cached := cache.load_overload(signature, entry.targetctx):
            return cached
    try:
        with warnings.catch_warnings(action="ignore", category=errors.NumbaWarning):
            entry.compile(signature)
    except Exception as error:  # Numba raises many kinds besides its own
        if not translation.wider_dtypes:
            raise explain(error, translation) from None
    if not translation.wider_dtypes:
        cache.save_overload(signature, entry.overloads[signature])
    return entry.overloads.get(signature)
