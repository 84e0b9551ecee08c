"""Confidence intervals for the VIFs of the population that the rows came from."""

import numpy as np

from mcdiag.core.collinearity.vif_interval import vif_limits
from mcdiag.core.linalg import Array, Mask
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.errors import DataError
from mcdiag.progress import track


def vif_intervals(predictors: Predictors, vifs: Array, has_one: Mask, alpha: float) -> Array:
    """A pair for each VIF; NaN unless it ``has_one``, as that of a single centred column does."""
    design = _of_independent_rows(predictors)
    solution = design.for_collinearity.solution
    others, df = solution.rank - 1, solution.moments.df * _effective_share(design)
    limits = np.full((len(vifs), 2), np.nan)
    for j in track(np.flatnonzero(has_one), "VIFs", int(has_one.sum())):
        limits[j] = vif_limits(float(vifs[j]), others, df, alpha) if df > solution.rank else (1.0, np.inf)
    return limits


def _of_independent_rows(predictors: Predictors) -> Design:
    if not isinstance(predictors, Design) or predictors.has_fitted_weights:
        raise DataError(
            "These VIFs depend on the fit, and no known interval holds for them. For the predictors' own, use "
            "mc.vif(formula, data).conf_int()."
        )
    if not predictors.has_constant:
        raise DataError("The interval is for centred VIFs, and this model has no constant. Fit it with an intercept.")
    structure = predictors.structure
    if structure.clusters or structure.time is not None or predictors.encoder.reading_other_rows():
        raise DataError(
            "The interval is for independent rows, and these have clusters or an order in time, so it would be too "
            "short. fit.bootstrap() allows for those, and shows how far the slopes move."
        )
    return predictors


def _effective_share(design: Design) -> float:
    """Kish's: unequal weights tell as much as so many fewer rows would."""
    if design.has_equal_weights:
        return 1.0
    weights = design.rows("conf_int() with weights").root_weights() ** 2
    return float(1 / np.mean((weights / weights.mean()) ** 2))
