"""Reading a formula's terms, with the operators of R and patsy.

From loosest to tightest: ``~``, then ``+ -``, ``* /``, ``%in%``, ``:`` and ``^ **``. Whatever
stands between them is an expression, which ``translate`` reads. The left side is one expression,
as in R, so ``1/y ~ x`` is a reciprocal. Fixed effects follow a ``|``.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mcdiag import limits
from mcdiag.errors import FormulaError
from mcdiag.formula.evaluate.steps import read_in_own_row
from mcdiag.formula.expression import Variable, columns_of
from mcdiag.formula.names import Names
from mcdiag.formula.spelling import folded
from mcdiag.formula.syntax.effects import read_effects
from mcdiag.formula.syntax.other_models import refuse_other_models
from mcdiag.formula.syntax.tokens import Token, change_of_depth, in_backticks, pointing, read_tokens, typed_label
from mcdiag.formula.syntax.translate import as_expression, translate
from mcdiag.formula.terms import Formula, Term, typed_term
from mcdiag.slips import ELSEWHERE

_ENDS = {"", "~", "+", "-", "*", "/", ":", "^", "**", "%in%", ")"}
_LOOSE = {"<", ">", "<=", ">=", "==", "!=", "&", "&&", "||"}
NOTHING_TO_SUBTRACT_FROM = (
    "There is nothing to subtract this from. To leave a term out, write . - x. For a negative, write I(-x)."
)


def parse(
    text: str, names: Names, reserved: Iterable[str] = (), old: Formula | None = None, family: str | None = None
) -> Formula:
    """``.`` is every column but the response and ``reserved``; or, given ``old``, that formula's same side."""
    return _Parser(text, names, set(reserved), old, family if old is None else old.family).formula()


def require_text(formula: object) -> None:
    if not isinstance(formula, str):
        raise FormulaError(f"The formula comes first, as text such as 'y ~ x1 + x2', not {type(formula).__name__}.")
    if len(formula) > limits.CHARACTERS:
        raise FormulaError(f"The formula is longer than the limit of {limits.CHARACTERS:,} characters.")


def parse_condition(text: str, names: Names) -> Variable:
    tokens = _unambiguous_tokens(text, names)[:-1]
    if not tokens:
        raise FormulaError("The condition is empty.")
    return translate(tokens, text, names)


def _unambiguous_tokens(text: str, names: Names) -> list[Token]:
    """The tokens, unless several of them together spell a column's name, as ``a-b`` or ``log(x)`` may."""
    tokens = read_tokens(text)
    compound = {folded(name) for name in (*names.header.names, *names.derived) if not name.isidentifier()}
    longest = max(map(len, compound), default=0)
    for first, token in enumerate(tokens):
        for stop in range(first + 2, len(tokens)):
            spelt = text[token.start : tokens[stop - 1].stop]
            if len(spelt) > longest:
                break
            if folded(spelt) in compound and (marked := _with_columns_marked(tokens[first:stop], names)):
                raise pointing(
                    f"{spelt} is the name of a column, but is not read as one without backticks. For that column, "
                    f"write {in_backticks(spelt)}. If you mean its parts, write {marked}.",
                    text,
                    token.start,
                    tokens[stop - 1].stop,
                )
    return tokens


def _with_columns_marked(tokens: list[Token], names: Names) -> str | None:
    """The same text with backticks around its columns; None if it lacks a column or an operator."""
    if all(token.kind != "op" for token in tokens):
        return None
    marked = list(tokens)
    for i, token in enumerate(tokens):
        is_called = i + 1 < len(tokens) and tokens[i + 1].text == "("
        column = token.text.rpartition(".")[0] if is_called else token.text  # as in x.abs()
        if token.kind == "name" and column and names.header.find(column) is not None:
            marked[i] = token._replace(text=in_backticks(column) + token.text[len(column) :])
    return None if marked == tokens else typed_label(marked, backticks=True)


@dataclass
class _Terms:
    """Terms in order, each once however its variables are ordered, and what was said of the intercept."""

    terms: dict[object, Term] = field(default_factory=dict)
    intercept: bool | None = None

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "_Terms":
        found: dict[object, Term] = {}
        for term in terms:
            found.setdefault(term[0] if len(term) == 1 else frozenset(term), term)
        return cls(found)

    def add(self, other: "_Terms") -> "_Terms":
        if not self.terms:
            self.terms = dict(other.terms)
        else:
            for key, term in other.terms.items():
                self.terms.setdefault(key, term)
        return self

    def as_one(self) -> "_Terms":
        return _Terms.of([tuple(dict.fromkeys(v for term in self.terms.values() for v in term))])


