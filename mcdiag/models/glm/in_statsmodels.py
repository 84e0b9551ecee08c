"""The rest of statsmodels' results, for a GLM that mcdiag has solved."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.genmod import generalized_linear_model as sm_glm

from mcdiag.core.linalg import Array
from mcdiag.fitting.glm.families import with_trials
from mcdiag.fitting.glm.maximum import MaximumLikelihood
from mcdiag.locking import one_thread_at_a_time

FROM_STATSMODELS = frozenset(
    "model mu llnull bic_llf bic_deviance info_criteria pseudo_rsquared normalized_cov_params "  # noqa: SIM905
    "resid_pearson resid_deviance resid_working resid_anscombe resid_anscombe_scaled resid_anscombe_unscaled "
    "get_influence get_hat_matrix_diag get_margeff get_distribution".split()
)
OF_INFLUENCE = frozenset(("get_influence", "get_hat_matrix_diag"))
NEED_DUMMIES = OF_INFLUENCE | {"model", "llnull", "pseudo_rsquared", "get_margeff"}


@one_thread_at_a_time()
def statsmodels_results(fit: MaximumLikelihood) -> Any:
    """Its own results class, holding our coefficients and covariance."""
    design, layout = fit.design, fit.design.layout
    likelihood, trials = fit.likelihood, fit.specification.trials_of(design)
    exog = pd.DataFrame(design.rows().predictors, design.row_labels("statsmodels"), layout.names, copy=True)
    if layout.intercept is not None:
        exog.insert(0, layout.intercept, 1.0)
    params = fit.params.copy()
    if not len(params):  # with NumPy 1, statsmodels cannot take the rank of no columns
        exog.insert(0, "none", 0.0)
        params = np.zeros(1)
    y = likelihood.response
    endog: Any = pd.Series(y, exog.index, name=str(design.formula.response), copy=True)
    if trials is not None:
        endog = _counts(y, trials, exog.index)
    offset, family = fit.specification.offset_of(design), with_trials(fit.specification.family, None)
    if design.effects is not None:
        offset = offset + fit.point("statsmodels").eta - fit.linear_predictor(design.rows().predictors)
    offsets = {"offset": offset if offset.any() else None, "exposure": fit.specification.exposure}
    model = sm_glm.GLM(endog, exog, family, **fit.specification.weights_of(design), **offsets)
    model.df_model, model.df_resid = design.as_fitted.nobs - fit.df_resid - 1, fit.df_resid
    model.scaletype, model.scale = None, fit.scale
    model.mu = likelihood.mean(fit.point("statsmodels").eta)
    root, use_t = fit.cov_root, design.covariance.use_t
    results = sm_glm.GLMResults(model, params, root @ root.T, fit.scale, use_t=use_t)
    results.method, results.cov_params_default = "IRLS", fit.inference.covariance(root, root)
    return sm_glm.GLMResultsWrapper(results)


def _counts(shares: Array, trials: Array, index: pd.Index) -> pd.DataFrame:
    """The two columns that gave the shares. A share times its trials may miss the whole number that it came from."""
    whole = np.round(shares * trials)
    successes = np.where(whole / trials == shares, whole, shares * trials)
    return pd.DataFrame({"successes": successes, "failures": trials - successes}, index)
