"""Trying a remedy on a fit, and the test that it must pass if it gives anything up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.advice.case import Case
from mcdiag.core.inference.wald import LEVEL
from mcdiag.core.linalg import Mask, ratio
from mcdiag.design.design import Design, Step
from mcdiag.diagnostics.diagnosis.findings import term_pvalues
from mcdiag.diagnostics.vif import inflation_by_term
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.wording import in_prose


@dataclass(frozen=True, eq=False)
class Trial:
    """A ``fit`` that ``code`` gives. The ``case`` is the user's, from which all trials start."""

    case: Case
    fit: Fit
    code: str = "fit"

    @property
    def design(self) -> Design:
        return self.fit.design

    def after(self, step: Step) -> "Trial":
        if not (design := step.applied(self.design)).has_error_df and self.design.has_error_df:
            raise DataError("There are too few rows for these terms.")
        fit = self.fit.refit(design)
        if not fit.solved.converged:
            raise DataError("These terms separate the response.")
        return Trial(self.case, fit, self.code + step.code)

    @cached_property
    def largest_vif(self) -> float:
        """Of the terms concerned. Under a focus a trial only recodes, so each term keeps its place."""
        vifs = inflation_by_term(self.fit.predictors)
        return float((vifs if self.case.focus is None else vifs[self.case.focus]).max(initial=1.0))

    @property
    def helps(self) -> bool:
        return self.case.helps(self.largest_vif)

    @cached_property
    def for_claims(self) -> "Trial":
        """With the safer errors, if the fit's own are too small."""
        fit = self.fit
        if not fit.has_short_limits(LEVEL):
            return self
        safer = fit.safer()
        return self if safer is fit else Trial(self.case, safer, self.code + ".safer()")

    @cached_property
    def significant(self) -> Mask:
        """The terms that are so alone."""
        return np.asarray(term_pvalues(self.fit.predictors, self.fit.inference) < LEVEL)

    def gain(self, other: Fit) -> float:
        """How far C(p), or a GLM's AIC, falls in another fit to these rows."""
        ours, theirs = self.fit.solved, other.solved
        return float(2 * (ours.edf - theirs.edf) - ratio(theirs.misfit - ours.misfit, ours.scale))

    def gain_in_words(self, gain: float) -> str:
        return f"the estimated error of the fit falls ({self.fit.family.criterion} by {in_prose(gain, 2)})"

    def overturns(self, other: Fit) -> bool:
        """Whether another fit takes a significant coefficient out of this one's 95% interval."""
        layout, others = self.design.layout, other.params.to_dict()
        slopes = self.fit.solved.slopes
        margins = layout.slopes_of(self.fit.inference.margins(LEVEL))
        moves = np.abs(np.array([others.get(name, np.nan) for name in layout.names]) - slopes)
        return bool(((np.abs(slopes) > margins) & (moves > margins)).any())
