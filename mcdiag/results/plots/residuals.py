"""The numbers behind the plots of the residuals."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mcdiag.arguments import choice
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.inference.hat import one_minus_leverage, orthonormal_rows
from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.sources.repeats import with_copies_written_out
from mcdiag.errors import DataError, McdiagError
from mcdiag.locking import one_thread_at_a_time
from mcdiag.report.plots import canvas, residuals
from mcdiag.report.plots.canvas import Axes

PANELS = ("fitted", "normal", "spread", "leverage")
MOST_SMOOTHED = 5000  # rows
FEWEST_SMOOTHED = 10  # distinct fitted values


def plot_residuals(design: Design, estimate: Estimate, which: str | None, ax: Axes | None) -> Any:
    if which is None and ax is not None:
        raise McdiagError('ax holds one of the four plots. Say which, as in plot_residuals("fitted", ax=ax).')
    panels = PANELS if which is None else (choice("which", which, PANELS),)
    labels = design.row_labels("plot_residuals()")
    design = with_copies_written_out(design, "plot_residuals()")
    rows, part = design.rows("plot_residuals()"), design.source.part
    if not design.has_error_df or math.sqrt(estimate.unexplained) <= estimate.moments.noise[-1]:
        raise DataError("The fit is exact, so its residuals are only rounding and there is nothing to plot.")
    raw = estimate.residuals(rows.matrix)
    table = pd.DataFrame(
        {"fitted": design.source.read_response("plot_residuals()") - raw, "residual": raw * rows.root_weights()},
        labels if part is None else labels[part],
    )
    coefficients = estimate.moments.nobs - estimate.df_resid
    standard = table
    if panels != ("fitted",):
        rest = stack_blocks(
            lambda part: one_minus_leverage(orthonormal_rows(estimate.basis, rows, part), rows.absorbed_leverage(part)),
            *rows.matrix.shape,
        )
        standard = _standardised(table, rest, estimate.rmse, coefficients)

    places = [canvas.axes(ax)] if which is not None else residuals.four_panels()
    for panel, place in zip(panels, places, strict=True):
        if panel == "fitted":
            residuals.against_fitted(table, _trend(table, "residual"), rows.weights is not None, place)
        elif panel == "normal":
            residuals.normal_quantiles(standard, place)
        elif panel == "spread":
            residuals.spread(standard, _trend(standard, "spread"), place)
        else:
            residuals.against_leverage(standard, coefficients, len(table) - len(standard), place)
    return places[0].figure if which is None else places[0]


def _standardised(table: pd.DataFrame, one_minus_leverages: Array, rmse: float, coefficients: float) -> pd.DataFrame:
    """Without the rows of leverage 1, whose residuals are 0 whatever the response."""
    known = ~np.isnan(one_minus_leverages)
    table, rest = table[known], one_minus_leverages[known]
    values = table["residual"].to_numpy() / (rmse * np.sqrt(rest))
    offset = 3 / 8 if len(values) <= 10 else 1 / 2  # as in R's ppoints
    quantiles = np.empty(len(values))
    quantiles[np.argsort(values)] = special.ndtri(
        (np.arange(len(values)) + 1 - offset) / (len(values) + 1 - 2 * offset)
    )
    return table.assign(
        standardised=values,
        quantile=quantiles,
        spread=np.sqrt(np.abs(values)),
        leverage=1 - rest,
        cooks=values**2 * (1 - rest) / (rest * coefficients),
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
