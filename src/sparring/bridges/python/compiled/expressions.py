"""Rewrites a user's names, attributes, operators and indexes as ones that Numba compiles."""

import ast
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.np.unsafe.ndarray import to_fixed_tuple

from sparring.bridges.python.compiled import library
from sparring.bridges.python.compiled.constants import NotConstantError, as_constant
from sparring.bridges.python.compiled.scope import UNKNOWN, Scope
from sparring.bridges.python.compiled.translation import Translation, expression

OWN_FOLDER = str(Path(__file__).parent)
_OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Eq: operator.eq, ast.NotEq: operator.ne},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}


class ExpressionTranslator(ast.NodeTransformer):
    """Attributes become fields of the record, and constants are frozen."""

    def __init__(self, translation: Translation, function: Callable[..., Any], scope: Scope) -> None:
        self.translation, self.file, self.scope = translation, function.__code__.co_filename, scope
        self.is_ours = self.file.startswith(OWN_FOLDER)

    def refuse(self, node: Any, problem: str) -> ast.expr:
        place = self.translation.place(self.file, node.lineno)
        self.translation.problems.append((ast.unparse(node), problem, place))
        return ast.Constant(None)

    def call(self, function: Any, *arguments: Any) -> ast.Call:
        """Returns a call of one of our functions. The arguments are translated already."""
        return ast.Call(self.translation.refer_to(function), list(arguments), [])

    def constant(self, node: ast.AST, value: Any) -> ast.expr:
        try:
            return self.translation.refer_to(as_constant(value))
        except NotConstantError as error:
            return self.refuse(node, str(error))

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr) or isinstance(getattr(node, "ctx", None), ast.Store):
            return super().visit(node)
        value = self.scope.value_of(node)
        if value is self.translation.game:
            return self.refuse(node, "can only be used for its attributes, or be passed to a function")
        if value is not UNKNOWN and not (isinstance(value, range) and isinstance(node, ast.Call)):
            return self.constant(node, value)
        match [] if isinstance(node, ast.Name) else self.scope.stored_levels(node):
            case [(outer, length)] if outer is tuple:
                return self.call(to_fixed_tuple, super().visit(node), ast.Constant(length))
            case [_, (inner, length)] if inner is tuple:
                return self.call(
                    library.rows_as_tuples, super().visit(node), self.constant(node, (0,) * length)
                )
        return super().visit(node)

    def visit_stored(self, node: ast.expr) -> Any:
        """Translates a list attribute or a part of one as the record holds it, so that it can be changed."""
        return ast.NodeTransformer.visit(self, node) if self.scope.stored_levels(node) else self.visit(node)

    def visit_as_list(self, node: ast.expr) -> Any:
        """Translates it as a list, for where an array or a tuple would behave differently."""
        is_list = [kind for kind, _ in self.scope.stored_levels(node)] == [list]
        return (
            self.call(list, self.visit(node))
            if is_list or isinstance(self.scope.value_of(node), list)
            else self.visit(node)
        )

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if isinstance(node.ctx, ast.Store) and not self.is_ours:
            return self.refuse(node, "cannot be changed there. Assign to an attribute of the game itself")
        if name := self.scope.state_name(node):
            kind = self.translation.kinds[name]
            return self.refuse(node, kind.problem) if kind.problem else self.translation.load((name,), kind)
        if self.scope.game_attribute(node) and self.scope.value_of(node) is UNKNOWN:
            return self.refuse(node, "is never set. Set it in __init__ or reset")
        if node.attr == "flat":  # Numba does not check its indexes
            return expression("array.reshape(-1)", array=self.visit(node.value))
        return (
            self.call(library.value_of, self.visit(node.value))
            if node.attr == "value"
            else self.generic_visit(node)
        )

    def visit_Dict(self, node: ast.Dict | ast.DictComp) -> Any:
        """The observation alone may be a dict. It becomes the tuple of its parts."""
        pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
        parts, keys = (
            {key and self.scope.value_of(key): value for key, value in pairs},
            self.translation.dict_keys,
        )
        if not (keys and parts.keys() >= set(keys)):
            return self.refuse(node, "is a dict. Use one variable or attribute for each key, or an array")
        return ast.Tuple([self.visit(parts[key]) for key in keys], ast.Load())

    visit_DictComp = visit_Dict

    def visit_Compare(self, node: ast.Compare) -> Any:
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            if isinstance(options := node.comparators[0], ast.List | ast.Set):
                node.comparators[0] = ast.Tuple(options.elts, ast.Load())
            elif isinstance(table := self.scope.value_of(options), dict):
                return ast.Compare(self.visit(node.left), node.ops, [self.constant(options, tuple(table))])
        elif len(node.ops) == 1 and (
            result := self._with_sequence(node.ops[0], node.left, node.comparators[0])
        ):
            return result
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if isinstance(node.op, ast.Pow) and isinstance(node.right, ast.UnaryOp):  # 2 ** -1 would be 0
            return expression(
                "(1.0 * base) ** power", base=self.visit(node.left), power=self.visit(node.right)
            )
        return self._with_sequence(node.op, node.left, node.right) or self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        is_load = isinstance(node.ctx, ast.Load)
        if is_load and isinstance(table := self.scope.value_of(node.value), dict):
            return self.call(
                library.look_up, *self.keys_and_values(node.value, table), self.visit(node.slice)
            )
        if is_load and self.may_be_mask(node.slice):
            return self.call(library.get_masked, self.visit(node.value), self.visit(node.slice))
        source = self.scope.source_of(node.slice)
        is_made_tuple = isinstance(source, ast.Call) and self.scope.value_of(source.func) is tuple
        owner = (self.visit_as_list if is_load and isinstance(node.slice, ast.Slice) else self.visit_stored)(
            node.value
        )
        index = self.visit(node.slice)
        return ast.Subscript(
            owner, self.call(library.as_index, owner, index) if is_made_tuple else index, node.ctx
        )

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        if isinstance(node.ctx, ast.Store) or not any(isinstance(each, ast.Starred) for each in node.elts):
            return self.generic_visit(node)
        parts = [
            self.visit(each.value)
            if isinstance(each, ast.Starred)
            else ast.Tuple([self.visit(each)], ast.Load())
            for each in node.elts
        ]
        return self.call(library.concatenate, ast.Tuple(parts, ast.Load()))

    visit_Tuple = visit_List

    def may_be_mask(self, index: ast.AST) -> bool:
        match source := self.scope.source_of(index):
            case ast.Compare() | ast.UnaryOp(ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return True
        kind = self.translation.kinds.get(self.scope.state_name(source) or "")
        return kind is not None and kind.dtype == bool and len(kind.shape) > 1

    def keys_and_values(self, node: ast.expr, table: dict[Any, Any]) -> list[ast.expr]:
        return [self.constant(node, tuple(table)), self.constant(node, tuple(table.values()))]

    def _with_sequence(self, operation: ast.AST, left: ast.expr, right: ast.expr) -> ast.expr | None:
        """Translates an operation on a tuple or a list, whose other operand may be an array."""
        if type(operation) not in _OPERATORS or not any(map(self.scope.may_be_sequence, (left, right))):
            return None
        function = self.translation.refer_to(_OPERATORS[type(operation)])
        return self.call(library.operate, function, self.visit_as_list(left), self.visit_as_list(right))
