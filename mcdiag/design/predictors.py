"""All that a diagnostic needs: the predictors' moments, their names and their terms."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mcdiag.core.collinearity.inflation import inflation, worst_inflation
from mcdiag.core.inference.first_stage import WEAK
from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.absorption import Groupings
from mcdiag.core.moments.moments import Moments
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.rank import Solution, solve
from mcdiag.core.solve.spectrum import Spectrum, decompose
from mcdiag.design.effects import Effects
from mcdiag.design.layout import Layout
from mcdiag.design.sources.source import NoRows, Source

Fact = tuple[str, str]


@dataclass(frozen=True, eq=False)
class CollinearityView:
    """The columns centred if a constant is in their span, and otherwise not.

    In ``0 + g + x`` the dummies of g are the ``carriers`` of the constant, and the first is left out so
    that the rest can be centred. ``columns`` and ``term_numbers`` are positions in the layout.
    """

    solution: Solution
    columns: Indices
    term_numbers: Indices
    starts: Indices
    carriers: Indices

    @cached_property
    def inflation(self) -> Array:
        return inflation(self.solution, self.starts)

    @cached_property
    def worst_inflation(self) -> Array:
        return worst_inflation(self.solution, self.starts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictors:
    """There are three ways to centre, which differ only in a model with no intercept.

    ``about_means`` is always centred. ``as_fitted`` is centred if there is an intercept.
    ``for_collinearity`` is centred if some columns together make one.
    """

    layout: Layout
    about_means: Moments
    source: Source = field(default_factory=lambda: NoRows([]))
    effects: Effects | None = None  # if so, all the moments and rows are what these leave
    given_facts: tuple[Fact, ...] = ()
    first_stage: Mapping[str, float] = field(default_factory=dict)  # the F of each column that is instrumented

    @property
    def has_means(self) -> bool:
        return self.about_means.has_means

    @property
    def groupings(self) -> Groupings | None:
        """The rows' groups in any fixed effects. A fold has none, and nor has a design without rows."""
        return None if self.effects is None else self.effects.groupings

    @property
    def before_effects(self) -> Moments:
        """``about_means``, with no fixed effects taken out."""
        return self.about_means if self.effects is None else self.effects.before

    @property
    def as_fitted(self) -> Moments:
        return self.about_means.uncentred if self.layout.intercept is None else self.about_means

    @cached_property
    def for_collinearity(self) -> CollinearityView:
        layout = self.layout
        carriers = self._carriers()
        if not len(carriers):
            return self._view_as_fitted()
        columns = np.delete(np.arange(len(layout.names)), carriers[0])
        terms, sizes = np.unique(layout.owners[columns], return_counts=True)
        return CollinearityView(solve(self.about_means.take(columns)), columns, terms, np.cumsum([0, *sizes]), carriers)

    @cached_property
    def solution(self) -> Solution:
        """Least squares, as fitted."""
        return solve(self.as_fitted)

    @property
    def least_squares(self) -> Estimate:
        return Estimate.least_squares(self.solution)

    @cached_property
    def spectrum(self) -> Spectrum:
        """Principal components, about the means."""
        return decompose(self.about_means)

    @property
    def rank(self) -> int:
        """From whichever decomposition is at hand."""
        has_spectrum = "spectrum" in vars(self) and self.as_fitted is self.about_means
        return self.spectrum.rank if has_spectrum else self.solution.rank

    @property
    def has_constant(self) -> bool:
        return self.effects is not None or self.for_collinearity.solution.moments.centred

    @property
    def is_wide(self) -> bool:
        """Whether there are more columns than the rows can tell apart."""
        return self.as_fitted.width > self.as_fitted.df

    @property
    def has_error_df(self) -> bool:
        """Whether least squares leaves a degree of freedom for error."""
        return not self.is_wide and self.solution.rank < self.as_fitted.df

    @property
    def constant_coordinates(self) -> Array | None:
        """The direction of a column of ones in the least-squares basis, if it is in the span."""
        if self.effects is not None:
            return None
        if self.layout.intercept is not None:
            return np.append(1.0, np.zeros(self.solution.rank))
        return self.solution.scores(self.about_means.means[None, :-1])[0] if self.has_constant else None

    @property
    def weakly_instrumented(self) -> list[str]:
        return [name for name, statistic in self.first_stage.items() if statistic < WEAK and name in self.layout.names]

    def through_the_origin(self) -> Self:
        """A twin that takes no notice of any columns that together make a constant."""
        if not len(self.for_collinearity.carriers):
            return self
        twin = copy.copy(self)
        vars(twin)["for_collinearity"] = self._view_as_fitted()
        return twin

    def spoken(self, name: str) -> str:
        """A column or term in a sentence or an equation. An instrumented one stands for its fitted values."""
        layout = self.layout
        terms = (layout.term_of(layout.names.index(column)) for column in self.first_stage if column in layout.names)
        return f"fitted {name}" if name in self.first_stage or name in terms else name

    def overall_rsquared(self, within: Array | float) -> Array:
        """R-squared with any fixed effects counted among the predictors."""
        taken = 0.0 if self.effects is None else self.effects.shares(self.about_means)[-1]
        return np.asarray(taken + (1 - taken) * within)

    def facts(self) -> list[Fact]:
        """What every summary says first."""
        return list(self.given_facts)

    def rows(self, purpose: str = "This") -> Rows:
        return self.source.rows(purpose)

    def row_labels(self, purpose: str) -> pd.Index:
        if self.source.base.labels is None:
            return pd.RangeIndex(len(self.rows(purpose).matrix))
        return self.source.base.labels.used

    def _view_as_fitted(self) -> CollinearityView:
        columns, terms = np.arange(len(self.layout.names)), np.arange(len(self.layout.terms))
        return CollinearityView(self.solution, columns, terms, self.layout.starts, np.arange(0))

    def _carriers(self) -> Indices:
        if self.layout.intercept is not None or self.effects is not None or self.solution.rank >= self.as_fitted.nobs:
            return np.arange(0)
        ones_last = solve(self.about_means.with_ones().take([*(self.solution.kept + 1), 0]))
        return self.solution.kept[ones_last.relations[-1].others] if len(ones_last.aliased) else np.arange(0)
