"""statsmodels' fits whose information is X'WX: least squares, GLM, Logit, Probit, Poisson, RLM and QuantReg."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from mcdiag.adapters.kinds import kind_of_fit, require_plain_results
from mcdiag.adapters.statsmodels_design import design_from_formula_model
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.locking import one_thread_at_a_time

LEAST_SQUARES = ("statsmodels.OLS", "statsmodels.WLS")
GENERALISED = ("statsmodels.GLM", "statsmodels.Logit", "statsmodels.Probit", "statsmodels.Poisson")


@one_thread_at_a_time()
def least_squares(result: Any, reread: bool = False) -> Design:
    require_plain_results(result, "OLSResults", "RegressionResults")
    weights = None if kind_of_fit(result) == "statsmodels.OLS" else np.asarray(result.model.weights, dtype=float)
    return design_from_formula_model(result.model, weights, response=True, reread=reread)


def generalised(result: Any) -> Design:
    name = type(result.model).__name__
    require_plain_results(result, f"{name}Results")
    design = design_from_formula_model(result.model, _information(result, name), response=False, reread=True)
    return replace(design, weighting=f"the {name} fit's expected information", has_fitted_weights=True)


def robust(result: Any) -> Design:
    """With errors that share one distribution, V is a multiple of (X'X)^-1."""
    require_plain_results(result, "RLMResults", "QuantRegResults")
    return design_from_formula_model(result.model, None, response=False, reread=True)


def _information(result: Any, name: str) -> Array:
    """The weight of each row in X'WX."""
    model, params = result.model, np.asarray(result.params)
    if name == "GLM":
        return np.asarray(np.abs(model.hessian_factor(params, scale=1.0, observed=False)))
    if name == "Probit":
        eta = model.exog @ params + getattr(model, "offset", 0.0)
        return np.asarray(np.exp(-(eta**2) - special.log_ndtr(eta) - special.log_ndtr(-eta)) / (2 * np.pi))
    return np.asarray(np.abs(model.hessian_factor(params)))
