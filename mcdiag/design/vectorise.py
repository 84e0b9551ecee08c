"""Rewriting an expression's syntax tree so that it means on columns what it means in R."""

import ast
import functools
import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mcdiag.design import functions
from mcdiag.design.transforms import stateful

HELPERS = {
    "_number": functions.number,
    "_power": functions.power,
    "_both": functions.both,
    "_either": functions.either,
    "_negation": functions.negation,
    "_among": functions.among,
    "_mod": operator.mod,
    "_div": operator.floordiv,
}
_REDUCING = (np.mean, np.median, np.min, np.max, functions.deviation)
_OURS = (*functions.PATSY_FUNCTIONS.values(), *functions.R_FUNCTIONS.values(), np.where, np.clip)


def column_slot(node: ast.AST) -> int | None:
    """Which of an expression's columns a node names, if any."""
    return int(node.id[2:]) if isinstance(node, ast.Name) and re.fullmatch(r"_c\d+", node.id) else None


def uses_columns(node: ast.AST) -> bool:
    return any(column_slot(inner) is not None for inner in ast.walk(node))


def depth(tree: ast.AST) -> int:
    level, count = [tree], 0
    while level:
        level, count = [child for node in level for child in ast.iter_child_nodes(node)], count + 1
    return count


def _helper(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def _is_one_of(function: Any, known: tuple[Any, ...]) -> bool:
    return any(function is other for other in known)


class Vectoriser(ast.NodeTransformer):
    """Also notes how each column is used: as a number, compared with text, or as text on purpose."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self.scope = scope
        self.as_numbers: set[int] = set()
        self.compared: set[int] = set()
        self.texts: set[str] = set()
        self.by_row = True
        self._use: set[int] | None = self.as_numbers
        self._categorical = False
        self._calls = 0

    def visit_Name(self, node: ast.Name) -> ast.expr:
        slot = column_slot(node)
        if slot is None:
            return node
        if self._use is not None:
            self._use.add(slot)
        return ast.Name(f"_i{slot}", node.ctx) if self._categorical else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.by_row &= not uses_columns(node)
        with self._using(None):
            return ast.Attribute(self.visit(node.value), node.attr, node.ctx)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.by_row &= not uses_columns(node)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not uses_columns(node):
            return self.generic_visit(node)
        function = self.scope.get(node.func.id) if isinstance(node.func, ast.Name) else None
        numeric = (isinstance(function, np.ufunc) and not function.signature) or stateful(function)
        known = numeric or _is_one_of(function, _OURS)
        self.by_row &= known and not _is_one_of(function, _REDUCING)
        categorical = _is_one_of(function, functions.CATEGORICAL)
        any_values = (
            categorical or not known or _is_one_of(function, (functions.as_numeric, functions.R_FUNCTIONS["is.na"]))
        )
        with self._using(None if any_values else self._use, categorical):
            self.generic_visit(node)
        args = [_helper("_number", arg) if numeric and not isinstance(arg, ast.Starred) else arg for arg in node.args]
        self._calls += 1
        return ast.Call(ast.Name("_call", ast.Load()), [ast.Constant(self._calls), node.func, *args], node.keywords)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        special = node.left
        if isinstance(node.op, ast.MatMult) and isinstance(special, ast.BinOp):
            name = getattr(special.right, "id", "")
            if name in HELPERS:
                return self._special(name, special.left, node.right, node.col_offset)
        self.by_row &= not isinstance(node.op, ast.MatMult)
        left, right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.op, ast.Pow):
            return _helper("_power", left, right)
        return ast.BinOp(_helper("_number", left), node.op, _helper("_number", right))

    def _special(self, name: str, left: ast.expr, right: ast.expr, start: int) -> ast.expr:
        """R's ``%%``, ``%/%`` and ``%in%`` bind tighter than a product that is not in brackets."""
        if isinstance(left, ast.BinOp) and left.col_offset == start and not isinstance(left.op, ast.Pow):
            inner = self._regrouped(name, left, right)
            if inner is not None:
                return inner
        self.by_row &= name != "_among" or not uses_columns(right)
        with self._using(self._compared_with([right]) if name == "_among" else self._use):
            return _helper(name, self.visit(left), self.visit(right))

    def _regrouped(self, name: str, left: ast.BinOp, right: ast.expr) -> ast.expr | None:
        if isinstance(left.op, ast.Mult | ast.Div):
            operand = _helper("_number", self._special(name, left.right, right, -1))
            return ast.BinOp(_helper("_number", self.visit(left.left)), left.op, operand)
        if isinstance(left.op, ast.MatMult):
            raise SyntaxError("put brackets around one of the % operators")
        return None

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operand = self.visit(node.operand)
        if isinstance(node.op, ast.Not | ast.Invert):
            return _helper("_negation", operand)
        return ast.UnaryOp(node.op, _helper("_number", operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        name = "_both" if isinstance(node.op, ast.And) else "_either"
        if len(node.values) > 100:
            raise SyntaxError("it joins more than 100 conditions")
        joined: ast.expr = functools.reduce(
            lambda left, right: _helper(name, left, right), map(self.visit, node.values)
        )
        return joined

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        with self._using(self._compared_with([node.left, *node.comparators])):
            return self.generic_visit(node)

    def visit(self, node: ast.AST) -> Any:
        """A lambda or a comprehension works on single values, and stays plain Python."""
        if isinstance(node, ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            self.by_row = False
            return node
        return super().visit(node)

    def _compared_with(self, others: list[ast.expr]) -> set[int] | None:
        """Columns compared with text may hold any text."""
        values = [getattr(n, "value", self.scope.get(getattr(n, "id", ""))) for o in others for n in ast.walk(o)]
        items = (item for value in values for item in (value if isinstance(value, list | tuple | set) else [value]))
        texts = {item for item in items if isinstance(item, str)}
        self.texts |= texts
        return self.compared if texts and self._use is not None else self._use

    @contextmanager
    def _using(self, use: set[int] | None, categorical: bool = False) -> Iterator[None]:
        before = self._use, self._categorical
        self._use, self._categorical = use, self._categorical or categorical
        yield
        self._use, self._categorical = before
