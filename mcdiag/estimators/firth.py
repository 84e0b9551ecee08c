"""Firth's penalised likelihood, whose tests and intervals come from its profiles."""

from dataclasses import replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from mcdiag.core.glm import firth
from mcdiag.core.glm.scoring import NotConvergedError
from mcdiag.core.inference.wald import LEVEL, Inference
from mcdiag.core.linalg import Array, lengths
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError
from mcdiag.fitting.estimator import Estimator, Plain
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.fitting.glm.specification import Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.solved import Solved


class Firth(Estimator):
    can_absorb_effects = False  # its penalty is on them too

    def label(self, family: Family) -> str:
        return "firth"

    def solve(self, design: Design, family: Family) -> Solved:
        """The penalised likelihood may have several peaks, so the start is always the same."""
        glm = cast("GLMFamily", family)
        try:
            unpenalised = glm.maximum(design).point("firth()").coordinates
        except NotConvergedError:
            unpenalised = None
        profiles = firth.Firth(glm.specification.scoring(design, design.solution), unpenalised)
        return FirthMaximum(design, replace(glm.specification, observed=False), profiles)

    def unbiased(self) -> Estimator:
        return Plain()


class FirthMaximum(MaximumLikelihood):
    has_wald_tests = False
    from_rows = (*MaximumLikelihood.from_rows, "tvalues")

    def __init__(self, design: Design, specification: Specification, profiles: firth.Firth) -> None:
        super().__init__(design, specification, profiles.maximum.point)
        self._profiles = profiles
        self._limits: dict[float, Array] = {}

    @cached_property
    def inference(self) -> Inference:
        """Rows that are fitted all but perfectly have no residuals to speak of, so a sandwich may only add variance."""
        working = self.predictors
        inference = self._inference(working, working.least_squares)
        if not self.design.covariance.needs_rows or inference.meat is None:
            return inference
        variances, axes = np.linalg.eigh(inference.meat)
        model_based = 1 / working.as_fitted.lengths[-1] ** 2
        return replace(inference, meat=(axes * np.maximum(variances, model_based)) @ axes.T)

    @cached_property
    def tvalues(self) -> Array:
        """The signed root of each penalised likelihood-ratio statistic."""
        roots = np.full(len(self._widening), np.nan)
        for j in np.flatnonzero(np.isfinite(self._widening)):
            roots[j] = self._profiles.signed_root(self._contrasts[j]) / self._widening[j]
        return roots

    def limits(self, alpha: float) -> Array:
        """The values that the penalised likelihood-ratio test does not reject."""
        if alpha in (0, 1):
            return super().limits(alpha)
        if alpha not in self._limits:
            self.point("An interval at a new level")
            goals = self.inference.critical_values(alpha, self.cov_root) * self._widening
            ends = np.full((len(goals), 2), np.nan)
            for j in np.flatnonzero(np.isfinite(goals)):
                ends[j] = [self._profiles.limit(self._contrasts[j], side * goals[j]) for side in (-1, 1)]
            self._limits[alpha] = ends
        return self._limits[alpha]

    def diagnosed(self, checks_signs: bool) -> tuple[Design, None]:
        """Wald's tests can miss the very effects that separate the response, so a diagnosis quotes none."""
        if checks_signs:
            raise McdiagError("Signs are not checked in Firth's fit. Leave out expected_signs.")
        return self.predictors, None

    def without_rows(self) -> Self:
        self.limits(LEVEL)
        twin = super().without_rows()
        vars(twin).pop("_profiles", None)
        return twin

    def _working(self, observed: bool) -> Design:
        """With the penalty's part in each row's score, the weighted least-squares fit is Firth's."""
        point = self.point("The information")._replace(score=self._profiles.maximum.score)
        return working_design(self.design, self.likelihood, point, False, self.slopes)

    @cached_property
    def _contrasts(self) -> Array:
        """Each coefficient as a combination of the coordinates."""
        return self.design.least_squares.cov_root

    @cached_property
    def _widening(self) -> Array:
        """Each standard error over the model-based one, as in Rao and Scott's correction. NaN where there is none."""
        return np.asarray(self.bse / lengths(self.cov_root.T))
