"""The numbers behind the plots of the residuals."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.arguments import choice
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.inference.hat import one_minus_leverage, orthonormal_rows
from mcdiag.core.inference.influence import RowInfluence
from mcdiag.core.linalg import Array, Indices
from mcdiag.design.design import Design
from mcdiag.design.sources.repeats import with_copies_written_out
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.solved import Solved
from mcdiag.locking import one_thread_at_a_time
from mcdiag.report.plots import canvas, residuals
from mcdiag.report.plots.canvas import Axes
from mcdiag.results import prediction
from mcdiag.results.plots import glm_residuals

PANELS = ("fitted", "normal", "spread", "leverage")
MOST_SMOOTHED = 5000  # rows
FEWEST_SMOOTHED = 10  # distinct fitted values


class _Residuals(NamedTuple):
    """The ``table`` has ``fitted``, ``residual``, and the residual that should be ``normal``. The rest name them."""

    table: pd.DataFrame
    fitted: str
    residual: str
    normal: str
    standardised: str
    is_scaled: bool = False  # whether ``normal`` has the variance 1 as it is
    is_binned: bool = False


def plot_residuals(fit: Fit, which: str | None, ax: Axes | None) -> Any:
    """A shrunken or restricted fit has no plot of leverage, and its residuals are all divided by the same scale."""
    has_leverage = not fit.estimator.is_shrunken and fit.estimator.unbiased().is_plain
    panels = _panels(which, ax, has_leverage)
    fit.require_finite("No residuals are drawn")
    labels = fit.design.row_labels("plot_residuals()")
    design = with_copies_written_out(fit.design, "plot_residuals()")
    positions = np.arange(len(labels)) if design.source.part is None else design.source.part
    solved = fit.solved
    if not solved.df_resid > 0 or (fit.family.is_linear and _is_exact(fit)):
        raise DataError("The fit is exact, so its residuals are only rounding and there is nothing to plot.")
    found = _of_a_glm(solved, positions) if isinstance(solved, Maximum) else _of_least_squares(fit, positions)
    table = standard = found.table.set_axis(labels[positions])
    coefficients = fit.design.as_fitted.nobs - solved.df_resid
    if panels != ("fitted",):
        rest = _one_minus_leverage(fit.predictors)[positions] if has_leverage else np.ones(len(table))
        standard = _standardised(table, rest, solved, coefficients, found.is_scaled)

    places = [canvas.axes(ax)] if which is not None else residuals.panels(len(panels))
    for panel, place in zip(panels, places, strict=True):
        if panel == "fitted" and found.is_binned:
            residuals.binned(glm_residuals.binned(table), found.fitted, place)
        elif panel == "fitted":
            residuals.against_fitted(table, _trend(table, "residual"), found.fitted, found.residual, place)
        elif panel == "normal":
            residuals.normal_quantiles(standard, found.normal, place)
        elif panel == "spread":
            residuals.spread(standard, _trend(standard, "spread"), found.fitted, found.normal, place)
        else:
            residuals.against_leverage(standard, coefficients, len(table) - len(standard), found.standardised, place)
    return places[0].figure if which is None else places[0]


def _panels(which: str | None, ax: Axes | None, has_leverage: bool) -> tuple[str, ...]:
    if which is None:
        if ax is not None:
            raise McdiagError('ax holds one of the plots. Say which, as in plot_residuals("fitted", ax=ax).')
        return PANELS if has_leverage else PANELS[:-1]
    if (which := choice("which", which, PANELS)) == "leverage" and not has_leverage:
        raise McdiagError(
            "Cook's distance is defined for a fit with no shrinkage or restriction. Draw that plot from such a fit."
        )
    return (which,)


def _is_exact(fit: Fit) -> bool:
    moments = fit.design.as_fitted
    return bool(math.sqrt(fit.solved.misfit) <= moments.noise[-1] * moments.lengths[-1])


def _of_least_squares(fit: Fit, positions: Indices) -> _Residuals:
    rows, raw = fit.design.rows("plot_residuals()"), prediction.residuals(fit).to_numpy()
    weighted = (raw * rows.one_copy.root_weights())[positions]
    fitted = (fit.design.source.read_response("plot_residuals()") - raw)[positions]
    table = pd.DataFrame({"fitted": fitted, "residual": weighted, "normal": weighted})
    name = "residual" if rows.weights is None else "residual times root of weight"
    return _Residuals(table, "fitted value", name, "standardised residual", "standardised residual")


def _of_a_glm(solved: Maximum, positions: Indices) -> _Residuals:
    table, kind = glm_residuals.residual_table(solved, positions)
    normal = "randomised quantile residual" if kind == "quantile" else "standardised deviance residual"
    names = "linear predictor", "Pearson residual", normal, "standardised Pearson residual"
    return _Residuals(table, *names, is_scaled=kind == "quantile", is_binned=glm_residuals.is_binary(solved))


def _one_minus_leverage(design: Design) -> Array:
    """Of one copy of each row."""
    rows = design.rows("plot_residuals()").one_copy
    return stack_blocks(
        lambda part: one_minus_leverage(orthonormal_rows(design.solution, rows, part), rows.absorbed_leverage(part)),
        *rows.matrix.shape,
    )


def _standardised(
    table: pd.DataFrame, rest: Array, solved: Solved, coefficients: float, is_scaled: bool
) -> pd.DataFrame:
    """``rest`` is 1 - h. Rows of leverage 1 are left out, as their residuals are 0 whatever the response."""
    known = ~np.isnan(rest)
    table, rest = table[known], rest[known]
    influence = RowInfluence(table["residual"].to_numpy(), rest, solved.scale, solved.df_resid, coefficients)
    values = influence.student
    normal = table["normal"].to_numpy() / (1.0 if is_scaled else np.sqrt(solved.scale * rest))
    offset = 3 / 8 if len(values) <= 10 else 1 / 2  # as in R's ppoints
    quantiles = np.empty(len(values))
    quantiles[np.argsort(normal)] = special.ndtri(
        (np.arange(len(values)) + 1 - offset) / (len(values) + 1 - 2 * offset)
    )
    return table.assign(
        standardised=values,
        normal=normal,
        quantile=quantiles,
        spread=np.sqrt(np.abs(normal)),
        leverage=1 - rest,
        cooks=influence.cooks_d,
    )


@one_thread_at_a_time()
def _trend(table: pd.DataFrame, column: str) -> Array:
    """Points on the lowess curve against the fitted values; none if those are only a few groups."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    points = table[["fitted", column]].to_numpy()
    if len(points) > MOST_SMOOTHED:
        points = np.random.default_rng(0).choice(points, MOST_SMOOTHED, replace=False)
    x, y = points.T
    if len(np.unique(x)) < FEWEST_SMOOTHED:
        return np.empty((0, 2))
    with np.errstate(all="ignore"):
        return np.asarray(lowess(y, (x - x.min()) / np.ptp(x), it=0, delta=0.01) * [np.ptp(x), 1] + [x.min(), 0])
