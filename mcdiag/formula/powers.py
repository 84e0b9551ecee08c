"""Terms as products of powers: what is multiplied in each, and centring those variables."""

import ast
import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.library import functions
from mcdiag.formula.library.transforms import Center, Poly
from mcdiag.formula.syntax.translate import as_expression
from mcdiag.formula.syntax.tree import call_of, function_called, readable, slot_for, uses_columns
from mcdiag.formula.terms import Formula, Term, typed

Monomial = Counter[str]
"""The power of each atom. An atom is a column or any other expression, as it would be typed."""

Visit = Callable[[ast.expr, str, int], ast.expr]

_ARITHMETIC = {ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: operator.pow}


def monomial(term: Term) -> Monomial:
    """``I(a^2):log(b)`` is a twice and log(b) once. A raw polynomial counts as its highest power."""
    powers: Monomial = Counter()

    def count(node: ast.expr, atom: str, power: int) -> ast.expr:
        powers[atom] += power
        return node

    for variable in term:
        if isinstance(variable, str) or variable.names:
            powers[typed(variable)] += 1
        else:
            _atoms(variable, variable.tree, 1, count)
    return powers


def multiples(variable: Variable, is_block: bool) -> list[tuple[float, Monomial]]:
    """Each column of a numeric variable as a number times a monomial; nothing if it is not known to be one."""
    if isinstance(variable, str) or variable.names:
        return [] if is_block else [(1.0, monomial((variable,)))]
    if is_block and not _raw_degree(variable):
        return []
    tree = variable.tree.args[0] if isinstance(variable.tree, ast.Call) and _raw_degree(variable) else variable.tree
    multiple = _number(variable, _atoms(variable, tree, 1, lambda *_: ast.Constant(1)))
    if not multiple or not math.isfinite(multiple):
        return []
    return [(multiple**degree, powers) for degree, powers in enumerate(_with_lower_powers((variable,)), 1)]


def products_of_polynomials(terms: tuple[Term, ...]) -> Iterator[tuple[int, int]]:
    """Pairs of a product and a raw polynomial whose first column is a part of it, as in x:z and poly(x, 2, raw)."""
    for polynomial, term in enumerate(terms):
        if len(term) == 1 and _raw_degree(term[0]):
            first = _with_lower_powers(term)[0]
            for product, powers in enumerate(map(monomial, terms)):
                if first < powers and first.keys() < powers.keys():
                    yield product, polynomial


def uncentred_atoms(formula: Formula, blocks: Collection[Variable], has_constant: bool) -> dict[str, str | None]:
    """The numeric atoms inside powers and products, each with a missing lower term that bars centring it.

    ``blocks`` are the variables that are not one column of numbers.
    """
    if formula.is_plain:
        return {}
    monomials = [powers for term in formula.terms for powers in _with_lower_powers(term)]
    present = {frozenset(powers.items()) for powers in monomials}
    if has_constant:
        present.add(frozenset())
    fixed = {atom for variable in blocks if not _raw_degree(variable) for atom in monomial((variable,))}
    inside = (atom for powers in monomials if powers.total() > 1 for atom in powers)
    atoms: dict[str, str | None] = {atom: None for atom in inside if atom not in fixed and not is_centred(atom)}
    for powers in monomials:
        for atom in powers.keys() & atoms.keys():
            lower = powers - Counter([atom])
            if frozenset(lower.items()) not in present:
                atoms[atom] = ":".join(a if k == 1 else f"I({a}^{k})" for a, k in lower.items()) or "1"
    return atoms


def centred_formula(formula: Formula, atoms: set[str]) -> Formula:
    """The formula with ``center()`` around each of ``atoms``."""
    slot = slot_for("center")

    def wrap(node: ast.expr, atom: str, power: int) -> ast.expr:
        return call_of(slot, node) if atom in atoms else node

    def centred(variable: Variable) -> Variable:
        if not monomial((variable,)).keys() & atoms:
            return variable
        old = as_expression(variable)
        tree = _atoms(old, old.tree, 1, wrap)
        text = readable(tree, old.columns)
        return Expression.of(tree, text.replace("`", ""), text, old.columns, {**old.scope, slot: Center})

    return replace(formula, terms=tuple(tuple(map(centred, term)) for term in formula.terms))


def _atoms(expression: Expression, node: ast.expr, power: int, visit: Visit) -> ast.expr:
    """The tree with ``visit`` applied to each atom."""
    if not uses_columns(node):
        return node
    if isinstance(node, ast.BinOp):
        exponent = _whole(expression, node.right)
        if isinstance(node.op, ast.Pow) and exponent:
            return ast.BinOp(_atoms(expression, node.left, power * exponent, visit), node.op, node.right)
        if isinstance(node.op, ast.Mult) or (isinstance(node.op, ast.Div) and not uses_columns(node.right)):
            left, right = (_atoms(expression, side, power, visit) for side in (node.left, node.right))
            return ast.BinOp(left, node.op, right)
    if isinstance(node, ast.Call) and node.args and (exponent := _call_power(expression, node)):
        return ast.Call(
            node.func, [_atoms(expression, node.args[0], power * exponent, visit), *node.args[1:]], node.keywords
        )
    return visit(node, readable(node, expression.columns), power)


def _call_power(expression: Expression, call: ast.Call) -> int:
    """The power that a call raises its first argument to; 0 if it does something else."""
    function = function_called(call, expression.scope)
    if function is np.power and len(call.args) == 2:
        return _whole(expression, call.args[1])
    if function is Poly:
        options = dict(zip(("degree",), call.args[1:], strict=False)) | {k.arg: k.value for k in call.keywords}
        return _whole(expression, options.get("degree")) if _whole(expression, options.get("raw")) else 0
    if function is np.square:
        return 2
    return 1 if function is functions.identity else 0


def _constant(expression: Expression, node: ast.expr | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else expression.scope.get(getattr(node, "id", ""))


def _whole(expression: Expression, node: ast.expr | None) -> int:
    value = _constant(expression, node)
    return int(value) if isinstance(value, int | float) and 1 <= value <= 100 and value % 1 == 0 else 0


def _number(expression: Expression, node: ast.expr) -> float:
    """The value of a product of powers of numbers; NaN for anything else."""
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        left, right = (np.float64(_number(expression, side)) for side in (node.left, node.right))
        with np.errstate(all="ignore"):
            return float(_ARITHMETIC[type(node.op)](left, right))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_number(expression, node.operand)
    if isinstance(node, ast.Call) and node.args and (exponent := _call_power(expression, node)):
        return _number(expression, ast.BinOp(node.args[0], ast.Pow(), ast.Constant(exponent)))
    value = _constant(expression, node)
    return float(value) if isinstance(value, int | float | np.number) else math.nan


def _raw_degree(variable: Variable) -> int:
    if isinstance(variable, str) or not isinstance(variable.tree, ast.Call):
        return 0
    return _call_power(variable, variable.tree) if function_called(variable.tree, variable.scope) is Poly else 0


def _with_lower_powers(term: Term) -> list[Monomial]:
    """A term's monomials: one, or one for each column of a raw polynomial."""
    choices = []
    for variable in term:
        powers = monomial((variable,))
        degree = _raw_degree(variable) or 1
        choices.append([Counter({atom: k // degree * d for atom, k in powers.items()}) for d in range(1, degree + 1)])
    return [sum(parts, Counter[str]()) for parts in itertools.product(*choices)]


def is_centred(atom: str) -> bool:
    return atom.startswith(("center(", "scale(", "standardize(", "poly("))
