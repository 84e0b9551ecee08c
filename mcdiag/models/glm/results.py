"""The results of a GLM, by maximum likelihood or by Firth's penalised likelihood."""

from functools import cached_property
from typing import Any, NoReturn, Self, cast

import pandas as pd
from scipy import special

from mcdiag.core.inference import anova
from mcdiag.core.structure import SAMPLING
from mcdiag.design.design import Design, refuse_effects
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.errors import McdiagError, NoSuchResultError
from mcdiag.estimators.firth import Firth
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.models.glm.checks import checked_design, checked_fit, require_varying_groups
from mcdiag.models.glm.in_statsmodels import FROM_STATSMODELS, NEED_DUMMIES, OF_INFLUENCE, statsmodels_results
from mcdiag.report.blocks import Block
from mcdiag.results.summaries.glm import glm_blocks
from mcdiag.results.unshrunken import UnshrunkenResults
from mcdiag.slips import missing_attribute


class GLMResults(UnshrunkenResults):
    """A GLM's fit, with the attributes of statsmodels' ``GLMResults``, the diagnostics and the remedies.

    The diagnostics weight each row by its expected information, as R's car does.

    Examples
    --------
    >>> fit = mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit()
    >>> round(fit.deviance, 3), round(fit.vif().largest, 3)
    (10.059, 2.444)
    """

    _title = "Generalized Linear Model"

    def __getattr__(self, name: str) -> Any:
        if name not in FROM_STATSMODELS:
            return missing_attribute(self, name)
        self._solved.point(name)
        if name in NEED_DUMMIES:
            refuse_effects(self.design, f"statsmodels' {name}")
        if name == "get_margeff" or (name in OF_INFLUENCE and self.bse.isna().all()):
            self.underlying.require_finite(f"statsmodels' {name} has no meaning")
        if name == "get_margeff" and not self.design.structure.has_precisions:
            raise NoSuchResultError(
                "statsmodels' marginal effects would count each row once, whatever its weight. Take the weighted mean "
                "of the change in predict() instead."
            )
        return getattr(self._in_statsmodels, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FROM_STATSMODELS]

    @property
    def df_model(self) -> float:
        """The number of coefficients that are not aliased, with any fixed effects, less 1."""
        return self.nobs - self.df_resid - 1

    @property
    def scale(self) -> float:
        """The dispersion: 1 for binomial and counts, and otherwise ``pearson_chi2 / df_resid``."""
        return self._solved.scale

    @property
    def llf(self) -> float:
        """The log-likelihood, as statsmodels defines it."""
        return self._solved.llf

    @property
    def aic(self) -> float:
        """-2 llf + 2 for each coefficient that is not aliased."""
        return self._solved.aic

    @property
    def bic(self) -> float:
        """-2 llf + log n for each coefficient that is not aliased: statsmodels' ``bic_llf``."""
        return self._solved.bic

    @property
    def null_deviance(self) -> float:
        """The deviance of an intercept and the offset alone."""
        return self._solved.null_deviance

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic for all the slopes: the fall in deviance over ``scale``.

        Any fixed effects are in both models.
        """
        return (self._solved.baseline_deviance - self.deviance) / self.scale

    @property
    def llr_pvalue(self) -> float:
        """Of ``llr``, from chi-square with a degree of freedom for each slope."""
        if self.design.structure.weight_kind == SAMPLING:
            raise NoSuchResultError("A likelihood ratio has no p-value with sampling_weights. Use wald_test().")
        return float(special.chdtrc(self.df_model if self.design.effects is None else self.edf, self.llr))

    @property
    def prsquared(self) -> float:
        """McFadden's 1 - llf / llnull."""
        return float(1 - self.llf / self.llnull)

    @property
    def separation(self) -> list[Finding]:
        """A finding for each term that separates the response, or for a set of terms that do so together."""
        return self._solved.separation

    def wald_test_terms(self) -> pd.DataFrame:
        """A joint test of each term's columns: ``statistic`` (chi-square, or F if ``use_t``), ``pvalue`` and ``df``.

        Under an exact dependence only the estimable combinations of a term are tested.
        """
        layout, inference, rows = self.design.layout, self.underlying.inference, []
        for term in range(len(layout.terms)):
            test = anova.added_last(inference, layout.params_of(term))
            rows.append((test.fvalue * (1 if inference.use_t else test.df_num), inference.pvalue_of(test), test.df_num))
        return pd.DataFrame(rows, layout.terms, ["statistic", "pvalue", "df"])

    def firth(self) -> "FirthResults":
        """Refit by Firth's penalised likelihood, whose coefficients are finite even under separation.

        The penalty is half the log determinant of the information, and has nothing to tune. It is for a binomial fit
        with the logit, probit, cloglog or loglog link, and a Poisson fit with the log link.
        """
        if not self.underlying.family.has_firth_fit:
            raise McdiagError(
                "firth() is for a binomial fit with the logit, probit, cloglog or loglog link, and for a "
                f"Poisson fit with the log link. This fit is {self.design.formula.family}, with the "
                f"{type(self.family.link).__name__} link. For finite coefficients in any family, use ridge()."
            )
        refuse_effects(self.design, "firth(), whose penalty is on the effects too,")
        self._solved.point("firth()")
        return FirthResults(Fit.of(self.design, self.underlying.family, Firth()))

    @property
    def _solved(self) -> MaximumLikelihood:
        return cast("MaximumLikelihood", self.underlying.solved)

    @cached_property
    def _in_statsmodels(self) -> Any:
        return statsmodels_results(self._solved)

    def _blocks(self, alpha: float) -> list[Block]:
        return glm_blocks(self.underlying, self._solved, alpha, [])

    def _fit_to(self, design: Design) -> Self:
        family = cast("GLMFamily", self.underlying.family)
        if family.specification.trials is not None and design.formula.response != self.design.formula.response:
            raise McdiagError(
                "The trials of this wrapped fit belong to its response. For another response, start a new fit with "
                "mc.glm, and write any counts as cbind(successes, failures)."
            )
        if design.formula.response != self.design.formula.response:
            require_varying_groups(design, family)
        return self._showing(checked_fit(checked_design(design, family), family, self.underlying.estimator))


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

    _title = "Generalized Linear Model by Firth's Penalised Likelihood"

    @property
    def llr(self) -> NoReturn:
        """Refused: the fall in deviance is not that of a maximum of the likelihood."""
        raise NoSuchResultError("Firth's fit has no likelihood-ratio test of all the slopes. Use wald_test().")

    def importance(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refused, for the same reason."""
        raise McdiagError("importance() compares fits by maximum likelihood. Call it on the fit without firth().")

    def _blocks(self, alpha: float) -> list[Block]:
        notes = [
            "The tests and intervals come from the profile of the penalised likelihood, so they do not follow from "
            "coef and std err, and an interval need not be symmetric."
        ]
        if self.design.covariance.needs_rows:
            notes.append(
                "Each is widened as much as its standard error is by the robust covariance, which is never allowed to "
                "be smaller than the model's own."
            )
        return glm_blocks(self.underlying, self._solved, alpha, notes)
