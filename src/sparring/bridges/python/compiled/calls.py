"""Rewrites a user's calls and comprehensions as ones that Numba compiles."""

import ast
import copy
import enum
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.api.random import Random
from sparring.bridges.python.compiled import library
from sparring.bridges.python.compiled.attributes import GROWS, describe_object
from sparring.bridges.python.compiled.constants import is_users, library_of
from sparring.bridges.python.compiled.expressions import ExpressionTranslator
from sparring.bridges.python.compiled.random import new_random
from sparring.bridges.python.compiled.scope import UNKNOWN, assigned_names
from sparring.bridges.python.compiled.translation import expression, statements

_REPLACEMENTS = library.REPLACEMENTS | {Random: new_random}
_RESIZING = "append", "extend", "insert", "pop", "remove", "clear"
# How a function that takes a generator begins, takes each item, and ends.
_REDUCTIONS: dict[Any, tuple[str, str, str]] = {
    any: ("pass", "if item: return True", "return False"),
    all: ("pass", "if not item: return False", "return True"),
    sum: ("_total = 0", "_total = _total + item", "return _total"),
    next: ("pass", "return item", "raise ValueError('next() found no item')"),
    list: ("_items = []", "_items.append(item)", "return _items"),
    np.array: (  # a list would be reallocated as it grew
        "_total = 0",
        "_item = item\nif _total == 0: _items = room(_item, len(values))\n"
        "put(_items, _total, _item); _total += 1",
        "return _items",
    ),
}


