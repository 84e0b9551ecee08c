"""Turning one expression, in R's spelling or Python's, into an Expression.

For ``I(Air.Flow^2 > 3 & ok)`` the tokens first become Python, with placeholders for the
columns so that no name is ever run as code::

    _f0(_c0 ** 2 > 3 and _c1)

``and`` has the precedence of R's ``&``. The syntax tree is then broken into ``steps``.
"""

import ast
import copy
import keyword
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcdiag import limits
from mcdiag.arguments import nearest
from mcdiag.errors import FormulaError
from mcdiag.formula.expression import Expression, Variable
from mcdiag.formula.library import functions
from mcdiag.formula.library.lags import is_lag
from mcdiag.formula.names import ABSENT, Names
from mcdiag.formula.portable import captured
from mcdiag.formula.syntax.tokens import Token, patsy_label, pointing, quote, typed_label
from mcdiag.formula.syntax.tree import (
    PERCENT_OPERATORS,
    PercentOperators,
    column_slot,
    depth,
    function_called,
    slot_for,
)

_R_OPERATORS = {"^": "**", "&&": "and", "||": "or", "!": "not", **PERCENT_OPERATORS}
_RESERVED_IN_R = ("TRUE", "FALSE", "NA", "Inf")
_OPERATORS = {"&": "and", "|": "or", **_R_OPERATORS}


def translate(tokens: Sequence[Token], formula: str, names: Names) -> Variable:
    """The variable that some of a formula's tokens spell."""
    first = tokens[0]
    if len(tokens) == 1 and first.kind in ("name", "quoted"):
        if first.name not in names.derived and (column := names.column(first.name)) is not None:
            return column
        owner, _, attribute = first.name.partition(".")
        accessor = first.kind == "name" and names.is_column(owner) and attribute.startswith(("dt.", "cat.", "values"))
        if first.name not in names.derived and not accessor:
            raise _unknown(first, first.name, formula, names)
    return _Translator(tokens, formula, names).expression()


def as_expression(variable: Variable) -> Expression:
    if isinstance(variable, Expression):
        return variable
    return Expression.of(ast.Name("_c0", ast.Load()), variable, quote(variable), [variable], {})


def embedded(expression: Expression, columns: list[str], scope: dict[str, Any]) -> ast.expr:
    """An expression's tree as part of another, whose ``columns`` and ``scope`` gain what it captured."""
    tree = copy.deepcopy(expression.tree)
    suffix = f"_{len(scope)}"
    columns += [name for name in expression.columns if name not in columns]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and (slot := column_slot(node)) is not None:
            node.id = f"_c{columns.index(expression.columns[slot])}"
        elif isinstance(node, ast.Name) and node.id in expression.scope:
            value = expression.scope[node.id]
            node.id += "" if scope.get(node.id, value) is value else suffix
            scope[node.id] = value
    return tree


def _unknown(token: Token, name: str, formula: str, names: Names) -> FormulaError:
    cause = names.header.why_absent(name)
    if names.partial:
        cause = f"{nearest(name, names.header.names)} A fit keeps only the columns that it uses; to add one, pass data."
    if names.is_per_row(names.scope.get(name.partition(".")[0])):
        cause = "A variable of yours cannot stand in for one. Add it to the table, and use the column's name alone."
    return pointing(f"{name!r} is not a column. {cause}", formula, token.start, token.stop)


