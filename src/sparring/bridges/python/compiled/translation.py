"""Holds what the translation of one game has produced: functions, constants, and the places of statements."""

import ast
import copy
import functools
import hashlib
import itertools
import re
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from sparring.api.compiled import source_of
from sparring.bridges.python.compiled import runtime
from sparring.bridges.python.compiled.attributes import Kind, Layout, Path, field_name
from sparring.bridges.python.compiled.constants import fingerprint
from sparring.bridges.python.compiled.random import CompiledRandom
from sparring.core.errors import InputError


class Place(NamedTuple):
    file: str
    line: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self}: {message}.\n    {self.text}")


def statements(source: str, **parts: ast.expr) -> list[Any]:
    """Parses a template, in which each name among `parts` stands for that expression."""

    class Substitution(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            if isinstance(node, ast.Name) and node.id in parts:
                return parts[node.id]
            for position in node._attributes:  # it takes the position of the code that it replaces
                delattr(node, position)
            return self.generic_visit(node)

    return Substitution().visit(ast.parse(textwrap.dedent(source))).body


def expression(source: str, **parts: ast.expr) -> Any:
    return statements(source, **parts)[0].value


class Translation:
    """Every translated function first takes `_call`, a `runtime.CALL`, and `_state`, the game's record."""

    def __init__(self, game: Any, kinds: dict[str, Kind], only_replaced: set[str]) -> None:
        self.game, self.kinds = game, kinds
        """`kinds` has the attributes that vary. All others are constants."""
        self.layout = Layout({name: kind for name, kind in kinds.items() if not kind.problem})
        self.functions: list[tuple[ast.FunctionDef, str]] = []
        """Each with the file that it came from."""
        self.function_names: dict[Any, str] = {}
        self.unfinished: set[str] = set()
        self.recursive: set[str] = set()
        self.constants: dict[str, Any] = {}
        self.places = [Place("", 0)]
        self.assigned: set[str] = set()
        self.changed_in_place: set[str] = set()
        """The attributes that the code assigns to, and those whose items it assigns to."""
        self.only_replaced = only_replaced
        """What an earlier translation found of the first kind alone."""
        self.dict_keys: list[str] = []
        """Those of the observation, in the order of its parts."""
        self.problems: list[tuple[str, str, Place]] = []
        """What does not compile, the rest of a sentence about it, and where."""
        self.wider_dtypes: dict[str, str] = {}
        """The fields that compiling has shown to need another type."""
        self._numbers = itertools.count()

    def new_name(self, stem: str = "") -> str:
        return f"_{stem}{next(self._numbers)}"

    def refer_to(self, value: Any) -> ast.expr:
        """Returns an expression for a constant."""
        if value is None or type(value) in (bool, int, float, str):
            return ast.Constant(value)
        self.constants[name := self.new_name("constant")] = value
        return ast.Name(name, ast.Load())

    def find_definition(self, function: Callable[..., Any]) -> ast.FunctionDef:
        """Returns a new copy of a function's syntax tree."""
        code = function.__code__
        for node in _definitions(source_of(self.game, code.co_filename)):
            first_line = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            if (getattr(node, "name", "<lambda>"), first_line) == (code.co_name, code.co_firstlineno):
                node = _with_private_names(copy.deepcopy(node), code.co_qualname)
                body = (
                    node.body
                    if isinstance(node.body, list)
                    else [ast.copy_location(ast.Return(node.body), node)]
                )
                [definition] = statements("def function(): pass")
                definition.args, definition.body = node.args, body
                return ast.copy_location(definition, node)
        raise InputError(
            f"the source of {function.__qualname__} cannot be read, so it cannot be compiled. "
            "Define it in a file or a notebook, and import that again after editing it."
        )

    def place(self, file: str, line: int) -> Place:
        return Place(file, line, source_of(self.game, file).split("\n")[line - 1].strip())

    def digest(self) -> str:
        """Returns a hash of all that the compiled code depends on. Comments and line numbers do not count."""
        parts = [ast.dump(function) for function, _ in self.functions]
        parts += [*map(fingerprint, self.constants.values()), str(self.layout.dtype)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

    # Reading and writing the attributes in the record.

    def load(self, path: Path, kind: Kind) -> ast.expr:
        field = field_name(path)
        if kind.form == "tuple":
            items = [self.load((*path, index), item) for index, item in enumerate(kind.items)]
            if kind.containers == (tuple,):
                return ast.Tuple(items, ast.Load())
            return ast.Call(self.refer_to(kind.containers[0]), items, [])
        if kind.may_be_none:
            return expression(f"_state.{field} if _state.has_{field} else None")
        if kind.form in ("number", "none"):
            return expression(f"_state.{field}")
        array = self._view("_state", self.layout.dtype.fields[field][1], kind.shape, kind.dtype)
        return (
            expression("new(array)", new=self.refer_to(CompiledRandom), array=array)
            if kind.form == "random"
            else array
        )

    def store(self, path: Path, kind: Kind, value: str) -> list[ast.stmt]:
        """Returns the statements that store a variable's value."""
        field = field_name(path)
        if kind.form == "tuple":
            names = [self.new_name() for _ in kind.items]
            stores = (self.store((*path, index), item, names[index]) for index, item in enumerate(kind.items))
            return [*statements(f"{', '.join(names)}, = {value}"), *itertools.chain(*stores)]
        if kind.form == "random":
            return statements(
                f"rng.generator[0].random = {value}.generator[0].random", rng=self.load(path, kind)
            )
        if kind.may_be_none:
            source = f"_state.has_{field} = {value} is not None; _state.{field} = number({value})"
            return self.note_type(path, kind, value) + statements(
                source, number=self.refer_to(runtime.number_or_zero)
            )
        if kind.form == "number":
            return self.note_type(path, kind, value) + statements(f"_state.{field} = {value}")
        # The value may be a view of this same field, so it goes through scratch memory.
        size, offset = int(np.prod(kind.shape)), self.layout.dtype.fields[field][1]
        scratch, fill = self._view("_call.scratch", 0, (size,), kind.dtype), self.refer_to(runtime.fill)
        target, name = self._view("_state", offset, (size,), kind.dtype), self.new_name()
        source = f"{name} = scratch; fill({name}, {value}); fill(target, {name})"
        return self.note_type(path, kind, value) + statements(
            source, scratch=scratch, fill=fill, target=target
        )

    def note_type(self, path: Path, kind: Kind, value: str) -> list[ast.stmt]:
        """Returns a statement whose compiling tells whether the field is too narrow for a variable."""

        def record(dtype: np.dtype[Any]) -> None:
            widest = np.dtype(self.wider_dtypes.get(field_name(path), kind.dtype))
            if _rank(dtype) > _rank(widest):
                self.wider_dtypes[field_name(path)] = "f8" if dtype.kind == "f" else "i8"

        if kind.dtype.kind == "f":
            return []
        return statements(f"note({value})", note=self.refer_to(runtime.make_type_recorder(record)))

    def _view(self, base: str, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> ast.expr:
        parts = {"array": numba.carray, "pointer": runtime.pointer_to, "dtype": dtype}
        source = f"array(pointer({base}, {offset}), {shape}, dtype)"
        return expression(source, **{name: self.refer_to(each) for name, each in parts.items()})


def _with_private_names(node: Any, qualified_name: str) -> Any:
    """Renames each `.__name` in a method as Python does."""
    owner = qualified_name.split(".")[-2:-1]
    for each in ast.walk(node):
        if isinstance(each, ast.Attribute) and owner and re.fullmatch("__.*(?<!__)", each.attr):
            each.attr = f"_{owner[0].lstrip('_')}{each.attr}"
    return node


def _rank(dtype: np.dtype[Any]) -> int:
    return {"b": 0, "f": 2}.get(dtype.kind, 1)


@functools.lru_cache(64)
def _definitions(source: str) -> list[Any]:
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.Lambda)]
