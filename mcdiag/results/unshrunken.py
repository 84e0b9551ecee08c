"""The diagnostics and remedies, as the methods of a fit by least squares or by maximum likelihood."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import anova_type, several
from mcdiag.core.inference.wald import LEVEL
from mcdiag.core.search.selection import SCREENS
from mcdiag.design.design import Design, refuse_effects
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.components.pca import PCA, pca_of
from mcdiag.diagnostics.components.sparse_pca import DEFAULT_TOL, SparsePCA, sparse_pca_of
from mcdiag.diagnostics.correlation import correlation_table
from mcdiag.diagnostics.estimable import Estimable
from mcdiag.diagnostics.importance.players import read_players
from mcdiag.diagnostics.importance.shares import Importance
from mcdiag.diagnostics.stability import Stability
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import McdiagError
from mcdiag.remedies.center import Center
from mcdiag.remedies.combine import read_combine
from mcdiag.remedies.refitted_stability import RefittedStability
from mcdiag.remedies.selection.result import Selection
from mcdiag.remedies.selection.selector import Selector, read_rules
from mcdiag.remedies.selection.subsets import Subsets
from mcdiag.remedies.suggest_rows import SuggestedRows
from mcdiag.remedies.update import Update, only_drops_terms
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.lasso import Lasso, LassoResults
from mcdiag.results.pcr import PCR, PCRResults
from mcdiag.results.plots.ellipse import plot_ellipse
from mcdiag.results.plots.pairs import plot_pairs
from mcdiag.results.plots.partial import plot_partial
from mcdiag.results.plots.plane import plot_plane
from mcdiag.results.pls import PLS, PLSResults
from mcdiag.results.restricted import RestrictedResults, restricted
from mcdiag.results.results import Results
from mcdiag.results.ridge import Ridge, RidgeResults
from mcdiag.results.sparse_pcr import SparsePCR
from mcdiag.results.summaries.deviance import deviance_table
from mcdiag.results.summaries.report import Remedies, read_path, report_of


class UnshrunkenResults(Results):
    """What a fit by least squares or by maximum likelihood adds: the diagnostics, and the remedies."""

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
        return VIF(self.predictors, by, threshold)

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
        return Diagnosis.of(self.underlying, Question(expected_signs, focus), UserCode())

    def report(
        self, path: "str | os.PathLike[str]", expected_signs: Any = None, *, focus: Sequence[str] | None = None
    ) -> Path:
        """Write one HTML file, pictures included, and return its path. A file of that name is replaced.

        It has the answer, the fit, why, and what to do. If there is collinearity, it compares the fit with selection
        by VIF, ridge and PCR, by 10-fold cross-validation. The other arguments are those of :meth:`diagnose`.
        """
        file = read_path(path)
        remedies: Remedies = {"Selection": lambda: self.select().results, "Ridge": self.ridge, "PCR": self.pcr}
        file.write_text(report_of(self, self.diagnose(expected_signs, focus=focus), remedies), encoding="utf-8")
        return file

    def estimable(self) -> Estimable:
        """What the data do determine: the effects of moving collinear predictors together, on any link's scale."""
        return self.underlying.estimable()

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
        return Importance(self.design, players, self.underlying.family.importance(self._solved, players), orders, seed)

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
        fit = self.underlying
        if not fit.estimator.is_plain and rules.criterion not in SCREENS:
            raise McdiagError(
                f"criterion={rules.criterion!r} compares fits by maximum likelihood. Select from the fit without "
                'firth(), and call firth() on its results. Or use criterion="vif".'
            )
        return Selection(self.design, Selector(rules, fit.family, fit.estimator), self._reduced_to)

    def subsets(self, best: int = 1, max_size: int | None = None, keep: Sequence[str] = ()) -> Subsets:
        """For each number of terms, the subsets with the largest R-squared or the least deviance, by an exact search.

        Whole terms are chosen, and a subset with an interaction or a power has the terms that it builds on.
        There may be at most 50 terms besides those in ``keep``, or 20 in a GLM.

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
        fit = self.underlying
        if not fit.estimator.is_plain:
            raise McdiagError(
                "subsets() compares fits by maximum likelihood. Call it on the fit without firth(), and call firth() "
                "on the subset that you choose."
            )
        return Subsets(self._remembered_by(self.design), fit.family, self._showing(fit)._fit_to, best, max_size, keep)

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

    def restrict(self, restrictions: Any) -> RestrictedResults:
        """Refit subject to linear equations, written as for ``t_test``, or inequalities such as ``"price <= 0"``.

        Knowledge from outside the data, such as ``"labour + capital = 1"``, can do what collinear data cannot, and may
        even settle an exact dependence. Separate several restrictions by commas. If the fit ends on a bound, no formula
        gives its errors: the summary has the intervals without the bounds, and ``bootstrap()`` shows the spread.

        Examples
        --------
        >>> fit = mc.ols("bodyfat ~ .", mc.datasets.load("bodyfat")).fit().restrict("thigh = midarm")
        >>> round(fit.restriction_test.pvalue, 2)
        0.52
        """
        return restricted(self.design, self.underlying.family, restrictions)

    def ridge(self, k: float | str | None = None, **options: Any) -> RidgeResults:
        """Ridge regression on the same design, with the arguments of :meth:`Ridge.fit`."""
        return Ridge(self.design, self.underlying.family).fit(k, **options)

    def pcr(self, n_components: int | None = None, **options: Any) -> PCRResults:
        """Principal components regression on the same design, with the arguments of :meth:`PCR.fit`."""
        return PCR(self.design, self.underlying.family).fit(n_components, **options)

    def sparse_pcr(self, n_components: int, **options: Any) -> PCRResults:
        """Regression on sparse components of the same design, with the arguments of :meth:`SparsePCR.fit`."""
        return SparsePCR(self.design, self.underlying.family).fit(n_components, **options)

    def pls(self, n_components: int | None = None, **options: Any) -> PLSResults:
        """Partial least squares on the same design, with the arguments of :meth:`PLS.fit`."""
        return PLS(self.design, self.underlying.family).fit(n_components, **options)

    def lasso(self, penalty: float | None = None, **options: Any) -> LassoResults:
        """The lasso or the elastic net on the same design, with the arguments of :meth:`Lasso.fit`."""
        return Lasso(self.design, self.underlying.family).fit(penalty, **options)

    def plot_pairs(self, columns: Sequence[str] | None = None) -> Any:
        """A Figure with the scatterplot matrix of the design columns and the response, and their correlations.

        ``columns`` names up to 15 columns, or terms that stand for theirs. By default a model of over 7 columns shows
        those with the largest VIFs, and the columns of factors and splines get only the room that is left. Many rows
        are thinned where they are dense, but the correlations and histograms use them all.

        Examples
        --------
        >>> len(mc.ols("y ~ .", hald).fit().plot_pairs(["x2", "x4"]).axes)
        9
        """
        return plot_pairs(self.design, columns)

    def plot_partial(self, columns: Sequence[str] | None = None, ax: Axes | None = None) -> Any:
        """A Figure of added-variable plots: the response against each column, less what the others explain of both.

        The line has the fit's slope. Collinearity leaves little of a column, and the slope rests on that little. The
        row that pulls hardest on it is named. ``columns`` is as in :meth:`plot_pairs`; by default there are up to 12.
        Given ``ax``, name one column. A GLM's plots are those of its last weighted step.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().plot_partial().axes[0].get_title().splitlines()
        ['slope 1.55', '3% of its variance is left']
        """
        return plot_partial(self.underlying, columns, ax)

    def plot_ellipse(self, a: str, b: str, ax: Axes | None = None, *, alpha: float = LEVEL) -> Axes:
        """The joint confidence region of two coefficients, the box of their separate intervals, and the origin.

        The region holds the pairs of values that a joint test with the fit's covariance does not reject at ``alpha``.
        Collinearity makes it long and thin, so that the origin can be inside the box and far outside the ellipse.
        If an exact dependence leaves only one combination of the two known, the region is an endless band.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().plot_ellipse("x2", "x4").get_xlabel()
        'coefficient of x2'
        """
        return plot_ellipse(self.underlying, a, b, ax, alpha)

    def anova(self, typ: int = 1) -> pd.DataFrame:
        """A GLM's analysis of deviance: each term's ``df``, the fall in ``deviance`` that it brings, and its test.

        Type 1 takes each term after those before it, as R's ``anova``; type 2 after all that do not contain it, as
        car's ``Anova``; and type 3 after all the others. The test is the likelihood ratio's ``chi2``, or ``F`` where
        the scale is estimated. With a robust covariance, and in Firth's fit, it is Wald's.

        Examples
        --------
        >>> mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), "binomial").fit().anova()["deviance"].round(2).tolist()
        [24.05, 9.12, 10.06]
        """
        self.design.rows("anova() of a GLM")
        return deviance_table(self.underlying, anova_type(typ))

    def stability(self) -> Stability:
        """What leaving out each row, or each term, does to the coefficients and the VIFs.

        A GLM is fitted again for each term, and for each row. Past 500 rows, those of little influence get only a
        one-step estimate, and have ``refitted`` False.
        """
        fit = self.underlying
        return Stability(self.design, fit.inference) if fit.has_deletion_formulas else RefittedStability(fit)

    def suggest_rows(self, n: int, *, bounds: Mapping[str, Any] | None = None, candidates: Any = None) -> SuggestedRows:
        """Where ``n`` new rows would raise det X'X the most.

        ``bounds`` maps a variable to ``(low, high)``, or a factor to its allowed levels. Or
        ``candidates`` is a table of possible rows, of which each is chosen at most once.
        """
        if not self.underlying.family.is_linear:
            raise McdiagError(
                "suggest_rows() is for least squares: in a GLM, what a row tells depends on its unknown mean. For rows "
                "that break the collinearity, call it on mc.ols() with the same predictors."
            )
        refuse_effects(self.design, "suggest_rows()")
        return SuggestedRows(self.design, n, bounds, candidates)

    def plot_plane(self, x1: str, x2: str, ax: Any = None) -> Any:
        """The data under the fitted plane for two columns, with the planes that leave out one row each.

        Other columns are held at their means. If either column is in an exact dependence, no one plane is best, and the
        plot shows a fan of planes that fit equally well. A GLM's plane is on the scale of its link.

        Examples
        --------
        >>> mc.ols("y ~ x2 + x4", hald).fit().plot_plane("x2", "x4").get_title()
        'The plane rests only where there are data'
        """
        return plot_plane(self.underlying, x1, x2, ax)

    def _reduced_to(self, design: Design) -> Self:
        return self._fit_to(self._remembered_by(design))

    def _remembered_by(self, design: Design) -> Design:
        return design if design.full_fit is not None else replace(design, full_fit=self.underlying)

    def _fit_to(self, design: Design) -> Self:
        """The same kind of fit, with the checks and warnings of one that the user asks for."""
        raise NotImplementedError
