"""One step of iterative refinement, for small ill-conditioned fits."""

from dataclasses import replace

import numpy as np

from mcdiag.core.estimate import Estimate
from mcdiag.core.sample import Rows

WORTHWHILE = 100.0  # the root of a VIF


def refined(estimate: Estimate, rows: Rows) -> Estimate:
    """Correct least squares by its own fit to the residuals, which are taken in extended precision."""
    factor = estimate.factor
    if np.abs(estimate.basis.directions).max(initial=0) < WORTHWHILE:
        return estimate
    first, values = int(factor.centred), rows.matrix.astype(np.longdouble)
    errors = values[:, -1] - values[:, :-1] @ estimate.slopes - estimate.params[:first].sum()
    errors *= 1.0 if rows.weights is None else rows.weights
    gradient = errors @ (values[:, :-1] - factor.means[:-1])
    coordinates = np.append(
        [errors.sum() / np.sqrt(factor.weight)] * first, gradient @ estimate.cov_root[first:, first:]
    )
    return replace(estimate, correction=estimate.cov_root @ coordinates.astype(float))
