"""The syntax tree of an expression, in which placeholders stand for the columns and the caller's objects.

No name from a table is ever run as code. ``_c0``, ``_c1``, ... are an expression's columns, and
``_v`` with a name in hexadecimal is a function or a constant.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mcdiag.formula.syntax.tokens import quote

# Python has no operator that binds as these do, so each is first read as a chain of two ``@``.
PERCENT_OPERATORS = {"%%": "@_mod@", "%/%": "@_div@", "%in%": "@_among@"}


def column_slot(node: ast.AST) -> int | None:
    """Which of an expression's columns a node names, if any."""
    return int(node.id[2:]) if isinstance(node, ast.Name) and re.fullmatch(r"_c\d+", node.id) else None


def uses_columns(node: ast.AST) -> bool:
    return any(column_slot(inner) is not None for inner in ast.walk(node))


def function_called(node: ast.AST, scope: Mapping[str, Any]) -> Any:
    """The function that a node calls by its placeholder; None if it does something else."""
    return scope.get(node.func.id) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def slot_for(name: str) -> str:
    """The placeholder for a function or constant: a Python name, whatever it is called."""
    return "_v" + name.encode(errors="surrogatepass").hex()


def name_in(slot: str) -> str:
    """The name that a placeholder stands for. A suffix from ``_`` on tells apart two objects of one name."""
    match = re.fullmatch(r"_v((?:[0-9a-f]{2})+)(_\w*)?", slot)
    return bytes.fromhex(match[1]).decode(errors="replace") if match else slot


def readable(node: ast.expr, columns: Sequence[str]) -> str:
    """A tree as a user would type it in a formula."""
    python = ast.unparse(node).replace(" ** ", "^").replace("raw=True", "raw=TRUE")
    return re.sub(r"\b_c(\d+)\b|\b_v\w+", lambda m: quote(columns[int(m[1])]) if m[1] else name_in(m[0]), python)


def call_of(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def depth(tree: ast.AST) -> int:
    level, count = [tree], 0
    while level:
        level, count = [child for node in level for child in ast.iter_child_nodes(node)], count + 1
    return count


class PercentOperators(ast.NodeTransformer):
    """Turns R's ``%%``, ``%/%`` and ``%in%`` into Python's operators, grouped as R groups them."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        marker = _marker(node)
        if marker is None:
            return self.generic_visit(node)
        assert isinstance(node.left, ast.BinOp)
        in_brackets = node.left.left.col_offset != node.col_offset
        left, right = self.visit(node.left.left), self.visit(node.right)
        if isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mult | ast.Div) and not in_brackets:
            return ast.BinOp(left.left, left.op, _percent(marker, left.right, right))  # tighter than a product
        return _percent(marker, left, right)


def _marker(node: ast.BinOp) -> str | None:
    if isinstance(node.op, ast.MatMult) and isinstance(node.left, ast.BinOp):
        name = getattr(node.left.right, "id", "")
        if f"@{name}@" in PERCENT_OPERATORS.values():
            return name
    return None


def _percent(marker: str, left: ast.expr, right: ast.expr) -> ast.expr:
    if marker == "_among":
        return ast.Compare(left, [ast.In()], [right])
    return ast.BinOp(left, ast.Mod() if marker == "_mod" else ast.FloorDiv(), right)
