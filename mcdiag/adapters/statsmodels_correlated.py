"""statsmodels' fits to correlated rows, whose information is X' S^-1 X: GLS, GLSAR, MixedLM and GEE."""

from typing import Any

import numpy as np
from scipy import sparse

from mcdiag.adapters.columns import Slopes, statsmodels_slopes
from mcdiag.adapters.kinds import fit_facts, require_plain_results, restricted
from mcdiag.core.inference.information import Root, marginal, root_of_rows
from mcdiag.core.linalg import Array
from mcdiag.design.sources.from_covariance import Estimates, estimates


def generalised_least_squares(result: Any) -> Estimates:
    require_plain_results(result, "RegressionResults")
    model, slopes = result.model, statsmodels_slopes(result.model)
    is_latest_fit = np.array_equal(model.normalized_cov_params, result.normalized_cov_params)
    if not is_latest_fit or not np.array_equal(model.whiten(model.exog), model.wexog):  # rho has changed since
        return _estimates(result, slopes, slopes.root_from(np.asarray(result.normalized_cov_params)))
    whitened = np.asarray(model.whiten(slopes.with_ones))
    return _estimates(result, slopes, marginal(root_of_rows(whitened), slopes.after_ones))


def mixed(result: Any) -> Estimates:
    """The variance parameters are taken as known, as in lme4."""
    require_plain_results(result, "MixedLMResults")
    model = result.model
    if model.fe_pen is not None or not hasattr(result, "reml"):  # only a plain fit() records reml
        raise restricted("MixedLM", "For the plain fit, pass result.model.fit().")
    slopes = statsmodels_slopes(model)
    groups = enumerate(model.group_list(slopes.with_ones))
    whitened = np.vstack([_whitened(rows, _random_effects(result, group)) for group, rows in groups])
    return _estimates(result, slopes, marginal(root_of_rows(whitened), slopes.after_ones))


def estimating_equations(result: Any) -> Estimates:
    if result.model.constraint is not None:
        raise restricted("GEE", "Fit it again without the constraint.")
    require_plain_results(result, "GEEResults")
    if getattr(result, "cov_naive", None) is None:
        raise restricted("GEE", "For the plain fit, pass result.model.fit().")
    slopes = statsmodels_slopes(result.model)
    return _estimates(result, slopes, slopes.root_from(np.asarray(result.cov_naive)))


def _random_effects(result: Any, group: int) -> Array:
    """A, where the group's rows have a covariance proportional to I + AA'."""
    model, parts = result.model, []
    if model.k_re:
        values, vectors = np.linalg.eigh(np.asarray(result.cov_re))
        parts.append(model.exog_re_li[group] @ (vectors * np.sqrt(values.clip(0))))
    for variance, designs in zip(result.vcomp, model.exog_vc.mats, strict=True):
        design = designs[group].toarray() if sparse.issparse(designs[group]) else np.asarray(designs[group])
        parts.append(design * np.sqrt(variance))
    return np.asarray(np.hstack(parts) / np.sqrt(result.scale))


def _whitened(rows: Array, effects: Array) -> Array:
    """(I + AA')^(-1/2) X, from A = U diag(s) V'."""
    basis, sizes, _ = np.linalg.svd(effects, full_matrices=False)
    return np.asarray(rows - (basis * (1 - 1 / np.hypot(1, sizes))) @ (basis.T @ rows))


def _estimates(result: Any, slopes: Slopes, root: Root) -> Estimates:
    nobs = int(result.nobs)
    return estimates(root, slopes.names, slopes.terms, nobs, fit_facts(type(result.model).__name__, nobs))
