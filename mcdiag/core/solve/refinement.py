"""One step of iterative refinement, for small ill-conditioned fits."""

from dataclasses import replace

import numpy as np

from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate

WORTHWHILE = 100.0  # the root of a VIF


def refined(estimate: Estimate, rows: Rows) -> Estimate:
    """Correct least squares by its own fit to the residuals, which are taken in extended precision."""
    moments = estimate.moments
    if np.abs(estimate.basis.directions).max(initial=0) < WORTHWHILE:
        return estimate
    first, values = moments.first_slope, rows.matrix.astype(np.longdouble)
    errors = values[:, -1] - values[:, :-1] @ estimate.slopes - estimate.params[:first].sum()
    errors *= 1.0 if rows.weights is None else rows.weights
    gradient = errors @ (values[:, :-1] - moments.means[:-1])
    level = [errors.sum() / np.sqrt(moments.weight)] * first
    coordinates = np.append(level, gradient @ estimate.cov_root[first:, first:])
    return replace(estimate, correction=estimate.cov_root @ coordinates.astype(float))
