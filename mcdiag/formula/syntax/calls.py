"""Rewriting an expression's operators as calls of the functions that give them their meaning on columns."""

import ast
import functools
from typing import Any

from mcdiag.formula.evaluate import operators
from mcdiag.formula.syntax.tree import call_of, uses_columns

OPERATORS = {
    f"_{function.__name__}": function
    for function in (
        operators.arithmetic,
        operators.signed,
        operators.power,
        operators.compare,
        operators.among,
        operators.both,
        operators.either,
        operators.negation,
    )
}
_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
}
_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
OWN_SCOPE = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MOST_JOINED = 100


class OperatorsAsCalls(ast.NodeTransformer):
    """After this every operation is a call, an attribute or a subscript."""

    def visit(self, node: ast.AST) -> Any:
        """A lambda or a comprehension works on single values, and stays plain Python."""
        return node if isinstance(node, OWN_SCOPE) else super().visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            return call_of("_power", node.left, node.right)
        if type(node.op) in _ARITHMETIC and uses_columns(node):
            return call_of("_arithmetic", ast.Constant(_ARITHMETIC[type(node.op)]), node.left, node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not | ast.Invert):
            return call_of("_negation", node.operand)
        if uses_columns(node):
            return call_of("_signed", ast.Constant("neg" if isinstance(node.op, ast.USub) else "pos"), node.operand)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if len(node.values) > _MOST_JOINED:
            raise SyntaxError(f"it joins more than {_MOST_JOINED} conditions")
        name = "_both" if isinstance(node.op, ast.And) else "_either"
        joined: ast.expr = functools.reduce(functools.partial(call_of, name), map(self.visit, node.values))
        return joined

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if not uses_columns(node):
            return node
        if len(node.ops) > 1:
            raise SyntaxError("it chains comparisons; join them with &, as in 0 < x & x < 5")
        operator, sides = type(node.ops[0]), (node.left, node.comparators[0])
        if operator in _COMPARISONS:
            return call_of("_compare", ast.Constant(_COMPARISONS[operator]), *sides)
        if operator in (ast.In, ast.NotIn):
            return call_of("_among", *sides) if operator is ast.In else call_of("_negation", call_of("_among", *sides))
        raise SyntaxError("'is' does not compare values; write == or, for a missing value, is.na()")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        """pandas' methods for comparing are held to the same rules as the operators."""
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and len(node.args) == 1 and not node.keywords:
            if node.func.attr in _COMPARISONS.values():
                return call_of("_compare", ast.Constant(node.func.attr), node.func.value, node.args[0])
            if node.func.attr == "isin":
                return call_of("_among", node.func.value, node.args[0])
        return node