class _Parser:
    def __init__(self, text: str, names: Names, reserved: set[str], old: Formula | None, family: str | None) -> None:
        self.text, self.names, self.reserved, self.old = text, names, reserved, old
        self.tokens = _unambiguous_tokens(text, names)
        refuse_other_models(self.tokens, text, names)
        self.at = 0
        self.family = family
        self.offsets = set(() if old is None else old.offsets)
        self.comparisons = 0
        self.work = 0
        self.subtracted: set[object] = set()

    def formula(self) -> Formula:
        response = self._response()
        if response is not None:
            self.reserved.update(columns_of(response))
        start, effects = self.at, self._effects()
        self.reserved.update(name for columns in effects for name in columns)
        right = self._sum()
        if self._next.kind != "end":
            raise self._unexpected()
        terms = tuple(right.terms.values())
        if response is not None:
            own = self._in_own_row(response)
            own = own if len(own) == 1 else set()
            for variable in {v for term in terms for v in term if v.__class__ is not str or v in own}:
                if variable == response or own & self._in_own_row(variable):
                    raise self._error(f"The response {response} is also among the predictors. Remove it there.", start)
        self._check_size(sum(map(_least_width, terms)), start, "columns")
        if any(response in columns for columns in effects):
            raise self._error(f"The response {response} is also a fixed effect. Remove it there.", start)
        has_constant = right.intercept is not False or bool(effects)
        formula = Formula(response, terms, has_constant, self.names.derived, effects=effects)
        if self.family is not None:
            formula = self._for_glm(formula, start)
        ones = [name for name in self.names.ones if name not in self.subtracted and (name,) not in terms]
        if ones and not formula.intercept:  # as in sm.OLS, the table's own column of ones is the intercept
            formula = replace(formula, intercept=True, intercept_name=ones[0])
        return formula if self.old is None else replace(formula, intercept_name=self.old.intercept_name)

    def _in_own_row(self, variable: Variable) -> set[str]:
        return {variable} if isinstance(variable, str) else set(read_in_own_row(variable.root)) - {*self.names.timeline}

    def _for_glm(self, formula: Formula, start: int) -> Formula:
        """With the offsets set apart from the terms."""
        offsets = [term for term in formula.terms if self.offsets.intersection(term)]
        if any(len(term) > 1 for term in offsets):
            raise self._error("An offset cannot be part of an interaction. Add it on its own.", start)
        terms = tuple(term for term in formula.terms if term not in offsets)
        return replace(formula, terms=terms, family=self.family, offsets=tuple(term[0] for term in offsets))

    def _offset(self, tokens: list[Token]) -> Variable:
        """``offset(x)`` has the value of ``I(x)``, but is another variable."""
        value = as_expression(translate([tokens[0]._replace(text="I"), *tokens[1:]], self.text, self.names))
        offset = replace(
            value, label=f"offset{value.label[1:]}", typed=f"offset{value.typed[1:]}", key=f"offset {value.key}"
        )
        self.offsets.add(offset)
        return offset

    def _response(self) -> Variable | None:
        level = 0
        for i, token in enumerate(self.tokens):
            level += change_of_depth(token)
            if token.text == "~" and not level:
                self.at, left = i + 1, self.tokens[:i]
                break
            if token.text == "=" and not level:
                raise pointing("Write '~' between the response and the predictors.", self.text, token.start, token.stop)
        else:
            left = []
        if self.old is not None and self.old.response is not None:
            if [token.text for token in left] in ([], ["."]):
                return self.old.response
            if any(token.text == "." for token in left):
                inner = self.old.text().partition(" ~ ")[0]
                inner = inner if isinstance(self.old.response, str) or inner.endswith(")") else f"({inner})"
                typed = [token._replace(text=inner) if token.text == "." else token for token in left]
                return parse_condition(typed_label(typed, backticks=True), self.names)
        if len(left) == 3 and left[0].text == "(":
            left = left[1:-1]
        return translate(left, self.text, self.names) if left else None

    def _effects(self) -> tuple[tuple[str, ...], ...]:
        """Those after a ``|``, which then ends the terms."""
        outer = self._outer(self.at, len(self.tokens)) if "|" in self.text else ()
        bar = next((token for token in outer if token.text == "|"), None)
        if bar is None:
            return () if self.old is None else self.old.effects
        position = self.tokens.index(bar)
        if self.old is not None:
            raise self._error(
                "update() keeps the fit's rows and fixed effects. For other effects, start a new fit.", position
            )
        effects = read_effects(self.tokens[position:], self.text, self.names)
        self.tokens = [*self.tokens[:position], self.tokens[-1]]
        return effects

    @property
    def _next(self) -> Token:
        return self.tokens[self.at]

    def _take(self, *operators: str) -> str | None:
        text = self.tokens[self.at].text
        if text not in operators:
            return None
        self.at += 1
        return text

    def _sum(self) -> _Terms:
        total = _Terms()
        first = True
        sign = "+"
        while first or (sign := self._take("+", "-") or ""):
            start = self.at
            while unary := self._take("+", "-"):
                if unary == "-" and self._next.text not in ("0", "1"):
                    raise self._error(NOTHING_TO_SUBTRACT_FROM, start)
                sign = "+" if sign == unary else "-"
            bracketed = self._next.text == "("
            part = self._product()
            if bracketed and not first and part.intercept is False:
                raise self._error("R and patsy read this differently. Move the 0 or -1 out of the brackets.", start)
            if part.intercept or (part.intercept is False and not (sign == "-" and part.terms)):
                total.intercept = part.intercept == (sign == "+")
            if sign == "+":
                total.add(part)
            else:
                self._subtract(total, part, start)
            self._check_size(len(total.terms), start)
            first = False
        return total

    def _subtract(self, total: _Terms, part: _Terms, start: int) -> None:
        for key, term in part.terms.items():
            self.subtracted.add(key)
            if total.terms.pop(key, None) is None and key not in self.names.passed_over:
                raise self._error(
                    f"{typed_term(term)} is not among the terms before this, so it cannot be subtracted. For a range "
                    "of columns, as in SAS, join them all with '+'. For a difference, use I().",
                    start,
                )

    def _product(self) -> _Terms:
        start, left = self.at, self._nesting()
        operands = [list(left.terms)]
        while operator := self._take("*", "/"):
            right = self._nesting()
            self._refuse_repeat(operands, right, start)
            crossed = self._cross(left if operator == "*" else self._plain(left, start).as_one(), right, start)
            left = left.add(right).add(crossed) if operator == "*" else left.add(crossed)
        return left

    def _refuse_repeat(self, operands: list[list[object]], new: _Terms, start: int) -> None:
        """R reads ``x*x`` as x, and SAS as its square. ``new`` joins the operands."""
        if len(new.terms) == 1 and list(new.terms) in operands:
            name = typed_term(next(iter(new.terms.values())))
            raise self._error(f"{name} crossed with itself is just {name}. For its square, write I({name}^2).", start)
        operands.append(list(new.terms))

    def _nesting(self) -> _Terms:
        start, left = self.at, self._interaction()
        while self._take("%in%"):
            left = self._cross(left, self._plain(self._interaction(), start).as_one(), start)
        return left

    def _interaction(self) -> _Terms:
        start, left = self.at, self._power()
        operands = [list(left.terms)]
        while self._take(":"):
            right = self._power()
            self._refuse_repeat(operands, right, start)
            left = self._cross(left, right, start)
        return left

    def _power(self) -> _Terms:
        start, base = self.at, self._operand()
        if not (operator := self._take("^", "**")):
            return base
        exponent = self._next
        typed = typed_label(self.tokens[start : self.at - 1], backticks=True)
        if exponent.kind != "end":
            self.at += 1
        degree = int(exponent.text[:9]) if exponent.kind == "number" and exponent.text.isdigit() else 0
        if len(base.terms) == 1 and degree != 1 and "." not in [token.text for token in self.tokens[start : self.at]]:
            typed = f"{typed}{operator}{exponent.text if exponent.kind != 'op' else '...'}"
            plain = typed.rpartition(operator)[0]
            raise self._error(
                f"A bare {typed} means just {plain} in a formula. For the power, write I({typed}).", start
            )
        if degree < 1:
            raise self._error(
                "A power of terms must be a whole number, as in (a + b)^2. For arithmetic, use I().", start
            )
        count = len(self._plain(base, start).terms)
        if all(len(term) == 1 for term in base.terms.values()):
            self._check_size(sum(math.comb(count, k) for k in range(1, min(degree, count, 20) + 1)), start)
        total, highest = _Terms().add(base), base
        for _ in range(min(degree, count) - 1):
            crossed = self._cross(base, highest, start, distinct=False)
            highest = _Terms({key: term for key, term in crossed.terms.items() if key not in total.terms})
            self._check_size(len(total.add(highest).terms), start)
        return total

    def _operand(self) -> _Terms:
        start = self.at
        if self._take("("):
            self.comparisons, outer = 0, self.comparisons
            inner = self._sum()
            if not self._take(")") or self._next.text not in _ENDS:
                raise self._unexpected()
            if self.comparisons and any(t.text in _ENDS - {")"} for t in self._outer(start + 1, self.at - 1)):
                raise self._error("R and patsy read this differently. For one variable, wrap it in I().", start)
            self.comparisons = outer
            return inner
        level = 0
        while level or self._next.text not in _ENDS:
            level += change_of_depth(self._next)
            self.at += 1
        tokens = self.tokens[start : self.at]
        if not tokens:
            after = f" after {self.tokens[start - 1].text!r}" if start else ""
            raise self._error(f"A term is missing{after}.", max(start - 1, 0), max(start, 1))
        if len(tokens) == 1 and tokens[0].kind == "number":
            return self._number(tokens[0])
        if len(tokens) == 1 and tokens[0].text == ".":
            return self._dot()
        if len(tokens) > 1:
            outer_texts = {token.text for token in self._outer(start, self.at)}
            if outer_texts & {"|", ","}:
                raise self._error(f"Join terms with '+'. {ELSEWHERE['mixed'].advice} For 'or', use I(a | b).", start)
            self.comparisons += bool(outer_texts & _LOOSE)
        is_offset = [token.text for token in self._outer(start, self.at)] == ["offset", "(", ")"]
        variable = self._offset(tokens) if is_offset and self.family else translate(tokens, self.text, self.names)
        return _Terms({variable: (variable,)})

    def _outer(self, start: int, stop: int) -> Iterable[Token]:
        level = 0
        for token in self.tokens[start:stop]:
            change = change_of_depth(token)
            if min(level, level + change) == 0:
                yield token
            level += change

    def _number(self, token: Token) -> _Terms:
        if token.text in ("0", "1"):
            return _Terms(intercept=token.text == "1")
        remedy = f"the column, write `{token.text}`" if self.names.is_column(token.text) else "arithmetic, use I()"
        raise self._error(f"The only numbers that are terms are 0 and 1. For {remedy}.", self.at - 1)

    def _dot(self) -> _Terms:
        if self.old is not None:
            terms = [*self.old.terms, *((offset,) for offset in self.old.offsets)]
            return _Terms(_Terms.of(terms).terms, None if self.old.intercept else False)
        self._check_size(len(self.names.header.names) - len(self.reserved), self.at - 1)
        return _Terms({name: (name,) for name in self.names.all_but(self.reserved)})

    def _cross(self, left: _Terms, right: _Terms, start: int, distinct: bool = True) -> _Terms:
        lefts, rights = self._plain(left, start).terms.values(), self._plain(right, start).terms.values()
        pairs = len(lefts) * len(rights)
        self.work += pairs
        self._check_size(max(pairs // 2 if distinct else 0, self.work // 16), start)
        return _Terms.of(a + tuple(v for v in b if v not in a) for a in lefts for b in rights)

    def _plain(self, terms: _Terms, start: int) -> _Terms:
        if terms.intercept is not None:
            raise self._error("The intercept cannot be part of an interaction. Put 0 or 1 on its own.", start)
        return terms

    def _check_size(self, count: int, start: int, what: str = "terms") -> None:
        if count > limits.COLUMNS:
            raise self._error(f"This expands past the limit of {limits.COLUMNS:,} {what}. Ask for fewer.", start)

    def _unexpected(self) -> FormulaError:
        advice = "A formula has one '~'." if self._next.text == "~" else "For arithmetic or logic, wrap it in I()."
        return self._error(f"{self._next.text!r} cannot stand here. {advice}", self.at, self.at + 1)

    def _error(self, message: str, start: int, stop: int | None = None) -> FormulaError:
        last = max((self.at if stop is None else stop) - 1, start)
        return pointing(message, self.text, self.tokens[start].start, self.tokens[last].stop)


def _least_width(term: Term) -> int:
    if len(term) == 1 and isinstance(term[0], str):
        return 1
    return math.prod(variable.least_width for variable in term if not isinstance(variable, str))
