"""The numbers behind added-variable plots.

Take from a column x_j and from the response all that the other columns explain. The line through what is left has
the fit's own slope b_j and its own residuals e, so the response's part is b_j times x_j's part, plus e.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.linalg import Array, Indices
from mcdiag.design.design import Design
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.report.plots import added
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.plots.columns import chosen_columns
from mcdiag.wording import agreeing, listing

CHOSEN_COLUMNS = 12


def plot_partial(fit: Fit, columns: Sequence[str] | None, ax: Axes | None) -> Any:
    fit.require_finite("No added-variable plots are drawn")
    labels = fit.design.row_labels("plot_partial()")
    design = fit.predictors
    chosen, notes = _with_something_left(design, *chosen_columns(design, columns, CHOSEN_COLUMNS))
    if ax is not None and len(chosen) > 1:
        raise McdiagError('ax holds the plot of one column. Say which, as in plot_partial("x1", ax=ax).')
    rows, estimate = design.rows().one_copy, design.least_squares
    roots = rows.root_weights()
    roots = roots / math.sqrt(np.mean(roots**2))
    left = _left_by_the_others(design, rows.predictors, chosen) * roots[:, None]
    residuals = pd.Series(estimate.residuals(rows.matrix) * roots, labels)
    vifs = design.solution.vif(np.ones(design.solution.rank))
    facts = pd.DataFrame({"slope": estimate.slopes, "tolerance": 1 / vifs.clip(1)}, design.layout.names).iloc[chosen]
    if not design.has_equal_weights:
        notes.append("Each row is multiplied by the root of its weight in the fit.")
    response = str(design.formula.response) if fit.family.is_linear else "working response"
    return added.panels(left, residuals, facts, response, notes, ax)


def _with_something_left(design: Design, chosen: Indices, notes: list[str]) -> tuple[Indices, list[str]]:
    is_determined = design.solution.involved[chosen]
    if not is_determined.any():
        return chosen, notes
    names = [design.layout.names[j] for j in chosen[is_determined]]
    note = f"Nothing is left of {listing(names)}, which {agreeing(names, 'is', 'are')} in an exact dependence."
    if is_determined.all():
        raise DataError(f"{note} Name other columns, or remove one column of each equation that diagnose() gives.")
    return chosen[~is_determined], [*notes, note]


def _left_by_the_others(design: Design, x: Array, chosen: Indices) -> Array:
    """Each column's residuals on the rest: X (X'WX)^-1 e_j, over that inverse's diagonal entry."""
    root, means = design.solution.per_unit, design.as_fitted.means[:-1]
    weights = root @ root[chosen].T / (root[chosen] ** 2).sum(axis=1)
    return stack_blocks(lambda part: (x[part] - means) @ weights, *x.shape)
