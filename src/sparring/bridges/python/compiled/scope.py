"""Works out which of a function's expressions are known before the game is played."""

import ast
import builtins
import contextlib
import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparring.bridges.python.compiled.translation import Translation

UNKNOWN: Any = object()
_PLAIN = int, float, str, type(None)


def assigned_names(node: ast.AST) -> set[str]:
    found = {
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
    found |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return found | {
        each.name for each in ast.walk(node) if isinstance(each, ast.FunctionDef) and each is not node
    }


class Scope:
    """The names of one function. Its `bound` parameters, such as `self`, are constants."""

    def __init__(
        self,
        translation: Translation,
        function: Callable[..., Any],
        definition: ast.AST,
        bound: dict[str, Any],
    ) -> None:
        self._translation, self.variables = translation, assigned_names(definition) - bound.keys()
        self._values = vars(builtins) | function.__globals__
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is not yet assigned
                self._values[name] = cell.cell_contents
        self._values |= bound
        self._owner = next(iter(bound.values()), None)
        self._sources = dict(_sources_of_names(definition))

    def value_of(self, node: ast.AST) -> Any:
        """Returns an expression's value, or UNKNOWN if it is known only in play."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self.variables:
                return self._values.get(name, UNKNOWN)
            case ast.Attribute(owner, name) if not (self.state_name(node) or self.property_of(node)):
                return _attribute(self.value_of(owner), name)
            case ast.Call(function, [], []) if self.value_of(function) is super:
                return super(self._values["__class__"], self._owner)
            case ast.Subscript(owner, index) if isinstance(table := self.value_of(owner), dict):
                return table.get(self.value_of(index), UNKNOWN)
            case ast.UnaryOp(ast.Not(), operand) if isinstance(value := self.value_of(operand), _PLAIN):
                return not value
            case ast.BoolOp(operator, operands):
                for value in map(self.value_of, operands):
                    if not isinstance(value, _PLAIN) or bool(value) == isinstance(operator, ast.Or):
                        break
                return value if isinstance(value, _PLAIN) else UNKNOWN
            case ast.Call(ast.Attribute(owner, "keys" | "values" | "items" as name), [], []):
                return (
                    tuple(getattr(table, name)())
                    if isinstance(table := self.value_of(owner), dict)
                    else UNKNOWN
                )
            case ast.Compare(left, [_], [right]):
                values = {"left": self.value_of(left), "right": self.value_of(right)}
                if all(isinstance(each, _PLAIN) for each in values.values()):
                    names: list[ast.expr] = [ast.Name(name, ast.Load()) for name in values]
                    return eval(ast.unparse(ast.Compare(names[0], node.ops, names[1:])), values)
            case ast.Call(function, arguments, []) if self.value_of(function) is range:
                bounds = [self.value_of(each) for each in arguments]
                return range(*bounds) if all(isinstance(each, int) for each in bounds) else UNKNOWN
            case ast.Call(function, [ast.Constant(str() as text)], []) if self.value_of(function) is float:
                return float(text)
        return UNKNOWN

    def source_of(self, node: ast.AST) -> ast.AST:
        """Returns the expression that a variable was given, as far as that can be told, or else the node."""
        for _ in self._sources:
            node = self._sources.get(node.id, node) if isinstance(node, ast.Name) else node
        return node

    def stored_levels(self, node: ast.AST, depth: int = 0) -> list[tuple[type, int]]:
        """For a list attribute or a part of one, returns each level's Python class and length.

        The record holds such a list as an array, which behaves differently in places.
        """
        node = self.source_of(node)
        if name := self.state_name(node):
            kind = self._translation.kinds[name]
            return list(zip(kind.containers, kind.shape, strict=False)) if kind.form == "list" else []
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice) and depth < 8:
            return self.stored_levels(node.value, depth + 1)[1:]
        return []

    def may_be_sequence(self, node: ast.AST) -> bool:
        """Whether it may well be a tuple or a list."""
        match node := self.source_of(node):
            case ast.Tuple() | ast.List() | ast.ListComp():
                return True
            case ast.Call(function):
                return any(self.value_of(function) is each for each in (tuple, list, divmod))
            case ast.Subscript(owner):
                value = self.value_of(owner)
                if isinstance(value, tuple | list | dict) and value:
                    return isinstance(
                        next(iter(value.values() if isinstance(value, dict) else value)), tuple | list
                    )
                return bool(self.stored_levels(node))
        if name := self.state_name(node):
            return self._translation.kinds[name].form in ("tuple", "list")
        return isinstance(self.value_of(node), tuple | list)

    def game_attribute(self, node: ast.AST) -> str | None:
        """Returns the name in `self.name`, where `self` is the game."""
        is_own = isinstance(node, ast.Attribute) and self.value_of(node.value) is self._translation.game
        return node.attr if is_own and isinstance(node, ast.Attribute) else None

    def state_name(self, node: ast.AST) -> str | None:
        """Returns `game_attribute` if that attribute varies."""
        name = self.game_attribute(node)
        return name if name in self._translation.kinds else None

    def property_of(self, node: ast.AST) -> property | None:
        found = inspect.getattr_static(type(self._translation.game), self.game_attribute(node) or "", None)
        return found if isinstance(found, property) else None


def _sources_of_names(definition: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yields variables with what they are assigned. A loop's variable is given an item of its sequence."""
    for node in ast.walk(definition):
        match node:
            case ast.Assign([ast.Name(name)], value):
                yield name, copy.deepcopy(value)
            case ast.For(target, values) | ast.comprehension(target, values):
                match target, values:
                    case ast.Tuple([_, item]), ast.Call(ast.Name("enumerate"), [sequence]):
                        target, values = item, sequence
                if isinstance(target, ast.Name):
                    yield target.id, ast.Subscript(copy.deepcopy(values), ast.Constant(0), ast.Load())


def _attribute(owner: Any, name: str) -> Any:
    """The methods of constant values are left to Numba."""
    value = UNKNOWN if owner is UNKNOWN else getattr(owner, name, UNKNOWN)
    is_value = isinstance(owner, np.ndarray | np.generic | tuple | list | int | float | str)
    return UNKNOWN if is_value and callable(value) else value
