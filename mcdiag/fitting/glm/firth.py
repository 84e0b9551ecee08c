"""A GLM fitted by Firth's penalised likelihood, whose tests and intervals come from the profiles of that."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import number
from mcdiag.core.glm.firth import Firth
from mcdiag.core.glm.scoring import NotConvergedError, Point
from mcdiag.core.inference.wald import LEVEL, Inference
from mcdiag.core.linalg import Array, lengths
from mcdiag.core.search.selection import SCREENS
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import McdiagError, NoSuchResultError
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.models.glm.results import GLMResults
from mcdiag.models.glm.selection import LikelihoodSelector


class FirthResults(GLMResults):
    """What a GLM's ``firth`` returns. It is used as the plain fit is, and its coefficients are always finite.

    ``tvalues``, ``pvalues`` and ``conf_int`` come from the profile of the penalised likelihood. Every other test and
    interval is Wald's. ``deviance``, ``llf`` and ``aic`` are at these estimates, and leave out the penalty.

    Examples
    --------
    >>> fit = mc.glm("am ~ wt", mc.datasets.load("mtcars"), family="binomial").fit().firth()
    >>> fit.conf_int().loc["wt"].round(2).tolist()
    [-6.43, -1.45]
    """

    label = "firth"
    is_plain = False
    safer_tests = None  # they are Wald's, and so no safer than the profile's
    _title = "Generalized Linear Model by Firth's Penalised Likelihood"

    @cached_property
    def inference(self) -> Inference:  # type: ignore[override]
        """Rows that are fitted all but perfectly have no residuals to speak of, so a sandwich may only add variance.

        :meta private:
        """
        working = self.predictors
        inference = self._inference(working, Estimate.least_squares(working.solution))
        if not self.design.covariance.needs_rows or inference.meat is None:
            return inference
        variances, axes = np.linalg.eigh(inference.meat)
        model_based = 1 / working.as_fitted.lengths[-1] ** 2
        return replace(inference, meat=(axes * np.maximum(variances, model_based)) @ axes.T)

    @property
    def tvalues(self) -> "pd.Series[float]":
        """The signed root of the penalised likelihood-ratio statistic for each coefficient."""
        return self._by_param(self._signed_roots)

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided, of ``tvalues``."""
        return self._by_param(self.inference.two_sided(self._signed_roots, self.inference.estimate.cov_root))

    @property
    def llr(self) -> NoReturn:
        """Refused: the fall in deviance is not that of a maximum of the likelihood."""
        raise NoSuchResultError("Firth's fit has no likelihood-ratio test of all the slopes. Use wald_test().")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The values that the penalised likelihood-ratio test does not reject, in columns 0 and 1."""
        if (alpha := number("alpha", alpha, 0, 1)) in (0, 1):
            return super().conf_int(alpha)
        if alpha not in self._intervals:
            self._at_maximum("An interval at a new level")
            goals = self.inference.critical_values(alpha, self.inference.estimate.cov_root) * self._widening
            ends = np.full((len(goals), 2), np.nan)
            for j in np.flatnonzero(np.isfinite(goals)):
                ends[j] = [self._firth.limit(self._contrasts[j], side * goals[j]) for side in (-1, 1)]
            self._intervals[alpha] = ends
        return pd.DataFrame(self._intervals[alpha], self.design.layout.param_names, copy=True)

    def diagnosis(self, question: Question, user_code: UserCode) -> Diagnosis:
        """Wald's tests can miss the very effects that separate the response, so it quotes none.

        :meta private:
        """
        if question.expected_signs:
            raise McdiagError("Signs are not checked in Firth's fit. Leave out expected_signs.")
        return Diagnosis(self.predictors, None, question, user_code, copy.copy(self))

    def unshrunken(self, design: Design) -> GLMResults:
        """:meta private:"""
        return GLMResults(design, self.specification)

    def remove_data(self) -> None:
        """Discard the rows. The summary, the diagnostics and predictions for new rows still work."""
        self.to_frame(LEVEL)
        super().remove_data()
        vars(self).pop("_firth", None)

    def _maximum(self, design: Design, specification: Specification, near: Point | None) -> Point:
        """The penalised likelihood may have several peaks, so the start is always the same."""
        try:
            unpenalised = super()._maximum(design, specification, None).coordinates
        except NotConvergedError:
            unpenalised = None
        self._firth = Firth(specification.scoring(design, design.solution), unpenalised)
        self._intervals: dict[float, Array] = {}
        return self._firth.maximum.point

    def _working(self, observed: bool) -> Design:
        """With the penalty's part in each row's score, the weighted least-squares fit is Firth's."""
        point = self._at_maximum("The information")._replace(score=self._firth.maximum.score)
        return working_design(self.design, self._likelihood, point, False, self._slopes)

    def _bias(self) -> None:
        """The penalty removes it."""

    def _test_notes(self) -> list[str]:
        notes = [
            "The tests and intervals come from the profile of the penalised likelihood, so they do not follow from "
            "coef and std err, and an interval need not be symmetric."
        ]
        if self.design.covariance.needs_rows:
            notes.append(
                "Each is widened as much as its standard error is by the robust covariance, which is never allowed to "
                "be smaller than the model's own."
            )
        return notes

    def _measure(self, players: Players) -> Measure:
        raise McdiagError("importance() compares fits by maximum likelihood. Call it on the fit without firth().")

    def _selector(self, rules: Rules) -> LikelihoodSelector:
        if rules.criterion not in SCREENS:
            raise McdiagError(
                f"criterion={rules.criterion!r} compares fits by maximum likelihood. Select from the fit without "
                'firth(), and call firth() on its results. Or use criterion="vif".'
            )
        return super()._selector(rules)

    @cached_property
    def _contrasts(self) -> Array:
        """Each coefficient as a combination of the coordinates."""
        return Estimate.least_squares(self.design.solution).cov_root

    @cached_property
    def _widening(self) -> Array:
        """Each standard error over the model-based one, as in Rao and Scott's correction. NaN where there is none."""
        return np.asarray(self.inference.bse / lengths(self.inference.estimate.cov_root.T))

    @cached_property
    def _signed_roots(self) -> Array:
        roots = np.full(len(self._widening), np.nan)
        for j in np.flatnonzero(np.isfinite(self._widening)):
            roots[j] = self._firth.signed_root(self._contrasts[j]) / self._widening[j]
        return roots