class _Translator:
    def __init__(self, tokens: Sequence[Token], formula: str, names: Names) -> None:
        self.tokens, self.formula, self.names = tokens, formula, names
        self.columns: list[str] = []
        self.scope: dict[str, Any] = {}
        self.captured: dict[str, tuple[str, bool]] = {}  # a function and a constant may share a name
        self.unresolved: dict[str, Token] = {}
        self.r_spelling = False

    def expression(self) -> Expression:
        python = self._python(self.tokens)
        tree = self._parse(python)
        bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        bound |= {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        for name, token in self.unresolved.items():
            if name not in bound:
                raise _unknown(token, token.name, self.formula, self.names)
        if not self.columns:
            raise self._error("This uses no column of the table. Each variable must be computed from its columns.")
        self._hand_timeline_to_lags(tree)
        label = typed_label(self.tokens) if self.r_spelling else patsy_label(self.tokens)
        try:
            tree = PercentOperators().visit(tree)
            return Expression.of(tree, label, typed_label(self.tokens, backticks=True), self.columns, self.scope)
        except SyntaxError as error:
            raise self._error(f"This expression cannot be used: {error.msg}.") from error

    def _hand_timeline_to_lags(self, tree: ast.expr) -> None:
        timeline = dict(zip(("_time", "_unit"), reversed(self.names.timeline), strict=False))
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and is_lag(function_called(node, self.scope)):
                for word, column in timeline.items():
                    if all(word != given.arg for given in node.keywords):
                        slot = self._column(self.tokens[0], column)
                        node.keywords.append(ast.keyword(word, ast.Name(slot, ast.Load())))

    def _parse(self, python: str) -> ast.expr:
        try:
            tree = ast.parse(python, mode="eval").body
        except (RecursionError, MemoryError):
            tree = None
        except (SyntaxError, ValueError):
            raise self._error(self._why_unreadable()) from None
        if tree is None or depth(tree) > limits.OPERATORS:
            raise self._error(f"This chains more than {limits.OPERATORS} operators. Compute it as a column instead.")
        return tree

    def _why_unreadable(self) -> str:
        typed = typed_label(self.tokens)
        for name in sorted(self.names.header.names, key=len, reverse=True):
            if name and name in typed and not name.isidentifier():
                return f"A name with spaces or symbols goes in backticks: `{name}`."
        return "This expression cannot be read. Is an operator or a comma missing?"

    def _python(self, tokens: Sequence[Token]) -> str:
        texts = ["", *(token.text for token in tokens), "", "", ""]
        pieces, skip = [], 0
        for i, token in enumerate(tokens):
            before, after = texts[i], texts[i + 2]
            is_attribute = token.text.startswith(".") and before.endswith((")", "]", "`"))
            if skip:
                skip -= 1
            elif token.text == "Q" and after == "(" and texts[i + 4] == ")" and tokens[i + 2].kind == "string":
                name = ast.literal_eval(self._parse(texts[i + 3]))
                pieces.append(self._column(tokens[i + 2], name))
                skip = 3
            elif token.kind == "quoted":
                self.r_spelling = True
                pieces.append(self._column(token, token.name))
            elif token.kind == "name" and not is_attribute:
                pieces.append(self._name(token, before, after))
            else:
                self.r_spelling |= token.text in _R_OPERATORS or (token.kind == "number" and token.text[-1] == "L")
                pieces.append(
                    token.text.rstrip("L") if token.kind == "number" else _OPERATORS.get(token.text, token.text)
                )
        return " ".join(pieces)

    def _column(self, token: Token, name: str) -> str:
        if name in self.names.derived:
            self.r_spelling = True
            return f"({ast.unparse(embedded(self.names.derived[name], self.columns, self.scope))})"
        column = self.names.column(name)
        if column is None:
            raise _unknown(token, name, self.formula, self.names)
        if column not in self.columns:
            self.columns.append(column)
        return f"_c{self.columns.index(column)}"

    def _name(self, token: Token, before: str, after: str) -> str:
        text, names = token.text, self.names
        if after == "=":
            self.r_spelling |= "." in text
            return text.replace(".", "_")  # as in na.rm
        if keyword.iskeyword(text) and (after == "(" or not names.is_column(text)):
            return text
        if after == "(" and ("." not in text or text in functions.R_FUNCTIONS):
            return self._function(token)
        if before == "=" and text in ("T", "F") and not names.is_column(text):
            self.r_spelling = True
            return str(text == "T")
        if (column := self._column_at_start(text, is_called=after == "(")) is not None:
            self.r_spelling |= "." in column or keyword.iskeyword(column)
            return self._column(token, column) + text[len(column) :]
        return self._object(token, is_option=before == "=")

    def _column_at_start(self, text: str, is_called: bool) -> str | None:
        """The longest start of a dotted name that is a column: ``Air.Flow`` in ``Air.Flow.mean()``."""
        names, parts = self.names, text.split(".")
        most = len(parts) - 1 if is_called else len(parts)
        starts = [".".join(parts[:count]) for count in range(most, 0, -1)]
        exact = next((start for start in starts if names.is_column(start) or start in names.derived), None)
        if exact is not None or names.constant(parts[0]) is not ABSENT or text in _RESERVED_IN_R:
            return exact
        return next((start for start in starts if names.header.find(start) is not None), None)

    def _object(self, token: Token, is_option: bool) -> str:
        """The caller's object, or a constant. An unknown name may yet be bound by a lambda."""
        parts = token.text.split(".")
        value = self.names.constant(parts[0])
        value = self.names.other(parts[0]) if value is ABSENT else value
        if value is ABSENT:
            self.unresolved.setdefault(parts[0], token)
            return token.text if parts[0].isidentifier() else "_"
        self.r_spelling |= token.text in functions.R_CONSTANTS and token.text not in self.names.scope
        for i, part in enumerate(parts):  # capture what a dotted name leads to, and no more of what holds it
            if i:
                value = getattr(value, part, ABSENT)
            if value is ABSENT or (self.names.is_per_row(value) and not is_option):
                raise _unknown(token, token.text, self.formula, self.names)
        return self._capture(token.text, value)

    def _function(self, token: Token) -> str:
        function, r_only = self.names.function(token.text)
        if function is ABSENT:
            known = [*functions.R_FUNCTIONS, *functions.PATSY_FUNCTIONS]
            hint = functions.FUNCTION_HINTS.get(token.text) or nearest(token.text, known)
            if self.names.is_column(token.text) or any(n.startswith(token.text + "(") for n in self.names.header.names):
                hint = "If this is a column's name, put all of it in backticks."
            raise pointing(f"There is no function {token.text}(). {hint}", self.formula, token.start, token.stop)
        self.r_spelling |= r_only
        return self._capture(token.text, function, copy=function is self.names.scope.get(token.text))

    def _capture(self, name: str, value: Any, copy: bool = True) -> str:
        slot = slot_for(name)
        if copy and not np.isscalar(value) and not isinstance(value, np.ufunc):
            value = captured(value)
        while slot in self.scope and (name, callable(value)) != self.captured.get(slot):
            slot += "_"
        self.captured[slot] = (name, callable(value))
        self.scope[slot] = value
        return slot

    def _error(self, message: str) -> FormulaError:
        return pointing(message, self.formula, self.tokens[0].start, self.tokens[-1].stop)
