"""What the columns are called, and which of them make up each term."""

import itertools
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from mcdiag.core.collinearity.inflation import owners
from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.formula.hypothesis import as_typed


class Layout:
    """``names`` are the columns after the intercept. Term i has those from ``starts[i]`` up to ``starts[i + 1]``."""

    def __init__(self, names: list[str], terms: list[str], starts: Indices, intercept: str | None) -> None:
        self.names, self.terms, self.starts, self.intercept = names, terms, starts, intercept

    @property
    def first_slope(self) -> int:
        """Its position among the params."""
        return 0 if self.intercept is None else 1

    @property
    def param_names(self) -> list[str]:
        return self.names if self.intercept is None else [self.intercept, *self.names]

    @cached_property
    def owners(self) -> Indices:
        """The term that each column belongs to."""
        return owners(self.starts)

    @property
    def has_wide_terms(self) -> bool:
        return len(self.names) > len(self.terms)

    @cached_property
    def stands_alone(self) -> Mask:
        """Whether each column is a whole term, and not one of a factor's or a spline's."""
        return np.asarray(np.diff(self.starts)[self.owners] == 1)

    def in_wide_terms(self, names: Iterable[str] | None = None) -> Mask:
        """Whether each of the params, or of ``names``, is one of a term's several columns."""
        wide = set(itertools.compress(self.names, ~self.stands_alone))
        return np.array([name in wide for name in (self.param_names if names is None else names)], dtype=bool)

    def columns_of(self, terms: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.owners, terms))

    def params_of(self, term: int) -> Indices:
        return np.arange(*self.starts[term : term + 2]) + self.first_slope

    def term_of(self, column: int) -> str:
        return self.terms[int(self.owners[column])]

    def typed(self, column: int) -> str:
        """Its name in a hypothesis."""
        return as_typed(self.names[column], self.param_names)

    def slopes_of(self, per_param: Array) -> Array:
        return per_param[..., self.first_slope :]

    def per_param(self, per_slope: Array, for_intercept: float = np.nan) -> Array:
        return per_slope if self.intercept is None else np.append(for_intercept, per_slope)
