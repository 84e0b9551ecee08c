"""What a least-squares fit scores, from the share of the response that it leaves unexplained and its rank."""

import math
from collections.abc import Callable

import numpy as np

from mcdiag.core.linalg import Array, Indices
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.rank import solve
from mcdiag.errors import DataError

PENALISED = ("aic", "bic", "cp")
# An unexplained share that is only rounding. A gain is found by subtracting, so it has half the digits of a loss.
PERFECT_BY_DROPPING, PERFECT_BY_ADDING = 1e-24, 1e-15

Score = Callable[[Array | float, Array | Indices | int], Array]


def log_likelihood(moments: Moments, unexplained: Array | float) -> Array:
    """The Gaussian log-likelihood of a fit that leaves this share of the response unexplained."""
    with np.errstate(divide="ignore"):
        log_variance = np.log(unexplained) + 2 * np.log(moments.lengths[-1]) - math.log(moments.nobs)
    return np.asarray(moments.log_weight / 2 - moments.nobs / 2 * (log_variance + math.log(2 * math.pi) + 1))


def root_mse(moments: Moments, unexplained: float, rank: int) -> float:
    """NaN if no degree of freedom is left for error."""
    return float(moments.lengths[-1]) * math.sqrt(unexplained / (moments.df - rank)) if rank < moments.df else math.nan


def coefficients(moments: Moments, ranks: Array | Indices | int) -> Array:
    """How many are estimated, with the intercept and any fixed effects."""
    return np.asarray(ranks + moments.nobs - moments.df)


def error_variance(moments: Moments) -> float:
    """The full model's, as a share of the response's sum of squares; NaN if that model leaves no error."""
    full = solve(moments)
    if full.rank >= moments.df or full.remainder**2 <= PERFECT_BY_DROPPING:
        return math.nan
    return full.remainder**2 / (moments.df - full.rank)


def mallows_cp(moments: Moments, variance: float, unexplained: Array | float, ranks: Array | Indices | int) -> Array:
    """SSE / s^2 - n + 2p."""
    return np.asarray(unexplained / variance - moments.nobs + 2 * coefficients(moments, ranks))


def scorer(moments: Moments, criterion: str) -> Score:
    """AIC, BIC or C(p), for models made of some of these columns."""
    if criterion != "cp":
        price = 2.0 if criterion == "aic" else math.log(moments.nobs)
        return lambda share, ranks: -2 * log_likelihood(moments, share) + price * coefficients(moments, ranks)
    if math.isnan(variance := error_variance(moments)):
        raise DataError(
            "C(p) needs the error variance of the full model, which fits these rows perfectly. Use "
            'criterion="bic" with direction="forward".'
        )
    return lambda share, ranks: mallows_cp(moments, variance, share, ranks)
