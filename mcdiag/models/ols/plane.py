"""The numbers behind the picture of a fitted plane."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import position
from mcdiag.core.estimate import Estimate
from mcdiag.core.robust import one_minus_leverage, orthonormal_rows
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError
from mcdiag.report.plots import pictures

MOST_POINTS, MOST_PLANES = 300, 25


def plot_plane(design: Design, estimate: Estimate, first: str, second: str, ax: Any) -> Any:
    """Any other columns are held at their means, and the response is adjusted for them."""
    names, means = design.encoder.names, design.about_means.means[:-1]
    pair = [position(first, names, "column"), position(second, names, "column")]
    if pair[0] == pair[1]:
        raise McdiagError("plot_plane needs two different columns.")
    rows = design.rows("plot_plane()")
    residuals = estimate.residuals(rows.matrix)
    shown = np.unique(np.linspace(0, len(residuals) - 1, MOST_POINTS).astype(int))
    at = np.tile(means, (len(shown) + 4, 1))
    values = rows.predictors[:, pair]
    (low_x, low_y), (high_x, high_y) = values.min(axis=0), values.max(axis=0)
    at[:, pair] = np.vstack([[[low_x, low_y], [high_x, low_y], [high_x, high_y], [low_x, high_y]], values[shown]])
    heights = estimate.predict(at)
    q = orthonormal_rows(estimate.basis, rows)
    falls = np.nan_to_num(residuals * rows.root_weights() / one_minus_leverage(q, rows.absorbed_leverage()))[
        :, None
    ] * (q @ estimate.basis.scores(at[:4]).T)
    planes = heights[:4] - falls[np.argsort(-np.abs(falls).max(axis=1))[:MOST_PLANES]]
    response = f"{design.formula.response}{' (others at their means)' if len(names) > 2 else ''}"
    points = pd.DataFrame(
        np.column_stack([values[shown], heights[4:] + residuals[shown]]), columns=[*(names[j] for j in pair), response]
    )
    return pictures.plane(points, at[:4, pair], heights[:4], planes, ax)
