"""Whether the rows that a statsmodels fit holds are still those that it was fitted to.

statsmodels keeps the caller's arrays and no copy, so a later edit in place reaches the model and not its estimates.
Each check sets something that was stored at the fit against the rows as they are now.
"""

from typing import Any

import numpy as np

AGREEMENT = 1e-6
ROUNDING = 100  # in units of the last digit
LONGEST_STEP = 0.01  # from a converged fit to the maximum, in standard errors


def has_edited_rows(result: Any) -> bool:
    check = _CHECKS.get(type(result.model).__name__, _has_another_likelihood)
    with np.errstate(all="ignore"):
        return bool(check(result))


def _has_other_leverages(result: Any) -> Any:
    """With the fit's own inverse of X'X, they add up to its rank: a whole number."""
    model, inverse = result.model, np.asarray(result.normalized_cov_params)
    columns = np.asarray(model.whiten(model.exog) if hasattr(model, "whiten") else model.exog, dtype=float)
    gram = columns.T @ columns
    total, sizes = (gram * inverse).sum(), np.sqrt(np.diag(gram))
    last_digit = np.finfo(inverse.dtype).eps  # float32 columns are fitted as such
    rounding = ROUNDING * last_digit * (sizes @ np.abs(inverse) @ sizes + np.sqrt(np.trace(gram) * np.trace(inverse)))
    rank = np.clip(np.round(total), result.df_model, len(gram))
    return np.abs(total - rank) > AGREEMENT + rounding


def _has_another_likelihood(result: Any) -> Any:
    """The optimiser records its mean over the rows, negated."""
    recorded = (getattr(result, "mle_retvals", None) or {}).get("fopt")
    if recorded is None:
        return False
    now = -result.model.loglike(np.asarray(result.params)) / len(result.model.endog)
    return np.abs(now - recorded) > AGREEMENT * (1 + np.abs(recorded))


def _has_another_maximum(result: Any) -> Any:
    """The model records the means of its latest fit. If those differ, this one must still be at the maximum."""
    model, params = result.model, np.asarray(result.params)
    if not getattr(result, "converged", False):
        return False
    if np.abs(model.predict(params) - model.mu).max() <= AGREEMENT * np.abs(model.mu).max():
        return False
    score = model.score(params, scale=1.0)
    return not score @ np.asarray(result.normalized_cov_params) @ score <= LONGEST_STEP**2 * result.scale


def _has_other_groups(result: Any) -> Any:
    model = result.model
    return not all(map(np.array_equal, model.group_list(model.exog), model.exog_li))


def _has_other_strata(result: Any) -> Any:
    model, copied = result.model, result.model.surv
    return not all(map(np.array_equal, (model.exog[rows] for rows in copied.stratum_rows), copied.exog_s))


_CHECKS = {
    **dict.fromkeys(["OLS", "WLS", "RLM"], _has_other_leverages),
    "GLM": _has_another_maximum,
    "MixedLM": _has_other_groups,
    "PHReg": _has_other_strata,
}
