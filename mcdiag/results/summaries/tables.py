"""The textbook's tables of a least-squares fit: extra sums of squares, and the matrices behind the estimates."""

import numpy as np
import pandas as pd

from mcdiag.core.inference import anova
from mcdiag.core.linalg import ratio
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.fitting.solved import Solved, spreads
from mcdiag.limits import require_square


def extra_squares(design: Design, estimate: Estimate) -> pd.DataFrame:
    """Each column's sum of squares of both types, and its shares of what was left to explain and of the total."""
    layout = design.layout
    first, last = anova.by_column(estimate, design.solution)
    left_after = estimate.ssr + np.append(np.cumsum(np.nan_to_num(first)[::-1])[::-1], 0.0)[1:]
    total = spreads(design)[-1] ** 2
    table = pd.DataFrame(
        {
            "ss1": first,
            "ss2": last,
            "pcorr1": ratio(first, first + left_after),
            "pcorr2": ratio(last, last + estimate.ssr),
            "scorr1": first / total,
            "scorr2": last / total,
        },
        layout.param_names,
    )
    # A model that lacks the constant has no R-squared to set against one that has it.
    constant = np.arange(1) if layout.first_slope else design.for_collinearity.carriers
    if len(constant):
        table.loc[table.index[: constant.max() + 1], ["pcorr1", "scorr1"]] = np.nan
        table.loc[table.index[constant], ["pcorr2", "scorr2"]] = np.nan
    if not design.has_means:
        table.iloc[: layout.first_slope] = np.nan
    return table


def crossproducts(design: Design) -> pd.DataFrame:
    """[X, y]'W[X, y], with the intercept's column of ones in X."""
    design.about_means.require_means("X'X")
    names = [*design.layout.param_names, str(design.formula.response)]
    require_square(len(names), "X'X", "Fit fewer terms.")
    root = (design.about_means.with_ones() if design.layout.first_slope else design.as_fitted).root
    return pd.DataFrame(root.T @ root, names, names)


def swept_crossproducts(design: Design, estimate: Estimate) -> pd.DataFrame:
    """The inverse of X'WX, bordered by the estimates, with the ssr in the corner."""
    design.about_means.require_means("The inverse of X'X")
    names, params = [*design.layout.param_names, str(design.formula.response)], estimate.params[:, None]
    matrix = np.block([[estimate.cov_root @ estimate.cov_root.T, params], [params.T, np.array([[estimate.ssr]])]])
    return pd.DataFrame(matrix, names, names)


def covariance(solved: Solved) -> pd.DataFrame:
    names = solved.design.layout.param_names
    require_square(len(names), "The covariance matrix", "bse has the roots of its diagonal.")
    return pd.DataFrame(solved.inference.covariance(solved.cov_root, solved.cov_root), names, names)


def as_correlations(covariance: pd.DataFrame) -> pd.DataFrame:
    """NaN for an estimate that does not vary."""
    errors = np.sqrt(np.diag(covariance))
    values = ratio(ratio(covariance.to_numpy(), errors), errors[:, None])
    return pd.DataFrame(values, covariance.index, covariance.columns)
