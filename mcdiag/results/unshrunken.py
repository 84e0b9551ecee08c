"""The diagnostics and refits that every fit by least squares or by maximum likelihood has as methods."""

import copy
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import several
from mcdiag.core.linalg import Array, Mask
from mcdiag.core.resampling.bootstrap import undetermined
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.design.fit import Fit
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.components.pca import PCA, pca_of
from mcdiag.diagnostics.components.sparse_pca import DEFAULT_TOL, SparsePCA, sparse_pca_of
from mcdiag.diagnostics.correlation import correlation_table
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.importance.players import Players, read_players
from mcdiag.diagnostics.importance.shares import Importance, Measure, rsquared_measure
from mcdiag.diagnostics.screening import Rules
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import McdiagError, warn
from mcdiag.models.auxiliary import least_squares
from mcdiag.remedies.center import Center
from mcdiag.remedies.combine import read_combine
from mcdiag.remedies.selection.result import Selection
from mcdiag.remedies.selection.selector import Selector, read_rules
from mcdiag.remedies.selection.subsets import Subsets
from mcdiag.remedies.update import Update, only_drops_terms
from mcdiag.results.results import FitResults
from mcdiag.wording import counted


class UnshrunkenResults(FitResults):
    """A subclass gives ``design``, ``diagnosis`` and ``_fit_to``."""

    @property
    def predictors(self) -> Predictors:
        """:meta private:"""
        return self.design

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones reproduce exactly. Their coefficients are 0, and their SEs NaN."""
        return [self.design.layout.names[j] for j in self.design.solution.aliased]

    def corr(self) -> pd.DataFrame:
        """Pearson's correlations of the design columns and, last, the response, on the rows used.

        They are weighted if the rows are, and within any fixed effects. A GLM's are of the observed response, with the
        weights and trials that you gave, and not the fitted weights behind its VIFs.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().corr()["y"].round(2).tolist()
        [0.73, 0.82, -0.53, -0.82, 1.0]
        """
        return correlation_table(self.design)

    def vif(self, by: str = "term", threshold: float = 10) -> VIF:
        """Variance inflation factors; see :func:`mcdiag.vif`."""
        return VIF(self.predictors, least_squares, by, threshold)

    def collin(self, center: bool = False, threshold: float = 30, proportion: float = 0.5) -> Collin:
        """Condition indices and variance proportions; see :func:`mcdiag.collin`."""
        return Collin(self.predictors, center, threshold, proportion)

    def pca(self, *, scale: bool = True) -> PCA:
        """Principal components of the predictors; see :func:`mcdiag.pca`."""
        return pca_of(self.predictors, scale)

    def sparse_pca(
        self, n_components: int, *, penalty: Any = None, nonzero: Any = None, tol: float = DEFAULT_TOL
    ) -> SparsePCA:
        """Sparse principal components of the predictors; see :func:`mcdiag.sparse_pca`."""
        return sparse_pca_of(self.predictors, n_components, penalty, nonzero, tol)

    def diagnose(
        self, expected_signs: Mapping[str, Any] | None = None, *, focus: Sequence[str] | None = None
    ) -> Diagnosis:
        """What is wrong, why, and what to do next; see :func:`mcdiag.diagnose`."""
        return self.diagnosis(Question(expected_signs, focus), UserCode())

    def diagnosis(self, question: Question, user_code: UserCode) -> Diagnosis:
        """:meta private:"""
        raise NotImplementedError

    def importance(
        self, groups: Mapping[str, Sequence[str]] | None = None, *, orders: int | None = None, seed: int | None = None
    ) -> Importance:
        """Which driver matters: R-squared shared out among the terms (LMG, or Shapley values).

        A term's ``share`` is its gain in R-squared, averaged over all the orders of entry in which every term follows
        its lower terms. The shares sum to R-squared; with fixed effects to ``rsquared_within``, and in a GLM to
        1 - deviance / null deviance. ``first`` and ``last`` are the gains on entering as early and as late as
        possible, and ``structure`` is a single column's correlation with the fitted values. A share is not a causal
        effect: correlated terms split the credit for what they have in common.

        Parameters
        ----------
        groups
            A list of terms for each name. A group enters as one, and a term in no group keeps its own row.
        orders, seed
            The shares are exact for up to 24 terms or groups (12 in a GLM). Beyond that, or if ``orders`` is given,
            so many random orders are averaged: by default 2,000 (200 in a GLM), from seed 0. The frame then has ``se``.

        Examples
        --------
        >>> fit = mc.ols("y ~ .", hald).fit()
        >>> fit.importance().shares.round(3).tolist()
        [0.249, 0.291, 0.135, 0.307]
        >>> fit.importance({"silicates": ["x2", "x4"]}).shares.round(3).to_dict()
        {'silicates': 0.561, 'x1': 0.275, 'x3': 0.146}
        """
        players = read_players(self.design, groups)
        return Importance(self.design, players, self._measure(players), orders, seed)

    def select(
        self,
        criterion: str = "vif",
        direction: str | None = None,
        threshold: float | None = None,
        keep: Sequence[str] = (),
        *,
        prefer: Sequence[str] = (),
        enter: float | None = None,
        stay: float | None = None,
    ) -> Selection:
        """Choose terms, and fit them on the same rows; see :func:`mcdiag.select`."""
        rules = read_rules(self.design.layout.terms, criterion, direction, threshold, keep, prefer, enter, stay)
        return Selection(self.design, self._selector(rules), self._reduced_to)

    def subsets(self, best: int = 1, max_size: int | None = None, keep: Sequence[str] = ()) -> Subsets:
        """For each number of terms, the subsets with the largest R-squared, by an exact search. For least squares.

        Whole terms are chosen, and a subset with an interaction or a power has the terms that it builds on.
        There may be at most 50 terms besides those in ``keep``.

        Parameters
        ----------
        best
            How many subsets of each size to list.
        max_size
            The most terms in a subset, counting those in ``keep``.
        keep
            Terms that every subset has.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().subsets(max_size=2).to_frame()["terms"].tolist()
        [(), ('x4',), ('x1', 'x2')]
        """
        if self.design.formula.family is not None:
            raise McdiagError('Best subsets are for least squares. For a GLM, use select("aic", direction="stepwise").')
        return Subsets(self._remembered_by(self.design), type(cast("Any", self).model), best, max_size, keep)

    def update(self, formula: str, data: Any = None) -> Self:
        """Refit on the same rows, with ``.`` for what was there: ``". ~ . - x4"``. A new column needs ``data``."""
        design = Update(formula).applied(self.design, data)
        is_smaller = len(design.formula.terms) < len(self.design.formula.terms)
        is_reduced = is_smaller and only_drops_terms(self.design.formula, design.formula)
        return self._reduced_to(design) if is_reduced else self._fit_to(design)

    def center(self) -> Self:
        """Refit with the variables of powers and products centred. No fitted value changes."""
        return self._fit_to(Center().applied(self.design))

    def combine(self, terms: Sequence[str], name: str = "index", method: str = "mean") -> Self:
        """Refit with ``terms`` replaced by the sign-aligned mean of their z-scores, or by ``method="pc1"``."""
        return self._fit_to(read_combine(self.design, several(terms), name, method).applied(self.design))

    def not_estimable(self) -> list[str]:
        """:meta private:"""
        if not self.aliased:
            return []
        moments = self.design.as_fitted
        return list(itertools.compress(self.design.layout.param_names, undetermined(moments, np.arange(moments.width))))

    def cannot_predict(self, rows: Array) -> Mask:
        """:meta private:"""
        return np.asarray(self.design.solution.breaks_relations(rows).any(axis=1))

    def _gaps(self, rows: NewRows) -> Array:
        if (broken := self.cannot_predict(rows.matrix)).any():
            first = self.design.solution.breaks_relations(rows.matrix[broken]).any(axis=0).argmax()
            warn(
                f"The data always had {exact_equations(self.design)[first]}, so they say nothing about "
                f"{counted(int(broken.sum()), 'new row')} where it fails. The prediction is NaN."
            )
        return np.where(broken, np.nan, 0.0)

    def _reduced_to(self, design: Design) -> Self:
        return self._fit_to(self._remembered_by(design))

    def _remembered_by(self, design: Design) -> Design:
        """A copy, which keeps its rows if this fit discards them."""
        return design if design.full_fit is not None else replace(design, full_fit=cast("Fit", copy.copy(self)))

    def _measure(self, players: Players) -> Measure:
        return rsquared_measure(self.design, players)

    def _selector(self, rules: Rules) -> Selector:
        return Selector(rules)

    def _fit_to(self, design: Design) -> Self:
        """As ``refit``, with the checks and warnings of a fit that the user asks for."""
        raise NotImplementedError
