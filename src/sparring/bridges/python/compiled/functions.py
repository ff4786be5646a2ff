"""Rewrites a user's function as one that Numba compiles, and that is safe to run.

Each statement notes its line, so that an error can name it. Each loop listens for Ctrl-C, and a recursive
function counts its depth.
"""

import ast
import copy
import inspect
from collections.abc import Callable
from typing import Any

from sparring.bridges.python.compiled import runtime
from sparring.bridges.python.compiled.constants import NotConstantError, as_constant
from sparring.bridges.python.compiled.expressions import ExpressionTranslator
from sparring.bridges.python.compiled.scope import UNKNOWN, Scope
from sparring.bridges.python.compiled.translation import Translation, expression, statements

MAX_DEPTH = 1000
ITERATIONS_BETWEEN_CHECKS = 2**16
_CAN_RAISE = (
    ast.Subscript,
    ast.Call,
    ast.Div,
    ast.FloorDiv,
    ast.Mod,
    ast.Pow,
    ast.Attribute,
    ast.Raise,
    ast.Assert,
)


def translate(
    translation: Translation, function: Any, bound: dict[int, Any], finish: Callable[..., Any] | None = None
) -> str:
    """Returns the name of a function's translation, with constants for the parameters numbered in `bound`.

    With `finish`, each `return value` becomes `finish(game, call, value)`, so the values may differ in type.
    """
    key = function, tuple((index, id(value)) for index, value in bound.items()), finish
    if name := translation.function_names.get(key):
        translation.recursive |= {name} & translation.unfinished
        return name
    definition = translation.find_definition(function)
    definition.name = translation.function_names[key] = translation.new_name(function.__name__.strip("<_>"))
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    constants = {name: bound[index] for index, name in enumerate(parameters) if index in bound}
    scope = Scope(translation, function, definition, constants)
    translator = FunctionTranslator(translation, function, scope)
    translator.finish = finish and translate(translation, finish, {0: translation.game})
    translator.set_parameters(
        definition, [each for each in parameters.values() if each.name not in constants]
    )
    translation.unfinished.add(definition.name)
    translator.add_function(definition)
    translation.unfinished.remove(definition.name)
    return definition.name


