"""A formula as a response and a list of terms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from mcdiag.formula.expression import Expression, Variable, columns_of
from mcdiag.formula.syntax.tokens import quote

Term = tuple[Variable, ...]
"""The variables whose product makes a term."""


def typed(variable: Variable) -> str:
    return quote(variable) if isinstance(variable, str) else variable.typed


def typed_term(term: Term) -> str:
    """A term as it is typed in a formula."""
    return ":".join(map(typed, term))


def term_labels(terms: Iterable[Term]) -> list[str]:
    return [str(term[0]) if len(term) == 1 else ":".join(map(str, term)) for term in terms]


@dataclass(frozen=True, eq=False)
class Formula:
    """``derived`` holds the names, made by ``combine``, that stand for expressions.

    Each of the fixed ``effects`` is one column of labels, or several crossed. They stand in for the intercept.
    """

    response: Variable | None
    terms: tuple[Term, ...]
    intercept: bool = True
    derived: Mapping[str, Expression] = field(default_factory=dict)
    intercept_name: str = "Intercept"
    effects: tuple[tuple[str, ...], ...] = ()
    family: str | None = None  # a GLM's, such as "Binomial"
    offsets: tuple[Variable, ...] = ()

    @property
    def is_binomial(self) -> bool:
        return self.family in ("Binomial", "QuasiBinomial")

    @property
    def effect_names(self) -> list[str]:
        return term_labels(self.effects)

    @property
    def effect_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for columns in self.effects for name in columns))

    @cached_property
    def variables(self) -> list[Variable]:
        """Each variable once, the response last."""
        found = dict.fromkeys([variable for term in self.terms for variable in term])
        found.update(dict.fromkeys(self.offsets))
        return [*found] if self.response is None else [*found, self.response]

    @cached_property
    def expressions(self) -> list[Expression]:
        return [variable for variable in self.variables if not isinstance(variable, str)]

    @cached_property
    def columns(self) -> list[str]:
        if not self.expressions:
            return cast("list[str]", self.variables)
        return list(dict.fromkeys([name for variable in self.variables for name in columns_of(variable)]))

    @cached_property
    def is_plain(self) -> bool:
        """Whether every term is a column by itself."""
        return all(len(term) == 1 and isinstance(term[0], str) for term in self.terms)

    def text(self, most: int | None = None) -> str:
        """The formula written out, or with only ``most`` terms of it."""
        terms = self.terms
        if most is not None and len(terms) > most:
            middle = f"... ({len(terms) - most + 1:,} more)"
            parts = [*map(typed_term, terms[: most - 2]), middle, typed_term(terms[-1])]
        else:
            parts = [typed_term(term) for term in terms]
        parts += map(typed, self.offsets)
        right = " + ".join(parts if self.intercept else ["0", *parts]) or "1"
        if self.effects:
            right += f" | {' + '.join(map(typed_term, self.effects))}"
        return f"~ {right}" if self.response is None else f"{typed(self.response)} ~ {right}"
