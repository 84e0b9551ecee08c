"""statsmodels' NegativeBinomial and zero-inflated fits.

Their own Hessians are not used: some leave out the terms that link the two parts, and the numerical
ones depend on the columns' units. Each row's log likelihood is differenced in its linear predictors.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from mcdiag.adapters.columns import slopes_among, statsmodels_slopes, terms_in_spec
from mcdiag.adapters.kinds import fit_facts, require_plain_results
from mcdiag.adapters.statsmodels_design import design_from_formula_model
from mcdiag.core.inference.information import (
    Root,
    curvatures,
    information_blocks,
    marginal,
    root_of_information,
    side_by_side,
)
from mcdiag.core.linalg import Array
from mcdiag.design.predictors import Predictors
from mcdiag.design.sources.from_covariance import Estimates, estimates

NEARLY_POISSON = 1e-3  # the largest excess of a variance over its mean, as a share of the mean
NO_EXTRA_ZEROS = 0.1  # expected among all the rows; with fewer, the inflation is on its way to minus infinity


class Counts:
    """The distribution of the counts, near the fit. A shift moves log(mu) and then, if there is one, alpha."""

    def __init__(self, model: Any, params: Array) -> None:
        width, name = model.exog.shape[1], type(model).__name__
        self.counts, self.log_mean = model.endog, np.log(model.predict(params))
        self.alpha = params[width] if len(params) > width else 0.0
        self.is_generalised = name == "GeneralizedPoisson"
        self.power = 0 if name in ("Poisson", "NegativeBinomial") else model.parameterization
        if name == "NegativeBinomialP":
            self.power -= 1
        largest = np.exp(self.power * self.log_mean).max()
        self.alpha_unit = 1 / largest if self.is_generalised else self.alpha
        self.has_alpha = self.is_generalised or self.alpha * largest > NEARLY_POISSON

    def designs(self, columns: Array) -> list[Array]:
        """One for each shift."""
        return [columns, np.ones((len(columns), 1))] if self.has_alpha else [columns]

    def loglikes(self, shifts: Array) -> Array:
        y, log_mean = self.counts, self.log_mean + shifts[0]
        mean = np.exp(log_mean)
        if not self.has_alpha:
            return np.asarray(y * log_mean - mean - special.gammaln(y + 1))
        excess = (self.alpha + shifts[1] * self.alpha_unit) * mean**self.power
        if self.is_generalised:
            rate = (mean + excess * y) / (1 + excess)
            return np.asarray(log_mean - np.log1p(excess) + (y - 1) * np.log(rate) - rate - special.gammaln(y + 1))
        size = mean / excess
        ways = -np.log(y + size) - special.betaln(size, y + 1)
        return np.asarray(ways + y * np.log(excess) - (y + size) * np.log1p(excess))


def negative_binomial(result: Any) -> Predictors:
    """NB2 and the geometric have the weights mu / (1 + alpha mu), as in R's glm.nb. NB1 has no such form."""
    require_plain_results(result, "NegativeBinomialResults", "CountResults")
    model, params = result.model, np.asarray(result.params)
    if model.loglike_method == "nb1":
        slopes = statsmodels_slopes(model)
        counts = Counts(model, params)
        nobs = len(model.exog)
        root = marginal(_root(counts.designs(slopes.with_ones), counts.loglikes), slopes.after_ones)
        return estimates(root, slopes.names, slopes.terms, nobs, fit_facts("NegativeBinomial", nobs))
    mean, alpha = model.predict(params), params[-1] if model.loglike_method == "nb2" else 1.0
    design = design_from_formula_model(model, mean / (1 + alpha * mean), response=False, reread=True)
    return replace(design, weighting="the NegativeBinomial fit's expected information")


def zero_inflated(result: Any) -> Estimates:
    """Each part is judged by its own slopes' block of V, so a predictor in both is not collinear with itself."""
    model, name = result.model, type(result.model).__name__
    require_plain_results(result, f"{name.removesuffix('P')}Results")
    params = np.asarray(result.params)
    first = model.k_inflate
    nobs = len(model.exog)
    names = [str(name) for name in model.exog_names[:first]]
    plain = [name.removeprefix("inflate_") for name in names]
    spec = getattr(model.model_infl.data.orig_exog, "design_info", None)  # if patsy.dmatrix made the columns
    terms = [f"inflate_{term}" for term in terms_in_spec(plain, spec)]
    zeros = slopes_among(model.exog_infl, names, terms, f"The inflation part of this {name} fit")
    main, counts = statsmodels_slopes(model, first_name=first), Counts(model.model_main, params[first:])
    linear = model.exog_infl @ params[:first]
    log_cdf = special.log_expit if model.inflation == "logit" else special.log_ndtr

    def loglikes(shifts: Array) -> Array:
        counted = log_cdf(-linear - shifts[0]) + counts.loglikes(shifts[1:])
        inflated = np.where(model.endog == 0, log_cdf(linear + shifts[0]), -np.inf)
        return np.asarray(np.logaddexp(inflated, counted))

    if np.exp(log_cdf(linear)).sum() < NO_EXTRA_ZEROS:
        root = marginal(_root(counts.designs(main.with_ones), counts.loglikes), main.after_ones)
        note = "The fit finds no extra zeros, so its inflation part has no usable estimates and is left out."
        return estimates(root, main.names, main.terms, nobs, [*fit_facts(name, nobs), ("Note", note)])
    root = _root([zeros.with_ones, *counts.designs(main.with_ones)], loglikes)
    parts = [marginal(root, len(zeros.names) + 1 + main.after_ones), marginal(root, zeros.after_ones)]
    facts = [*fit_facts(name, nobs), ("Note", "The count part and the inflation part are judged separately.")]
    return estimates(side_by_side(parts), main.names + zeros.names, main.terms + zeros.terms, nobs, facts)


def _root(designs: list[Array], loglikes: Callable[[Array], Array]) -> Root:
    return root_of_information(np.block(information_blocks(designs, curvatures(loglikes, len(designs)))))
