"""statsmodels' OrderedModel, MNLogit and PHReg, by their observed information, as in R's MASS, nnet and survival."""

from typing import Any

import numpy as np

from mcdiag.adapters.columns import centred, statsmodels_slopes
from mcdiag.adapters.kinds import fit_facts, require_plain_results
from mcdiag.core.inference.information import STEP, curvatures, information_blocks, marginal, root_of_information
from mcdiag.core.linalg import Array
from mcdiag.design.sources.from_covariance import Estimates, estimates


def ordered(result: Any) -> Estimates:
    """A row's likelihood is F(upper) - F(lower), where each bound is a threshold minus x'b."""
    require_plain_results(result, "OrderedResults")
    model, params = result.model, np.asarray(result.params)
    slopes, nobs = statsmodels_slopes(model, absorbs_constant=True), len(model.exog)
    linear = model.exog @ params[: model.exog.shape[1]] + (0.0 if model.offset is None else np.asarray(model.offset))
    thresholds = model.transform_threshold_params(params)
    lower, upper = thresholds[model.endog] - linear, thresholds[model.endog + 1] - linear

    def loglikes(shifts: Array) -> Array:
        low = lower + shifts[0]
        high = upper + shifts[1]
        distribution = model.distr
        from_above = distribution.sf(low) - distribution.sf(high)  # keeps its digits in the upper tail
        return np.asarray(np.log(np.where(low > 0, from_above, distribution.cdf(high) - distribution.cdf(low))))

    finite_thresholds = np.eye(len(thresholds))[:, 1:-1]
    designs = [np.hstack([-slopes.centred, finite_thresholds[model.endog + bound]]) for bound in (0, 1)]
    step = STEP * min(1.0, np.diff(thresholds).min())  # so that no bound crosses the other
    information = np.sum(information_blocks(designs, curvatures(loglikes, 2, step)), axis=(0, 1))
    root = marginal(root_of_information(information), np.arange(len(slopes.names)))
    return estimates(root, slopes.names, slopes.terms, nobs, fit_facts("OrderedModel", nobs))


def multinomial(result: Any) -> Estimates:
    """Equations a and b share the information X' diag(p_a (1[a = b] - p_b)) X. A term spans all the equations."""
    require_plain_results(result, "MultinomialResults")
    model = result.model
    slopes, nobs = statsmodels_slopes(model), len(model.exog)
    chances = np.asarray(model.predict(np.asarray(result.params)))[:, 1:].T
    curvature = chances[:, None] * (np.eye(len(chances))[:, :, None] - chances)
    information = np.block(information_blocks([slopes.with_ones] * len(chances), curvature))
    positions = np.arange(len(information)).reshape(len(chances), -1)[:, 1:].ravel()
    outcomes = list(vars(model)["_ynames_map"].values())[1:]
    names = [f"{name} ({outcome})" for outcome in outcomes for name in slopes.names]
    root = marginal(root_of_information(information), positions)
    return estimates(root, names, slopes.terms * len(outcomes), nobs, fit_facts("MNLogit", nobs))


def proportional_hazards(result: Any) -> Estimates:
    """Centring within strata leaves the partial likelihood as it is, and saves digits."""
    require_plain_results(result, "PHRegResults")
    model = result.model
    slopes, nobs = statsmodels_slopes(model, absorbs_constant=True), len(model.exog)
    strata = np.zeros(nobs) if model.strata is None else model.strata
    within = np.empty(model.exog.shape)
    for stratum in np.unique(strata):
        within[strata == stratum] = centred(np.asarray(model.exog[strata == stratum], dtype=float))
    same_model = type(model)(model.endog, within, model.status, model.entry, model.strata, model.offset, model.ties)
    information = -same_model.hessian(np.asarray(result.params))[np.ix_(slopes.kept, slopes.kept)]
    return estimates(root_of_information(information), slopes.names, slopes.terms, nobs, fit_facts("PHReg", nobs))