class CallTranslator(ExpressionTranslator):
    """The user's functions are translated in turn, and some of the libraries' are replaced."""

    def translate_function(self, function: Callable[..., Any], bound: dict[int, Any]) -> str:
        """Translates a function that this one calls, and returns its new name."""
        raise NotImplementedError

    def add_function(self, definition: ast.FunctionDef) -> None:
        """Translates a definition's body, and adds it to the translation."""
        raise NotImplementedError

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.ctx, ast.Load) and (found := self.scope.property_of(node)) and found.fget:
            return self._call_user_function(found.fget, [node.value], [])
        return super().visit_Attribute(node)

    def visit_Call(self, node: ast.Call) -> Any:
        function = self.scope.value_of(node.func)
        if inspect.ismethod(function) and "random" not in library_of(function):
            if function.__self__ is self.translation.game or inspect.isclass(function.__self__):
                return self._call_user_function(
                    function.__func__, node.args, node.keywords, function.__self__
                )
            return self.refuse(getattr(node.func, "value", node.func), describe_object(function.__self__))
        if function is UNKNOWN or isinstance(getattr(function, "__self__", None), dict):
            return (
                self._call_method(node) if isinstance(node.func, ast.Attribute) else self.generic_visit(node)
            )
        if inspect.isfunction(unwrapped := inspect.unwrap(function)) and is_users(unwrapped):
            return self._call_user_function(unwrapped, node.args, node.keywords)
        return self._call_builtin(node, function) or self._call_library(node, function)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._as_function(node, list)

    visit_GeneratorExp = visit_ListComp

    def _call_builtin(self, node: ast.Call, function: Any) -> ast.expr | None:
        match node.args, node.keywords:
            case [values], [] if function in (any, all, sum):
                return self._as_function(values, function)
            case [ast.GeneratorExp() as values, *default], [] if function is next:
                return self._as_function(values, next, *default)
            case [values], [ast.keyword("key", ast.Lambda(ast.arguments(args=[item]), key))] if function in (
                min,
                max,
            ):
                keys = expression(f"[key for {item.arg} in values]", key=key, values=copy.deepcopy(values))
                keys = self._as_function(ast.fix_missing_locations(ast.copy_location(keys, node)), list)
                index = self.call(
                    np.argmin if function is min else np.argmax, self.call(library.make_array, keys)
                )
                return ast.Subscript(self.call(list, self.visit(values)), index, ast.Load())
            case [number], [] if isinstance(function, enum.EnumType) and issubclass(function, int):
                return self.visit(number)
            case parts, _ if function is print:  # Numba formats no numbers
                pieces = [
                    piece
                    for part in parts
                    for piece in (part.values if isinstance(part, ast.JoinedStr) else [part])
                ]
                shown = [each.value if isinstance(each, ast.FormattedValue) else each for each in pieces]
                return self.call(print, *map(self.visit, shown))
        return None

    def _call_library(self, node: ast.Call, function: Any) -> ast.expr:
        arguments, keywords = (
            node.args,
            [each for each in node.keywords if not (function is zip and each.arg == "strict")],
        )
        if function in (np.array, np.asarray) and arguments and self._has_constant_length(arguments[0]):
            arguments = [self._as_function(arguments[0], np.array), *arguments[1:]]
        if library_of(function).startswith("numpy"):
            if arguments and (
                reduced := self._reduce_axis(getattr(function, "__name__", ""), node, arguments[0])
            ):
                return reduced
            if inspect.isclass(function) and arguments and self.scope.may_be_sequence(arguments[0]):
                arguments, function = [*arguments, node.func], np.array  # as in np.float32([1, 2])
            arguments = list(map(_as_tuples, arguments))
        target = (
            self.translation.refer_to(_REPLACEMENTS[function])
            if function in _REPLACEMENTS
            else self.visit(node.func)
        )
        return ast.Call(target, list(map(self.visit, arguments)), list(map(self.visit, keywords)))

    def _call_method(self, node: Any) -> Any:
        owner, name = node.func.value, node.func.attr
        constant, is_stored = self.scope.value_of(owner), bool(self.scope.stored_levels(owner))
        if name in _RESIZING and (is_stored or isinstance(constant, list)):
            return self.refuse(owner, GROWS)
        if name == "get" and isinstance(constant, dict):
            return self.call(
                library.look_up_or, *self.keys_and_values(owner, constant), *map(self.visit, node.args)
            )
        if name == "tolist":
            return self.call(list, self.visit(owner))
        if name == "reverse" and is_stored:
            return self.call(library.reverse, self.visit_stored(owner))
        if reduced := self._reduce_axis(name, ast.Call(node.func, [owner, *node.args], node.keywords), owner):
            return reduced
        node.args = list(map(self.visit_stored if name == "shuffle" else self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        if name in ("count", "index", "copy"):
            node.func.value = self.visit_as_list(owner)
        else:
            node.func = self.visit(node.func)
        return node

    def _reduce_axis(self, name: str, node: ast.Call, array: ast.expr) -> ast.expr | None:
        match node.args[1:], node.keywords:
            case ([axis], []) | ([], [ast.keyword("axis", axis)]) if name in library.AXIS_REDUCTIONS:
                if name != "norm" or node.keywords:  # its second argument is its order
                    function = self.translation.refer_to(library.AXIS_REDUCTIONS[name])
                    return self.call(library.reduce_axis, function, self.visit(array), self.visit(axis))
        return None

    def _call_user_function(
        self, function: Any, arguments: list[ast.expr], keywords: list[ast.keyword], *owner: Any
    ) -> ast.expr:
        bound, passed = dict(enumerate(owner)), []
        for index, argument in enumerate(arguments, len(owner)):
            if self.scope.value_of(argument) is self.translation.game:
                bound[index] = self.translation.game
            else:
                passed.append(self.visit(argument))
        call = expression(f"{self.translate_function(function, bound)}(_call, _state)")
        call.args, call.keywords = call.args + passed, list(map(self.visit, keywords))
        return call

    def _has_constant_length(self, node: ast.expr) -> bool:
        """Whether it is a comprehension that gives one item for each of a constant sequence."""
        if not isinstance(node, ast.ListComp) or len(node.generators) > 1 or node.generators[0].ifs:
            return False
        values = self.scope.value_of(node.generators[0].iter)
        return isinstance(values, tuple | list | range) and len(values) > 0

    def _as_function(self, node: Any, reduction: Any, *default: ast.expr) -> ast.expr:
        """Numba has no generator expressions, so a comprehension becomes a function with loops."""
        if not isinstance(node, ast.ListComp | ast.GeneratorExp):
            values, node = node, expression("(_item for _item in values)", values=node)
            ast.fix_missing_locations(ast.copy_location(node, values))
        used = {each.id for part in (node, *default) for each in ast.walk(part) if isinstance(each, ast.Name)}
        parameters = ", ".join(sorted(used & self.scope.variables - assigned_names(node)))
        first, each_item, last = _REDUCTIONS[reduction]
        helpers = {"room": library.room_for, "put": library.put_row} if reduction is np.array else {}
        names = {name: self.translation.refer_to(helper) for name, helper in helpers.items()}
        body = statements(each_item, item=node.elt, values=copy.deepcopy(node.generators[0].iter), **names)
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                body = [ast.If(condition, body, [])]
            body = [ast.For(loop.target, loop.iter, body, [])]
        [definition] = statements(f"def {self.translation.new_name('comprehension')}({parameters}): pass")
        definition.body = statements(first) + body + ([ast.Return(*default)] if default else statements(last))
        self.add_function(ast.fix_missing_locations(ast.copy_location(definition, node)))
        return expression(f"{definition.name}(_call, _state, {parameters})")


def _as_tuples(node: ast.expr) -> ast.expr:
    """A tuple needs no memory, and may hold arrays of several types."""
    if not isinstance(node, ast.List | ast.Tuple):
        return node
    return ast.copy_location(ast.Tuple(list(map(_as_tuples, node.elts)), ast.Load()), node)
