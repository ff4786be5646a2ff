"""Works out which of a function's expressions are known before the game is played."""

import ast
import builtins
import contextlib
import inspect
from collections.abc import Callable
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
            case ast.Compare(left, [_], [right]):
                values = {"left": self.value_of(left), "right": self.value_of(right)}
                if all(isinstance(each, _PLAIN) for each in values.values()):
                    names = [ast.Name(name, ast.Load()) for name in values]
                    return eval(ast.unparse(ast.Compare(names[0], node.ops, names[1:])), values)
            case ast.Call(function, arguments, []) if self.value_of(function) is range:
                bounds = [self.value_of(each) for each in arguments]
                return range(*bounds) if all(isinstance(each, int) for each in bounds) else UNKNOWN
            case ast.Call(function, [ast.Constant(str() as text)], []) if self.value_of(function) is float:
                return float(text)
        return UNKNOWN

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


def _attribute(owner: Any, name: str) -> Any:
    """The methods of constant values are left to Numba."""
    value = UNKNOWN if owner is UNKNOWN else getattr(owner, name, UNKNOWN)
    is_value = isinstance(owner, np.ndarray | np.generic | tuple | list | int | float | str)
    return UNKNOWN if is_value and callable(value) else value
