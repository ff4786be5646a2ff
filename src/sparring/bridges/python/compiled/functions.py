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
from sparring.bridges.python.compiled.assignments import AssignmentTranslator
from sparring.bridges.python.compiled.constants import NotConstantError, as_constant
from sparring.bridges.python.compiled.scope import Scope
from sparring.bridges.python.compiled.translation import Translation, statements

MAX_DEPTH = 1000
ITERATIONS_BETWEEN_CHECKS = 2**16
_CAN_RAISE = ast.Subscript, ast.Call, ast.BinOp, ast.Attribute, ast.Raise, ast.Assert, ast.AugAssign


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


class FunctionTranslator(AssignmentTranslator):
    finish: str | None = None
    _nesting = 0
    """How many definitions lie around the code being visited, within the function."""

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
        inner._nesting = 0
        inner.note_assignments(definition)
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
