"""The bias of a GLM's maximum likelihood, to first order (Cordeiro and McCullagh).

It is -(X'WX)^-1 X'(h mean'' / mean') / 2 for a scale of 1, with h the leverages of the weighted fit. So it grows with
the coefficients per row, and makes those of a logit too large. Fixed effects count among the coefficients.
"""

import numpy as np

from mcdiag.core.glm.likelihood import Likelihood
from mcdiag.core.inference.hat import orthonormal_rows
from mcdiag.core.linalg import Array, ratio, squared_lengths
from mcdiag.design.design import Design
from mcdiag.fitting.glm.effects import leverage_of_effects

NOTABLE_BIAS = 0.5  # in standard errors; at this a 95% interval covers 92%


def is_negligible(working: Design) -> bool:
    """In standard errors it goes as the coefficients over the root of all the information, so no row need be read."""
    return (working.solution.rank + 1) ** 2 < 0.01 * working.as_fitted.weight


def first_order_bias(working: Design, likelihood: Likelihood, eta: Array) -> Array:
    rows, link, eta = working.rows("The bias"), likelihood.family.link, eta + likelihood.offset
    q = orthonormal_rows(working.solution, rows)
    with np.errstate(all="ignore"):
        bends = ratio(link.inverse_deriv2(eta), link.inverse_deriv(eta))
    leverage = squared_lengths(q.T)
    if working.groupings is not None:
        leverage = leverage + leverage_of_effects(working.groupings.codes, rows.root_weights() ** 2)
    pulls = np.nan_to_num(bends, posinf=0.0, neginf=0.0) * leverage / rows.root_weights()
    return np.asarray(working.least_squares.cov_root @ (q.T @ pulls) / -2)
