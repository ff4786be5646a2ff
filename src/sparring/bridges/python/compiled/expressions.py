"""Rewrites the expressions of a user's function as ones that Numba compiles."""

import ast
import copy
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sparring.bridges.python.compiled import runtime
from sparring.bridges.python.compiled.attributes import GROWS, describe_object
from sparring.bridges.python.compiled.constants import (
    REPLACEMENTS,
    NotConstantError,
    as_constant,
    is_users,
    library_of,
)
from sparring.bridges.python.compiled.scope import UNKNOWN, Scope, assigned_names
from sparring.bridges.python.compiled.translation import Translation, expression, statements

OWN_FOLDER = str(Path(__file__).parent)
_RESIZING = "append", "extend", "insert", "pop", "remove", "clear"
# How a function that takes a generator begins, takes each item, and ends.
_REDUCTIONS: dict[Any, tuple[str, str, str]] = {
    any: ("pass", "if item: return True", "return False"),
    all: ("pass", "if not item: return False", "return True"),
    sum: ("_total = 0", "_total = _total + item", "return _total"),
    list: ("_items = []", "_items.append(item)", "return _items"),
    np.array: (  # a list would be reallocated as it grew
        "_total = 0",
        "_item = item\nif _total == 0: _items = room(_item, len(values))\nput(_items, _total, "
        "_item)\n_total += 1",
        "return _items",
    ),
}


