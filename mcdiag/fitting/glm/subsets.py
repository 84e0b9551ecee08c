"""The exact search among a GLM's terms, and what a subset scores."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from statsmodels.genmod import families

from mcdiag.core.glm.likelihood import has_likelihood, has_unit_scale
from mcdiag.core.glm.scoring import NotConvergedError
from mcdiag.core.linalg import Mask
from mcdiag.core.search import refitted_subsets
from mcdiag.core.search.hierarchy import Hierarchy
from mcdiag.core.search.refitted_subsets import Fitter, Trial
from mcdiag.design.design import Design
from mcdiag.diagnostics.vif import largest_vif
from mcdiag.errors import DataError
from mcdiag.fitting.family import Family
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.wording import listing

TIE = 1e-7  # in -2 log-likelihood. A separated fit stops nearer than this to its limit
RELATIVE_TIE = 1e-9  # of the smallest model's deviance


def least_deviances(design: Design, family: Family, hierarchy: Hierarchy, best: int, max_size: int) -> list[list[Mask]]:
    """For each number of terms from 0, the ``best`` subsets."""
    fit = _fitter(design, family, lambda solved: solved.misfit)
    tie = RELATIVE_TIE * fit(hierarchy.required, None).misfit
    return refitted_subsets.best_of_each_size(fit, hierarchy, best, max_size, tie)


def least_information(design: Design, family: Family, hierarchy: Hierarchy, criterion: str) -> Mask:
    """The subset with the least AIC or BIC."""
    fit = _fitter(design, family, minus_twice_llf)
    return refitted_subsets.best_by_price(fit, hierarchy, np.diff(design.layout.starts), price(design, criterion), TIE)


def glm_scores(design: Design, family: Family, chosen: Mask) -> dict[str, Any]:
    """A separated subset's deviance is the limit that it approaches. Its weights vanish, so it has no VIFs."""
    fit = _fitted(design, family, chosen, None)
    has_criteria = has_likelihood(fit.specification.family)
    return {
        "deviance": fit.misfit if fit.converged or fit.misfit > TIE else 0.0,
        "aic": information(fit, "aic") if has_criteria else math.nan,
        "bic": information(fit, "bic") if has_criteria else math.nan,
        "max_vif": largest_vif(fit.predictors) if fit.converged and chosen.any() else math.nan,
        "separated": not fit.converged,
        "rank": int(fit.edf),
    }


def price(design: Design, criterion: str) -> float:
    """Of a coefficient."""
    return 2.0 if criterion == "aic" else math.log(design.as_fitted.nobs)


def information(fit: MaximumLikelihood, criterion: str) -> float:
    """AIC or BIC."""
    return minus_twice_llf(fit) + price(fit.design, criterion) * (fit.design.as_fitted.nobs - fit.df_resid)


def minus_twice_llf(fit: MaximumLikelihood) -> float:
    """As R finds it: at the dispersion deviance / n, and with 2 added for that unless Gaussian.

    So it rises with the deviance, as statsmodels', which is at Pearson's dispersion, need not.
    """
    specification, llf = fit.specification, fit.llf  # which refuses if the family has no likelihood
    family, likelihood = specification.family, fit.likelihood
    if has_unit_scale(family):
        return -2 * llf
    y, mean = likelihood.response, likelihood.mean(fit.point("select").eta)
    with np.errstate(all="ignore"):
        if isinstance(family, families.Gaussian):
            scale = fit.misfit / fit.design.as_fitted.nobs
            return float(-2 * family.loglike(y, mean, scale=scale, **specification.weights_of(fit.design)))
        scale = fit.misfit / likelihood.weights.sum()
        return float(2 - 2 * family.loglike(y, mean, scale=scale, freq_weights=likelihood.weights))


def _fitter(design: Design, family: Family, misfit: Callable[[MaximumLikelihood], float]) -> Fitter:
    def trial(terms: Mask, near: MaximumLikelihood | None) -> Trial:
        if not terms.any() and design.layout.intercept is None and design.effects is None:
            return Trial(0.0, 0, None)
        fit = _fitted(design, family, terms, near)
        return Trial(misfit(fit), int(fit.edf), fit)

    return trial


def _fitted(design: Design, family: Family, terms: Mask, near: MaximumLikelihood | None) -> MaximumLikelihood:
    subset = design.subset(terms)
    try:
        return cast("MaximumLikelihood", family.maximum(subset, near))
    except NotConvergedError as error:
        names = listing(subset.layout.terms) or "no terms"
        raise DataError(f"An exact search needs the smaller model with {names}. {error}") from None
