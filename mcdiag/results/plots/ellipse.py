"""The joint confidence region of two coefficients."""

import math
from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.arguments import require_inner_alpha, two_positions
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array
from mcdiag.core.solve.rank import Solution
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.report.plots import regions
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.plots.intervals import with_caveat

PARALLEL = 1e-6  # the relative gap between two directions that differ only by rounding


def plot_ellipse(fit: Fit, a: str, b: str, ax: Axes | None, alpha: float) -> Axes:
    fit.require_finite("No confidence region is drawn")
    known, inference = fit.design.layout.param_names, fit.inference
    pair = two_positions(a, b, known, "coefficient")
    require_inner_alpha(alpha)
    centre = pd.Series(inference.estimate.params[pair], [known[j] for j in pair])
    free = free_directions(cast("Solution", inference.estimate.basis))[pair]
    if free.any():
        return with_caveat(fit.design, _plot_band(inference, pair, centre, free[:, free.any(axis=0)], alpha, ax))
    return with_caveat(fit.design, _plot_ellipse(inference, pair, centre, alpha, ax))


def free_directions(solution: Solution) -> Array:
    """A column for each exact dependence: a change in the params that changes no fitted value."""
    moments, first = solution.moments, solution.moments.first_slope
    directions = np.zeros((first + moments.width, len(solution.relations)))
    for direction, relation in zip(directions.T, solution.relations, strict=True):
        slopes, constant = relation.in_original_units(moments)
        direction[:first], direction[first + relation.columns] = constant, np.append(slopes, -1)
    return directions


def _errors(inference: Inference, contrasts: Array, names: pd.Index) -> Array:
    errors = inference.errors(contrasts)
    if not (errors > 0).all():
        reason = "the fit leaves no error." if (errors == 0).any() else inference.why_no_error
        raise DataError(f"{names[int(np.argmin(errors > 0))]} has no standard error to draw: {reason}")
    return errors


def _plot_ellipse(
    inference: Inference, pair: list[int], centre: "pd.Series[float]", alpha: float, ax: Axes | None
) -> Axes:
    contrasts = inference.estimate.cov_root[pair]
    errors = _errors(inference, contrasts, centre.index)
    test = inference.on_coordinates(contrasts, np.zeros(2))
    if test.is_beyond_covariance:
        raise DataError(f"There is no joint region, as there is no joint test: {inference.why_no_test}")
    if inference.use_t:
        share = 1.0 if inference.freedom is None else test.df_denom / (test.df_denom + 1)  # Hotelling's
        radius = math.sqrt(2 * special.fdtri(2, test.df_denom, 1 - alpha) / share)
    else:
        radius = math.sqrt(special.chdtri(2, alpha))
    pvalue = inference.pvalue_of(test)
    scaled = contrasts / errors[:, None]
    correlation = float(np.clip(inference.covariance(scaled, scaled)[0, 1], -1, 1))
    outline = centre.to_numpy() + regions.outline_of(radius * errors, correlation)
    return regions.ellipse(
        centre, outline, inference.critical_values(alpha, contrasts) * errors, alpha, correlation, pvalue, ax
    )


def _plot_band(
    inference: Inference, pair: list[int], centre: "pd.Series[float]", free: Array, alpha: float, ax: Axes | None
) -> Axes:
    along = free[:, 0]
    weights = np.array([along[1], -along[0]])
    if (np.abs(weights @ free) > PARALLEL * (np.abs(weights) @ np.abs(free))).any():
        raise DataError(
            f"Exact dependences let the coefficients of {centre.index[0]} and {centre.index[1]} take any values, so "
            "their region is the whole plane. estimable() gives the combinations that the data do determine."
        )
    weights /= weights[np.flatnonzero(weights)[0]]
    contrast = weights[None] @ inference.estimate.cov_root[pair]
    (margin,) = inference.critical_values(alpha, contrast) * _errors(inference, contrast, centre.index[weights != 0])
    return regions.band(centre.index, weights, float(weights @ centre.to_numpy()), float(margin), alpha, ax)