class ExpressionTranslator(ast.NodeTransformer):
    """Attributes become fields of the record, constants are frozen, and the user's functions are followed."""

    def __init__(self, translation: Translation, function: Callable[..., Any], scope: Scope) -> None:
        self.translation, self.file, self.scope = translation, function.__code__.co_filename, scope
        self.is_ours = self.file.startswith(OWN_FOLDER)

    def translate_function(self, function: Callable[..., Any], bound: dict[int, Any]) -> str:
        """Translates a function that this one calls, and returns its new name."""
        raise NotImplementedError

    def add_function(self, definition: ast.FunctionDef) -> None:
        """Translates a definition's body, and adds it to the translation."""
        raise NotImplementedError

    def refuse(self, node: Any, problem: str) -> ast.expr:
        place = self.translation.place(self.file, node.lineno)
        self.translation.problems.append((ast.unparse(node), problem, place))
        return ast.Constant(None)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store):
            value = self.scope.value_of(node)
            if value is self.translation.game:
                return self.refuse(node, "can only be used for its attributes, or be passed to a function")
            if value is not UNKNOWN and not (isinstance(value, range) and isinstance(node, ast.Call)):
                try:
                    return self.translation.refer_to(as_constant(value))
                except NotConstantError as error:
                    return self.refuse(node, str(error))
        return super().visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.ctx, ast.Store) and not self.is_ours:
            return self.refuse(node, "cannot be changed there. Assign to an attribute of the game itself")
        if (found := self.scope.property_of(node)) and found.fget:
            return self._call_user_function(found.fget, [node.value], [])
        if name := self.scope.state_name(node):
            kind = self.translation.kinds[name]
            return self.refuse(node, kind.problem) if kind.problem else self.translation.load((name,), kind)
        if self.scope.game_attribute(node) and self.scope.value_of(node) is UNKNOWN:
            return self.refuse(node, "is never set. Set it in __init__ or reset")
        if node.attr == "flat":  # Numba does not check its indexes
            return expression("array.reshape(-1)", array=self.visit(node.value))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        function, arguments = self.scope.value_of(node.func), node.args
        if inspect.ismethod(function) and (
            function.__self__ is self.translation.game or inspect.isclass(function.__self__)
        ):
            return self._call_user_function(function.__func__, arguments, node.keywords, function.__self__)
        function = (
            inspect.unwrap(function)
            if callable(function) and not library_of(function).startswith("numpy")
            else function
        )
        if inspect.isfunction(function) and is_users(function):
            return self._call_user_function(function, arguments, node.keywords)
        if inspect.ismethod(function) and "random" not in library_of(function):
            return (
                self.refuse(node.func.value, describe_object(function.__self__))
                if isinstance(node.func, ast.Attribute)
                else self.generic_visit(node)
            )
        if function is UNKNOWN:
            return (
                self._call_method(node) if isinstance(node.func, ast.Attribute) else self.generic_visit(node)
            )
        if function in (any, all, sum) and len(arguments) == 1:
            return self._as_function(arguments[0], function)
        if function in (np.array, np.asarray) and arguments and self._has_constant_length(arguments[0]):
            arguments[0] = self._as_function(arguments[0], np.array)
        if library_of(function).startswith("numpy"):
            node.args = [self._as_tuples(each) for each in arguments]
            if (
                inspect.isclass(function) and arguments and node.args[0] is not arguments[0]
            ):  # np.float32([...])
                node.args, function = [*node.args, node.func], np.array
        node.keywords = [each for each in node.keywords if not (function is zip and each.arg == "strict")]
        if function in (int, bool) or function in REPLACEMENTS:  # as arguments, these three would be dtypes
            node.func = ast.Name("_replaced", ast.Load())
            self.generic_visit(node)
            node.func = self.translation.refer_to(REPLACEMENTS.get(function, function))
            return node
        return self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._as_function(node, list)

    visit_GeneratorExp = visit_ListComp

    def visit_Dict(self, node: ast.expr) -> Any:
        return self.refuse(node, describe_object({}))

    visit_DictComp = visit_Dict

    def visit_Compare(self, node: ast.Compare) -> Any:
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            if isinstance(options := node.comparators[0], ast.List | ast.Set):
                node.comparators[0] = ast.Tuple(options.elts, ast.Load())
            return self.generic_visit(node)
        node.left, *node.comparators = map(self._visit_as_list, [node.left, *node.comparators])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        node.left, node.right = self._visit_as_list(node.left), self._visit_as_list(node.right)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if isinstance(node.ctx, ast.Load) and isinstance(node.slice, ast.Slice):
            node.value, node.slice = self._visit_as_list(node.value), self.visit(node.slice)
            return node
        return self.generic_visit(node)

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        has_star = isinstance(node.ctx, ast.Load) and any(isinstance(each, ast.Starred) for each in node.elts)
        if not has_star:
            return self.generic_visit(node)
        parts = [self.visit(each.value if isinstance(each, ast.Starred) else each) for each in node.elts]
        join = self.translation.refer_to(runtime.concatenate)
        return expression("join(parts)", join=join, parts=ast.Tuple(parts, ast.Load()))

    visit_Tuple = visit_List

    def is_list(self, node: ast.AST) -> bool:
        """Whether it is an attribute that is a list in Python. The record holds that as an array."""
        name = self.scope.state_name(node)
        return name is not None and self.translation.kinds[name].form == "list"

    def _visit_as_list(self, node: ast.expr) -> Any:
        """Converts such an array back, where the two would behave differently."""
        if self.is_list(node) or isinstance(self.scope.value_of(node), list):
            return expression("list(values)", values=self.visit(node))
        return self.visit(node)

    def _has_constant_length(self, node: ast.expr) -> bool:
        """Whether it is a comprehension that gives one item for each of a constant sequence."""
        if not isinstance(node, ast.ListComp) or len(node.generators) > 1 or node.generators[0].ifs:
            return False
        values = self.scope.value_of(node.generators[0].iter)
        return isinstance(values, tuple | list | range) and len(values) > 0

    def _as_tuples(self, node: ast.expr) -> ast.expr:
        """A tuple needs no memory, and may hold arrays of several types."""
        if not isinstance(node, ast.List | ast.Tuple):
            return node
        return ast.copy_location(ast.Tuple([self._as_tuples(each) for each in node.elts], ast.Load()), node)

    def _call_method(self, node: Any) -> Any:
        owner, name = node.func.value, node.func.attr
        if name in _RESIZING and (self.is_list(owner) or isinstance(self.scope.value_of(owner), list)):
            return self.refuse(owner, GROWS)
        if name == "tolist":
            return self.visit(owner)
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if name in ("count", "index", "copy"):
            node.func.value = self._visit_as_list(owner)
        else:
            node.func = self.visit(node.func)
        return node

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

    def _as_function(self, node: Any, reduction: Any) -> ast.expr:
        """Numba has no generator expressions, so a comprehension becomes a function with loops."""
        if not isinstance(node, ast.ListComp | ast.GeneratorExp):
            values, node = node, expression("(_item for _item in values)", values=node)
            ast.fix_missing_locations(ast.copy_location(node, values))
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        parameters = ", ".join(sorted(used & self.scope.variables - assigned_names(node)))
        first, each_item, last = _REDUCTIONS[reduction]
        helpers = {"room": runtime.room_for, "put": runtime.put_row} if reduction is np.array else {}
        names = {name: self.translation.refer_to(helper) for name, helper in helpers.items()}
        body = statements(each_item, item=node.elt, values=copy.deepcopy(node.generators[0].iter), **names)
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                body = [ast.If(condition, body, [])]
            body = [ast.For(loop.target, loop.iter, body, [])]
        [definition] = statements(f"def {self.translation.new_name('comprehension')}({parameters}): pass")
        definition.body = statements(first) + body + statements(last)
        self.add_function(ast.fix_missing_locations(ast.copy_location(definition, node)))
        return expression(f"{definition.name}(_call, _state, {parameters})")
