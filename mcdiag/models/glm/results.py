"""A GLM fitted by maximum likelihood."""

import copy
import functools
import itertools
import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import choice, number
from mcdiag.core.glm.likelihood import has_firth_fit, link_name
from mcdiag.core.glm.scoring import Point, Scoring
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Mask, ratio
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.structure import SAMPLING
from mcdiag.design.design import Design, require_response
from mcdiag.diagnostics.diagnosis.dependencies import warn_of_aliasing
from mcdiag.diagnostics.diagnosis.findings import Finding
from mcdiag.diagnostics.estimable import Estimable
from mcdiag.diagnostics.importance.players import Players
from mcdiag.diagnostics.importance.shares import Measure
from mcdiag.diagnostics.screening import Rules
from mcdiag.errors import DataError, McdiagError, NoSuchResultError, warn
from mcdiag.fitting.glm.bias import NOTABLE_BIAS, first_order_bias, is_negligible
from mcdiag.fitting.glm.families import (
    cure_for_separation,
    require_plain_weights,
    require_suitable_response,
    with_trials,
)
from mcdiag.fitting.glm.importance import deviance_measure
from mcdiag.fitting.glm.limit import limiting_inference, without_weight
from mcdiag.fitting.glm.specification import GLMFit, Specification
from mcdiag.fitting.glm.working import working_design
from mcdiag.fitting.safer import Bias
from mcdiag.models.glm.in_statsmodels import FROM_STATSMODELS, WaldTests, prediction, statsmodels_results
from mcdiag.models.glm.selection import LikelihoodSelector
from mcdiag.models.glm.shrunken import ShrunkenGLMResults, pcr, ridge
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.summary import Summary
from mcdiag.results.plots.pairs import JointPlots
from mcdiag.results.summaries.glm import glm_blocks
from mcdiag.results.unshrunken import UnshrunkenResults
from mcdiag.slips import missing_attribute
from mcdiag.wording import agreeing, counted, listing

if TYPE_CHECKING:
    from mcdiag.fitting.glm.firth import FirthResults

_ONE_STEP = (
    "The F tests, the correlations with the response and the effects of leaving something out are approximate. "
    "They come from a weighted linear regression that mimics the GLM."
)
_UNWEIGHTED = "The fit gives no weight to rows that it fits perfectly, so collinearity is judged without its weights."