class FunctionTranslator(ExpressionTranslator):
    finish: str | None = None
    _nesting = 0
    """How many definitions lie around the code being visited, within the function."""
    _replaced: dict[str, int]
    """The last line at which the function assigns to each attribute."""

    def translate_function(self, function: Callable[..., Any], bound: dict[int, Any]) -> str:
        return translate(self.translation, function, bound)

    def set_parameters(self, definition: ast.FunctionDef, parameters: list[inspect.Parameter]) -> None:
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
            self.refuse(
                definition.args.vararg or definition.args.kwarg, "does not compile. Name each parameter"
            )
        definition.args = statements(f"def function({', '.join(each.name for each in parameters)}): pass")[
            0
        ].args
        first = next((index for index, each in enumerate(parameters) if each.default is not each.empty), None)
        for each in parameters[first:] if first is not None else ():
            try:
                default = as_constant(None if each.default is each.empty else each.default)
            except NotConstantError as error:
                default = self.refuse(ast.copy_location(ast.Name(each.name), definition), str(error))
            definition.args.defaults.append(self.translation.refer_to(default))

    def add_function(self, definition: ast.FunctionDef) -> None:
        inner = copy.copy(self)
        inner.finish = self.finish if definition.name in self.translation.unfinished else None
        inner._nesting, inner._replaced = 0, {}
        for node in ast.walk(definition):
            for target in node.targets if isinstance(node, ast.Assign) else ():
                for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                    if name := self.scope.state_name(each):
                        inner._replaced[name] = max(each.lineno, inner._replaced.get(name, 0))
        self.scope.variables |= {"_item", "_items", "_total"}
        ending = statements("raise TypeError('it returned nothing')") if inner.finish else inner._leave(None)
        body = inner._visit_block(definition.body) + ending
        prologue = "_caller, _depth, _iterations = _call.line, _call.depth, 0"
        if definition.name in self.translation.recursive:
            prologue += f"\n_call.depth += 1\nif _depth > {MAX_DEPTH}: raise RecursionError('too deep')"
        definition.body = statements(prologue) + body
        definition.args.args[:0] = ast.arg("_call"), ast.arg("_state")
        self.translation.functions.append((ast.fix_missing_locations(definition), self.file))

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        head = [getattr(node, "test", None) or node.iter] if isinstance(node, ast.If | ast.For) else [node]  # type: ignore[union-attr]
        can_raise = any(isinstance(each, _CAN_RAISE) for part in head for each in ast.walk(part))
        mark = self._mark(node) if can_raise or isinstance(node, ast.Return) else []
        result = super().visit(node)
        block = mark + (result if isinstance(result, list) else [result])
        return [
            ast.fix_missing_locations(each if hasattr(each, "lineno") else ast.copy_location(each, node))
            for each in block
        ]

    def visit_Return(self, node: ast.Return) -> Any:
        return (
            self.generic_visit(node) if self._nesting else self._leave(node.value and self.visit(node.value))
        )

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        self._nesting += 1
        node.body, node.returns = self._visit_block(node.body), None
        self._nesting -= 1
        for parameter in node.args.args:
            parameter.annotation = None
        return node

    def visit_If(self, node: ast.If) -> Any:
        if not isinstance(known := self.scope.value_of(node.test), int | float | str | None):
            return self.generic_visit(node)
        return self._visit_block(node.body if known else node.orelse) or ast.Pass()

    def visit_While(self, node: ast.While | ast.For) -> Any:
        self.generic_visit(node)
        if not self._nesting:
            check = f"_iterations += 1\nif _iterations & {ITERATIONS_BETWEEN_CHECKS - 1} == 0: stop(_call)"
            node.body[:0] = statements(check, stop=self.translation.refer_to(runtime.stop_if_interrupted))
        node.body += self._mark(node) if isinstance(node, ast.While) else []
        return node

    visit_For = visit_While

    def visit_Assert(self, node: ast.Assert) -> Any:
        return statements(
            "if not test: raise AssertionError('an assertion failed')", test=self.visit(node.test)
        )

    def visit_Raise(self, node: ast.Raise) -> Any:
        """A message that is made in play is left out, since text is slow to compile."""
        call = (
            node.exc if isinstance(node.exc, ast.Call) else ast.Call(node.exc or ast.Constant(None), [], [])
        )
        kind, message = self.scope.value_of(call.func), call.args and self.scope.value_of(call.args[0])
        known = next(
            (each for each in getattr(kind, "__mro__", ()) if each.__module__ == "builtins"), RuntimeError
        )
        return statements(
            f"raise kind({message if isinstance(message, str) else ''!r})",
            kind=self.translation.refer_to(known),
        )

    def visit_Global(self, node: ast.Global) -> Any:
        return ast.Expr(self.refuse(node, "does not compile. Keep what changes in an attribute of the game"))

    def visit_Expr(self, node: ast.Expr) -> Any:
        return ast.Pass() if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else ast.Pass()

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        name, root = self.scope.game_attribute(node.target), _indexed(node.target)
        kind = self.translation.kinds.get(name or "")
        if kind and kind.form == "array":  # it changes in place
            view = ast.Name(self.translation.new_name(), ast.Store())
            load = self.translation.load((name,), kind)
            return [ast.Assign([view], load), ast.AugAssign(view, node.op, self.visit(node.value))]
        if name:
            current = copy.deepcopy(node.target)
            current.ctx = ast.Load()
            return self.visit_Assign(ast.Assign([node.target], ast.BinOp(current, node.op, node.value)))
        value = self.translation.new_name()
        notes = self._note_item(root, f"({value}, 0.0)" if isinstance(node.op, ast.Div) else value)
        first = statements(f"{value} = result", result=self.visit(node.value))
        return [*first, *notes, ast.AugAssign(self.visit(node.target), node.op, expression(value))]

    def visit_Assign(self, node: ast.Assign) -> Any:
        [target, *others] = node.targets
        if not others and _have_equal_lengths(target, node.value):
            pairs = list(zip(target.elts, node.value.elts, strict=True))  # type: ignore[attr-defined]
        else:
            pairs = [(target, node.value)]
        names = [self.translation.new_name() for _ in pairs]
        block, aliases = [], [each for each in node.targets if isinstance(each, ast.Name)]
        for name, (_, value) in zip(names, pairs, strict=True):
            is_kept = len(pairs) > 1 or bool(aliases)
            source = (
                f"{name} = value.copy()" if is_kept and self._is_replaced_later(value) else f"{name} = value"
            )
            block += statements(source, value=self.visit(copy.deepcopy(value)))
        assignments = [(each, name, value) for name, (each, value) in zip(names, pairs, strict=True)]
        assignments += [(each, names[0], node.value) for each in others]
        for each, name, _ in assignments:
            block += self._assign(each, name)
        for each, _, value in assignments:  # other names for the same array or generator go on sharing it
            attribute = self.scope.state_name(each)
            if attribute and (kind := self.translation.kinds[attribute]).form in ("array", "random"):
                for alias in [*aliases, value]:
                    if isinstance(alias, ast.Name) and alias.id in self.scope.variables:
                        block += statements(
                            f"{alias.id} = view", view=self.translation.load((attribute,), kind)
                        )
        return block

    def _assign(self, target: ast.expr, value: str) -> list[ast.stmt]:
        """Returns the statements that assign a variable to any target."""
        if isinstance(target, ast.Tuple | ast.List):
            names = [self.translation.new_name() for _ in target.elts]
            block = statements(f"{', '.join(names)}, = {value}")
            return block + [
                each
                for item, name in zip(target.elts, names, strict=True)
                for each in self._assign(item, name)
            ]
        if (found := self.scope.property_of(target)) and found.fset:
            return statements(
                f"{self.translate_function(found.fset, {0: self.translation.game})}(_call, _state, {value})"
            )
        if name := self.scope.game_attribute(target):
            self.translation.assigned.add(name)
            kind = self.translation.kinds.get(name)
            if kind and kind.problem:
                self.refuse(target, kind.problem)
            return self.translation.store((name,), kind, value) if kind and not kind.problem else []
        return [
            *self._note_item(_indexed(target), value),
            ast.Assign([self.visit(target)], expression(value)),
        ]

    def _note_item(self, owner: ast.expr | None, value: str) -> list[ast.stmt]:
        """Notes that an item of `owner` is assigned. In a list, unlike an array, it may change its type."""
        if owner is None:
            return []
        if name := self.scope.game_attribute(owner):
            self.translation.assigned.add(name)
        elif self.scope.value_of(owner) is not UNKNOWN:
            self.refuse(
                owner, "is shared by all copies, so it cannot change. Copy it to an attribute in reset"
            )
        return (
            self.translation.note_type((name,), self.translation.kinds[name], value)
            if name and self.is_list(owner)
            else []
        )

    def _is_replaced_later(self, node: ast.expr) -> bool:
        """Whether it is an array attribute that this function replaces. Python would keep the old array."""
        name = self.scope.state_name(node)
        if (
            name is None
            or not self.translation.kinds[name].shape
            or self.translation.kinds[name].form == "random"
        ):
            return False
        return self._replaced.get(name, 0) >= node.lineno

    def _visit_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        return [each for statement in block for each in self.visit(statement)]

    def _leave(self, value: ast.expr | None) -> list[ast.stmt]:
        name = self.translation.new_name()
        result = f"{self.finish}(_call, _state, _call, {name})" if self.finish else name
        source = (
            f"{name} = value; {name} = {result}; _call.line, _call.depth = _caller, _depth; return {name}"
        )
        return statements(source, value=value or ast.Constant(None))

    def _mark(self, node: ast.stmt) -> list[ast.stmt]:
        if self.is_ours:
            return []
        self.translation.places.append(self.translation.place(self.file, node.lineno))
        return statements(f"_call.line = {len(self.translation.places) - 1}")


def _indexed(target: ast.expr) -> ast.expr | None:
    """Returns the `a` of `a[i][j]`."""
    if not isinstance(target, ast.Subscript):
        return None
    return _indexed(target.value) or target.value


def _have_equal_lengths(target: ast.expr, value: ast.expr) -> bool:
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
        return False
    return len(target.elts) == len(value.elts) and not any(
        isinstance(each, ast.Starred) for each in target.elts + value.elts
    )
