"""Rewrites a user's assignments, so that those to the game's attributes go to its record."""

import ast
import copy
from typing import Any

from sparring.bridges.python.compiled import library
from sparring.bridges.python.compiled.calls import CallTranslator
from sparring.bridges.python.compiled.scope import UNKNOWN
from sparring.bridges.python.compiled.translation import expression, statements


class AssignmentTranslator(CallTranslator):
    last_replacement: dict[str, int]
    """The last line at which the function assigns to each attribute."""
    changed_names: set[str]
    """The variables whose items it assigns to."""

    def note_assignments(self, definition: ast.FunctionDef) -> None:
        self.last_replacement, self.changed_names = {}, set()
        for node in ast.walk(definition):
            changed: ast.expr | None = node.target if isinstance(node, ast.AugAssign) else None
            if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                changed = _indexed(node)
            if isinstance(changed, ast.Name):
                self.changed_names.add(changed.id)
            for target in node.targets if isinstance(node, ast.Assign) else ():
                for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                    if name := self.scope.state_name(each):
                        self.last_replacement[name] = max(each.lineno, self.last_replacement.get(name, 0))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else ast.Pass()

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        name, current = self.scope.game_attribute(node.target), copy.deepcopy(node.target)
        current.ctx, kind = ast.Load(), self.translation.kinds.get(name or "")
        is_array, is_masked = (
            kind and kind.form == "array",
            isinstance(current, ast.Subscript) and self.may_be_mask(current.slice),
        )
        if (name and not is_array) or is_masked:
            return self.visit_Assign(ast.Assign([node.target], ast.BinOp(current, node.op, node.value)))
        source = self.scope.source_of(node.target)
        if isinstance(source, ast.List) and isinstance(node.op, ast.Add):  # Numba types an empty list by this
            return statements("values.extend(more)", values=current, more=self.visit(node.value))
        value, target = self.translation.new_name(), node.target
        if self.scope.may_be_sequence(node.value) or is_array:
            result = self.call(library.like, self.visit(copy.deepcopy(current)), self.visit(node.value))
        else:
            result = self.visit(node.value)
        block = statements(f"{value} = result", result=result)
        if name:  # an array, which changes in place
            self.translation.changed_in_place.add(name)
            target = ast.Name(self.translation.new_name(), ast.Store())
            block.append(ast.Assign([target], self.visit(current)))
        block += self._note_item(
            _indexed(target), f"({value}, 0.0)" if isinstance(node.op, ast.Div) else value
        )
        return [*block, ast.AugAssign(self.visit(target), node.op, expression(value))]

    def visit_Assign(self, node: ast.Assign) -> Any:
        pairs, block = _pairs(node), []
        names = [self.translation.new_name() for _ in pairs]
        for name, (targets, value) in zip(names, pairs, strict=True):
            source = (
                f"{name} = value.copy()"
                if self._needs_copy(targets, value, len(pairs) > 1)
                else f"{name} = value"
            )
            block += statements(source, value=self.visit(copy.deepcopy(value)))
        for name, (targets, value) in zip(names, pairs, strict=True):
            for target in targets:
                block += self._assign(target, name, self.scope.may_be_sequence(value))
            block += self._share(targets, value)
        return block

    def _assign(self, target: ast.expr, value: str, may_be_sequence: bool = False) -> list[ast.stmt]:
        """Returns the statements that assign a variable to any target."""
        if isinstance(target, ast.Tuple | ast.List):
            names = [self.translation.new_name() for _ in target.elts]
            items = (self._assign(item, name) for item, name in zip(target.elts, names, strict=True))
            return statements(f"{', '.join(names)}, = {value}") + [each for block in items for each in block]
        if (found := self.scope.property_of(target)) and found.fset:
            setter = self.translate_function(found.fset, {0: self.translation.game})
            return statements(f"{setter}(_call, _state, {value})")
        if name := self.scope.game_attribute(target):
            self.translation.assigned.add(name)
            kind = self.translation.kinds.get(name)
            if kind and kind.problem:
                self.refuse(target, kind.problem)
            return self.translation.store((name,), kind, value) if kind and not kind.problem else []
        notes, stored = self._note_item(_indexed(target), value), expression(value)
        if isinstance(target, ast.Subscript):
            owner = self.visit_stored(copy.deepcopy(target.value)) if may_be_sequence else None
            if owner and not self.scope.stored_levels(target.value):
                stored = self.call(library.array_like, owner, stored)
            if self.may_be_mask(target.slice):
                parts = self.visit(target.value), self.visit(target.slice), stored
                return [*notes, ast.Expr(self.call(library.set_masked, *parts))]
        return [*notes, ast.Assign([self.visit(target)], stored)]

    def _note_item(self, owner: ast.expr | None, value: str) -> list[ast.stmt]:
        """Notes that an item of `owner` is assigned. In a list, unlike an array, it may change its type."""
        if owner is None:
            return []
        source = self.scope.source_of(owner)
        if name := self.scope.game_attribute(_indexed(source) or source):
            self.translation.changed_in_place.add(name)
        elif self.scope.value_of(owner) is not UNKNOWN:
            self.refuse(
                owner, "is shared by all copies, so it cannot change. Copy it to an attribute in reset"
            )
        kind = self.translation.kinds.get(name or "")
        return self.translation.note_type((name,), kind, value) if kind and kind.form == "list" else []

    def _needs_copy(self, targets: list[ast.expr], value: ast.expr, is_one_of_several: bool) -> bool:
        """Replacing an attribute overwrites its field, where Python would keep the old array or row."""
        if isinstance(value, ast.Subscript):
            return is_one_of_several and [kind for kind, _ in self.scope.stored_levels(value)[:1]] == [list]
        name, variables = (
            self.scope.state_name(value),
            [each.id for each in targets if isinstance(each, ast.Name)],
        )
        if name is None or self.translation.kinds[name].form not in ("array", "list"):
            return False
        if self.last_replacement.get(name, 0) >= value.lineno:
            return is_one_of_several or bool(variables)
        return (
            bool(variables)
            and name in self.translation.only_replaced
            and self.changed_names.isdisjoint(variables)
        )

    def _share(self, targets: list[ast.expr], value: ast.expr) -> list[ast.stmt]:
        """Points the variables that named a stored array or generator at its field, to go on sharing it."""
        variables = [
            each.id
            for each in [*targets, value]
            if isinstance(each, ast.Name) and each.id in self.scope.variables
        ]
        for target in targets:
            if (name := self.scope.state_name(target)) and (kind := self.translation.kinds[name]).form in (
                "array",
                "random",
            ):
                return [
                    statements(f"{each} = view", view=self.translation.load((name,), kind))[0]
                    for each in variables
                ]
        return []


def _indexed(target: ast.AST) -> ast.expr | None:
    """Returns the `a` of `a[i][j]`."""
    if not isinstance(target, ast.Subscript):
        return None
    return _indexed(target.value) or target.value


def _pairs(node: ast.Assign) -> list[tuple[list[ast.expr], ast.expr]]:
    """Returns each value with its targets. `a, b = 1, 2` has two values, and `a = b = 1` has one."""
    match node.targets, node.value:
        case [ast.Tuple(targets)], ast.Tuple(values) if len(targets) == len(values):
            if not any(isinstance(each, ast.Starred) for each in targets + values):
                return [([target], value) for target, value in zip(targets, values, strict=True)]
    return [(node.targets, node.value)]