class GLMResults(GLMFit, UnshrunkenResults, JointPlots, WaldTests):
    """A GLM's fit, with the attributes of statsmodels' ``GLMResults``, the diagnostics and the remedies.

    The diagnostics weight each row by its expected information, as R's car does.

    Examples
    --------
    >>> fit = mc.glm("am ~ wt + hp", mc.datasets.load("mtcars"), family="binomial").fit()
    >>> round(fit.deviance, 3), round(fit.vif().largest, 3)
    (10.059, 2.444)
    """

    label = "glm"
    is_plain = True
    _title = "Generalized Linear Model"

    def __init__(self, design: Design, specification: Specification, near: Point | None = None) -> None:
        point = self._maximum(design, specification, near)
        super().__init__(design, specification, design.solution, point)
        self.converged = not point.is_separated
        self.df_resid, self.df_model = self.nobs - len(point.coordinates), len(point.coordinates) - 1

    def __getattr__(self, name: str) -> Any:
        if name not in FROM_STATSMODELS:
            return missing_attribute(self, name)
        self._at_maximum(name)
        if name == "get_margeff" and not self.design.structure.has_precisions:
            raise NoSuchResultError(
                "statsmodels' marginal effects would count each row once, whatever its weight. Take the weighted mean "
                "of the change in predict() instead."
            )
        return getattr(self._in_statsmodels, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FROM_STATSMODELS]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_in_statsmodels"}

    @cached_property
    def predictors(self) -> Design:
        """:meta private:"""
        return self._working(observed=False)

    @cached_property
    def inference(self) -> Inference:  # type: ignore[override]
        """:meta private:"""
        if not self.converged:
            return self._limiting_inference()
        working = self._working(observed=True) if self.specification.observed else self.predictors
        return self._inference(working, Estimate.least_squares(working.solution))

    @property
    def scale(self) -> float:
        """The dispersion: 1 for binomial and counts, and otherwise ``pearson_chi2 / df_resid``."""
        return self._dispersion(self.df_resid)

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors; NaN for an aliased column, and for a coefficient that separation leaves unknown."""
        return self._by_param(self.inference.bse)

    @property
    def tvalues(self) -> "pd.Series[float]":
        """``params / bse``."""
        return self.params / self.bse

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided, from the normal distribution unless ``use_t``."""
        return self._by_param(self.inference.pvalues)

    @property
    def use_t(self) -> bool:
        """Whether tests use t, as they do with ``cluster``."""
        return self.design.covariance.use_t

    @cached_property
    def llf(self) -> float:
        """The log-likelihood, as statsmodels defines it."""
        likelihood, trials = self._likelihood, self.specification.trials_of(self.design)
        weights = self.specification.weights_of(self.design)
        is_linear = self.design.formula.family == "Gaussian" and link_name(self.family) == "identity"
        scale = self.deviance / self.nobs if is_linear else self.scale
        mean = likelihood.mean(self._at_maximum("llf").eta)
        with np.errstate(all="ignore"):
            return float(with_trials(self.family, trials).loglike(likelihood.response, mean, scale=scale, **weights))

    @property
    def aic(self) -> float:
        """-2 llf + 2 for each coefficient that is not aliased."""
        return -2 * self.llf + 2 * (self.df_model + 1)

    @property
    def bic(self) -> float:
        """-2 llf + log n for each coefficient that is not aliased: statsmodels' ``bic_llf``."""
        return -2 * self.llf + math.log(self.nobs) * (self.df_model + 1)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance of an intercept and the offset alone."""
        ones = np.full((self.design.as_fitted.row_count, 1), 1 / math.sqrt(self.design.as_fitted.weight))
        return Scoring(ones, self._likelihood).maximum(np.zeros(1)).deviance

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic for all the slopes: the fall in deviance over ``scale``."""
        return (self.null_deviance - self.deviance) / self.scale

    @property
    def llr_pvalue(self) -> float:
        """Of ``llr``, from chi-square on ``df_model`` degrees of freedom."""
        if self.design.structure.weight_kind == SAMPLING:
            raise NoSuchResultError("A likelihood ratio has no p-value with sampling_weights. Use wald_test().")
        return float(special.chdtrc(self.df_model, self.llr))

    @property
    def prsquared(self) -> float:
        """McFadden's 1 - llf / llnull."""
        return float(1 - self.llf / self.llnull)

    @cached_property
    def separation(self) -> list[Finding]:
        """A finding for each term that separates the response, or for a set of terms that do so together."""
        if self.converged:
            return []
        layout, findings = self.design.layout, list[Finding]()
        separation = self.specification.separation(self.design, self._at_maximum("separation").eta)
        for numbers, count in separation.culprits(layout.owners):
            terms = [layout.terms[term] for term in numbers]
            message = (
                f"{listing(terms)} {'predicts' if len(terms) == 1 else 'together predict'} "
                f"{self.design.formula.response} perfectly in {counted(count, 'row')}."
            )
            if not findings:
                message += f" This is separation, not collinearity. {self._what_runs_off()}"
            findings.append(Finding("separation", terms, float(count), 0.0, message))
        return findings

    def paper_rows(self) -> dict[str, float | str]:
        """:meta private:"""
        explained = {"Deviance R-squared": 1 - self.deviance / self.null_deviance} if self.null_deviance else {}
        return {**super().paper_rows(), **explained}

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals, in columns 0 and 1."""
        margins = self.inference.margins(number("alpha", alpha, 0, 1))
        return pd.DataFrame({0: self.params - margins, 1: self.params + margins})

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``."""
        root, names = self.inference.estimate.cov_root, self.design.layout.param_names
        return pd.DataFrame(self.inference.covariance(root, root), names, names)

    def get_prediction(self, exog: Any = None, *, offset: Any = None, exposure: Any = None) -> Any:
        """statsmodels' errors and intervals for the mean. The arguments are those of ``predict``."""
        return prediction(self, exog, offset, exposure)

    def estimable(self) -> Estimable:
        """What the data do determine: the effects, on the link's scale, of moving collinear predictors together."""
        if self.separation:
            raise DataError(f"estimable() does not work under separation. {cure_for_separation(self.family)}")
        response, link = self.design.formula.response, link_name(self.family)
        scale = {"logit": "the log-odds of", "log": "the log of the fitted", "identity": "the fitted"}
        return Estimable(self.design, self.inference, f"{scale.get(link, 'the linear predictor of')} {response}")

    def diagnosis(self, question: Question, user_code: UserCode) -> Diagnosis:
        """:meta private:"""
        fit = copy.copy(self)  # which keeps its rows if this fit discards them
        if self.separation:
            if question.expected_signs:
                raise DataError("Signs are not checked under separation. Leave out expected_signs.")
            unweighted = replace(self.design, notes=(*self.design.notes, _UNWEIGHTED))
            return Diagnosis(unweighted, None, question, user_code, fit, self.separation)
        inference = self.inference
        if self.specification.observed and self.design.source.has_rows:
            inference = self._inference(self.predictors, Estimate.least_squares(self.predictors.solution))
        working = replace(self.predictors, notes=(*self.design.notes, _ONE_STEP))
        return Diagnosis(working, inference, question, user_code, fit)

    def firth(self) -> "FirthResults":
        """Refit by Firth's penalised likelihood, whose coefficients are finite even under separation.

        The penalty is half the log determinant of the information, and has nothing to tune. It is for a binomial fit
        with the logit, probit, cloglog or loglog link, and a Poisson fit with the log link.
        """
        from mcdiag.fitting.glm.firth import FirthResults

        if not has_firth_fit(self.family):
            raise McdiagError(
                "firth() is for a binomial fit with the logit, probit, cloglog or loglog link, and for a "
                f"Poisson fit with the log link. This fit is {self.design.formula.family}, with the "
                f"{type(self.family.link).__name__} link."
            )
        self._at_maximum("firth()")
        return FirthResults(self.design, replace(self.specification, observed=False))

    def ridge(
        self, k: float | str | None = None, *, cv: Any = None, seed: int | None = None, one_se: bool = False
    ) -> ShrunkenGLMResults:
        """Minimise deviance + k sum (d_j b_j)^2, with d_j the length of the centred column: glmnet's ``lambda``.

        ``k`` is a number, ``"loo"`` (leave-one-out, by one Newton step) or ``"cv"`` (which refits, and takes
        ``cv``, ``seed`` and ``one_se`` as :meth:`Ridge.fit` does). The default is ``"cv"`` where rows are grouped
        or ordered, and otherwise ``"loo"``.
        """
        return ridge(self.design, self.specification, k, cv=cv, seed=seed, one_se=one_se)

    def pcr(
        self, n_components: int | None = None, *, cv: Any = None, seed: int | None = None, one_se: bool = False
    ) -> ShrunkenGLMResults:
        """The GLM on the predictors' first principal components; by default as many as cross-validation chooses."""
        return pcr(self.design, self.specification, n_components, cv=cv, seed=seed, one_se=one_se)

    def measures(self) -> dict[str, float]:
        """``deviance``, ``edf`` and ``max_vif``, as :func:`mcdiag.compare` shows them."""
        return {"deviance": self.deviance, "edf": self.design.solution.rank, "max_vif": self.vif().largest}

    def refit(self, design: Design) -> Self:
        """:meta private:"""
        return type(self)(design, self.specification)

    def neighbour(self, design: Design) -> Self:
        """The fit to the same rows with a term more or less, which starts from this one.

        :meta private:
        """
        return type(self)(design, self.specification, self._point)

    def remove_data(self) -> None:
        """Discard the rows. The summary, the diagnostics and predictions for new rows still work."""
        self._make_own_tests()
        for name in ("inference", "predictors", "llf", "null_deviance", "pearson_chi2", "separation", "_runs_off"):
            getattr(self, name)
        _ = self.safer_tests  # its bias needs the rows
        self.predictors, self.inference = self.predictors.without_rows(), self.inference.without_rows()
        vars(self).pop("_in_statsmodels", None)
        self._discard_rows()

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each coefficient."""
        bounds, vif = self.conf_int(alpha), self.vif("column").to_frame()["vif"].to_numpy()
        vif = np.where(self._runs_off, np.nan, self.design.layout.per_param(vif))
        tests = {"estimate": self.params, "se": self.bse, "t": self.tvalues, "p": self.pvalues}
        table = pd.DataFrame({**tests, "lower": bounds[0], "upper": bounds[1], "vif": vif})
        return with_full_model(table, self.design, alpha)

    def summary(
        self, *, style: str = "default", alpha: float | None = None, digits: int | None = None, width: int | None = None
    ) -> Summary:
        """The fit, its coefficients with their VIFs, and the verdict on collinearity."""
        if choice("style", style, ("default", "paper")) == "paper":
            if alpha is not None:
                raise McdiagError('style="paper" has no intervals, so it takes no alpha. Leave it out.')
            return paper_summary({self.label: self}, digits, width)
        alpha = 0.05 if alpha is None else alpha
        return Summary(self._title, glm_blocks(self, self._model_facts(), alpha, self._test_notes()), digits, width)

    def _maximum(self, design: Design, specification: Specification, near: Point | None) -> Point:
        def is_separated(eta: np.ndarray) -> bool:
            return bool(specification.separation(design, eta).rows_separated(design.solution.kept).any())

        scoring = specification.scoring(design, design.solution)
        return scoring.maximum_near(near, np.zeros(scoring.scores.shape[1]), is_separated)

    @cached_property
    def _runs_off(self) -> Mask:
        return np.zeros(len(self.params), dtype=bool) if self.converged else np.isinf(self.limiting_params())

    def _what_runs_off(self) -> str:
        names = list(itertools.compress(self.design.layout.param_names, self._runs_off))
        shown = agreeing(names, "The value shown is", "The values shown are")
        stopped = f"{shown} only where the fitting stopped, with no valid standard error or test."
        if len(names) == self.design.solution.rank + self.design.layout.first_slope:
            return f"No coefficient can be estimated. {stopped}"
        return (
            f"The {agreeing(names, 'coefficient', 'coefficients')} of {listing(names)} cannot be estimated. {stopped} "
            f"The other coefficients are those of a fit to the {counted(int((~self._perfect_rows()).sum()), 'row')} "
            "whose response is not predicted perfectly."
        )

    def _limiting_inference(self) -> Inference:
        point, perfect = self._at_maximum("The information"), self._perfect_rows()
        if self.specification.observed:
            point = point._replace(information=self._likelihood.observed_information(point.eta))
        working = working_design(self.design, self._likelihood, without_weight(point, perfect), False, self._slopes)
        return limiting_inference(working, perfect, self._inference)

    def _bias(self) -> Bias | None:
        if self._point is None or not self.converged or not self._likelihood.has_unit_scale:
            return None
        if is_negligible(self.predictors):
            return None
        bias = first_order_bias(self.predictors, self._likelihood, self._point.eta)
        shares = np.where(np.abs(bias) > NOTABLE_BIAS * self.inference.bse, ratio(bias, self._params), 0.0).clip(0, 1)
        explanation = (
            "With few rows or events for each coefficient, maximum likelihood gives estimates that are too large. "
            "Each interval is stretched towards 0 to allow for that."
        )
        return Bias(shares, explanation, in_proportion=True) if shares.any() else None

    def _test_notes(self) -> list[str]:
        return []

    def _fit_to(self, design: Design) -> Self:
        if self.specification.trials is not None and design.formula.response != self.design.formula.response:
            raise McdiagError(
                "The trials of this wrapped fit belong to its response. For another response, start a new fit with "
                "mc.glm, and write any counts as cbind(successes, failures)."
            )
        return checked_fit(checked_design(design, self.specification), self.specification, type(self))  # type: ignore[return-value]

    def _require_errors(self) -> None:
        if self.separation:
            raise DataError(f"No confidence region is drawn under separation. {cure_for_separation(self.family)}")

    def _measure(self, players: Players) -> Measure:
        return deviance_measure(self, players)

    def _selector(self, rules: Rules) -> LikelihoodSelector:
        self._at_maximum("select")
        return LikelihoodSelector(rules, functools.partial(type(self), specification=self.specification))

    def _working(self, observed: bool) -> Design:
        point = self._at_maximum("The information")
        return working_design(self.design, self._likelihood, point, observed, self._slopes if self.converged else None)

    @cached_property
    def _in_statsmodels(self) -> Any:
        return statsmodels_results(self)


def checked_design(design: Design, specification: Specification) -> Design:
    if design.formula.response is None or not design.formula.offsets:
        require_response(design)
    require_suitable_response(design, specification.family)
    require_plain_weights(design, specification.family)
    if not design.solution.rank and not design.formula.intercept:
        raise McdiagError("The model has no terms and no intercept, so there is nothing to fit.")
    return design


def checked_fit(design: Design, specification: Specification, estimator: type[GLMResults] = GLMResults) -> GLMResults:
    """With the refusals and warnings of a fit that the user asks for. A saturated table of counts is allowed."""
    if design.is_wide or not (design.has_error_df or specification.likelihood(design).has_unit_scale):
        raise DataError(
            f"Too few rows: {counted(design.as_fitted.nobs, 'row')} for "
            f"{counted(len(design.layout.param_names), 'coefficient')}. Use fewer terms, or mc.glm(...).ridge()."
        )
    fit = estimator(design, specification)
    warn_of_aliasing(design)
    for finding in fit.separation[:1]:
        warn(f"{finding.message} {cure_for_separation(specification.family)}")
    return fit
