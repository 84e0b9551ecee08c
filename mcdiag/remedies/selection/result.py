"""The outcome of choosing terms: which to keep, what stands for the rest, and the steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy as clustering

from mcdiag import limits
from mcdiag.arguments import flag
from mcdiag.core.search.selection import SCREENS
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.screening import representation, search_terms, term_bases
from mcdiag.errors import DataError, McdiagError, NoSuchResultError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.remedies.selection.sas import is_sas, selection_listing
from mcdiag.remedies.selection.selector import Selector, with_terms
from mcdiag.remedies.selection.summary import selection_blocks
from mcdiag.report.plots import screening
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary

_NO_RESPONSE = (
    "These terms were chosen with no response, so there is no fit. Fit a model to the terms in .kept, or select "
    "from a formula that has a response, as in mc.select('y ~ .', data)."
)
_NOT_REFITTED = "This kind of model is not fitted again after a selection. Fit it yourself, to the terms in .kept."


class Selection(HoldsRows):
    """The outcome of :func:`mcdiag.select`, or of a fit's ``select``.

    Whole terms move, and a variable stays while its interactions or powers do. VIFs and correlations are those
    of the centred form, so the choice does not depend on a variable's origin.

    Attributes
    ----------
    kept : list of str
        The terms chosen, in the model's order.
    dropped : list of str
        The others, in the order in which they left or were refused.

    Examples
    --------
    >>> chosen = mc.select("y ~ .", hald)
    >>> chosen.dropped, chosen.formula
    (['x4'], 'y ~ x1 + x2 + x3')
    >>> chosen.represented_by["x4"]
    'x2'
    """

    def __init__(
        self, predictors: Predictors, selector: Selector, refit: Callable[[Design], Any] | None, is_model: bool = True
    ) -> None:
        """``refit`` fits the chosen terms, if they can be. ``is_model`` says whether the source has a response."""
        rules = selector.rules
        self.criterion, self.direction, self.threshold = rules.criterion, rules.direction, rules.threshold
        self._predictors = predictors
        self._rules = rules
        self._error = selector.family.error if refit else None  # what is measured after each step
        self._is_in_sas = selector.family.is_in_sas
        self._results: Any = None
        self._why_no_results = _NOT_REFITTED if is_model else _NO_RESPONSE
        if isinstance(predictors, Design):
            selector = replace(selector, covariance=predictors.covariance)
            self._chosen, self._steps = selector.search(predictors)
            narrowed = selector.narrowed(predictors, self._chosen)
            self._narrowed: Predictors = narrowed
            try:
                self._results = None if refit is None else refit(narrowed)
            except DataError as error:
                self._why_no_results = f"The terms kept cannot be fitted. {error}"
        else:
            self._chosen, self._steps = search_terms(predictors, rules)
            self._narrowed = with_terms(predictors, self._chosen)
        self._can_refit = self._results is not None and self._narrowed.source.base.can_refit
        self._has_robust_tests = selector.has_robust_tests
        labels, last_move = predictors.layout.terms, {step.term: i for i, step in enumerate(self._steps)}
        left_out = sorted(np.flatnonzero(~self._chosen).tolist(), key=lambda term: last_move.get(term, np.inf))
        self.dropped = [labels[term] for term in left_out]
        self.kept = [labels[term] for term in np.flatnonzero(self._chosen)]

    @property
    def results(self) -> Any:
        """The model fitted to the terms kept, on the same rows. It needs a response."""
        if self._results is None:
            raise NoSuchResultError(self._why_no_results)
        return self._results

    @property
    def predictors(self) -> Predictors:
        """:meta private:"""
        predictors: Predictors = self._narrowed if self._results is None else self._results.predictors
        return predictors

    @property
    def formula(self) -> str:
        """The formula with only the terms kept."""
        if not isinstance(self._narrowed, Design):
            raise NoSuchResultError("The source has no formula that mcdiag can write. The terms chosen are in .kept.")
        return self._narrowed.formula.text()

    @property
    def representation(self) -> pd.DataFrame:
        """For each dropped term: ``represented_by``, its ``correlation`` with that, and ``r_squared`` on all kept."""
        return self._representation.copy()

    @property
    def represented_by(self) -> "pd.Series[Any]":
        """For each dropped term, the kept term that is most correlated with it; None for a constant."""
        return self.representation["represented_by"]

    @property
    @one_thread_at_a_time()
    def steps(self) -> pd.DataFrame:
        """The start, then each move: ``action``, ``term``, the criterion and any ``rmse`` or ``deviance`` after it."""
        labels, out = self._predictors.layout.terms, "skip" if self._rules.prefer else "drop"
        rows = [("start", "") if s.term is None else ("add" if s.added else out, labels[s.term]) for s in self._steps]
        frame = pd.DataFrame(rows, columns=["action", "term"]).rename_axis("step")
        frame[self.criterion] = [step.value for step in self._steps]
        if self._error is not None:
            frame[self._error] = [step.misfit for step in self._steps]
        return frame

    def predict(self, new: Any = None, **options: Any) -> "pd.Series[float]":
        """Predictions of the chosen model, with the ``options`` of its ``predict``."""
        values: pd.Series[float] = self.results.predict(new, **options)
        return values

    def remove_data(self) -> None:
        """Discard the rows, here and in ``results``."""
        results, self._results = self._results, None
        super().remove_data()
        if results is not None:
            results.remove_data()
        self._results = results

    def to_frame(self) -> pd.DataFrame:
        """The same as ``steps``."""
        return self.steps

    def summary(self, *, style: str = "default", details: bool = False, digits: int | None = None) -> Summary:
        """Which terms to keep, the steps that led there, and what stands for each term that was dropped.

        ``style="sas"`` gives PROC REG's summary of the steps, with partial R-squared, C(p) and F. ``details=True``
        adds the fit at each step.
        """
        if is_sas(style, digits, details):
            design = self._predictors
            if self.criterion in SCREENS or not isinstance(design, Design) or not self._is_in_sas:
                raise McdiagError(
                    'PROC REG selects only for least squares, so style="sas" goes with such a fit and the criterion '
                    '"p", "aic", "bic" or "cp". Leave style out.'
                )
            if self._has_robust_tests:
                raise McdiagError(
                    "PROC REG selects by ordinary F tests, and these used the fit's covariance. Leave style out."
                )
            return selection_listing(design, self._rules, self._steps, flag("details", details))
        blocks = selection_blocks(self, self._predictors, self._narrowed, self._rules, self._misfit, self._can_refit)
        return Summary("Selection of Terms", blocks, digits)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The criterion at each step, against any threshold, beside any root MSE or deviance after the step."""
        return screening.steps(self.steps, self.criterion, self._limits(), self._misfit, ax)

    def plot_clusters(self, ax: Axes | None = None) -> Axes:
        """A dendrogram of the terms, with those kept marked.

        Two groups join at the weakest correlation between their members (complete linkage), so all the terms
        under a join are at least that closely correlated.
        """
        layout = self._predictors.layout
        if len(layout.terms) < 2:
            raise DataError("There are fewer than two terms, so there is nothing to cluster.")
        limits.require_square(len(layout.names), "The correlation matrix", "Select from fewer columns.")
        every = np.ones_like(self._chosen)
        correlations = term_bases(self._rules.judged(self._predictors)).correlations(every, every)
        joins = clustering.linkage(1 - correlations[np.triu(np.outer(every, every), 1)], "complete")
        threshold = self.threshold if self.criterion == "correlation" else None
        kept = pd.Series(self._chosen, layout.terms)
        return screening.dendrogram(joins, clustering.leaves_list(joins), kept, threshold, ax)

    @property
    def _misfit(self) -> str | None:
        return "root MSE" if self._error == "rmse" else self._error

    def _limits(self) -> dict[str, float]:
        """What the criterion was held against."""
        levels = self._rules.levels
        if levels is None:
            return {"threshold": self.threshold} if self.criterion in SCREENS else {}
        if self.direction == "backward":
            return {"to stay": levels.stay}
        if self.direction == "forward":
            return {"to enter": levels.enter}
        if levels.enter == levels.stay:
            return {"to enter or stay": levels.enter}
        return {"to enter": levels.enter, "to stay": levels.stay}

    @cached_property
    @one_thread_at_a_time()
    def _representation(self) -> pd.DataFrame:
        return representation(self._rules.judged(self._predictors), self._chosen).loc[self.dropped]
