"""The exact confidence interval of a VIF, for independent rows of normal predictors.

The R^2 of a column on k others, with m degrees of freedom in all, is a mixture of Beta(k / 2 + j, (m - k) / 2), where j
is negative binomial with size m / 2 and chance 1 / VIF (Fisher, 1928). The interval holds each true VIF under which the
sample's lies in neither tail.
"""

import math

import numpy as np
import scipy  # which loads each module on first use

_SPREADS, _FEWEST_POINTS = 9, 48  # of the mixture
_LOG_ACCURACY = 1e-9


def vif_limits(vif: float, others: int, df: float, alpha: float) -> tuple[float, float]:
    if vif == math.inf or not others:
        return vif, vif
    return _true_vif(vif, others, df, 1 - alpha / 2), _true_vif(vif, others, df, alpha / 2)


def chance_below(vif: float, true_vif: float, others: int, df: float) -> float:
    """That a sample's VIF is at most ``vif``. A wide mixture is smooth in j, so evenly spaced terms will do."""
    size = df / 2
    mean = size * (true_vif - 1)
    spread = math.sqrt(mean * true_vif)
    low = max(math.floor(mean - _SPREADS * spread), 0)
    high = mean + _SPREADS * (spread + 2 * true_vif)
    points = _FEWEST_POINTS + int(2000 / size**2)
    j = low + math.ceil((high - low) / points) * np.arange(points + 1.0)
    weights = scipy.stats.nbinom.pmf(j, size, 1 / true_vif)
    return float(1 - weights @ scipy.special.betainc((df - others) / 2, others / 2 + j, 1 / vif) / weights.sum())


def _true_vif(vif: float, others: int, df: float, chance: float) -> float:
    """The one under which the sample's has that ``chance_below``, or 1 if even that makes it less."""

    def excess(log_true: float) -> float:
        return chance_below(vif, math.exp(log_true), others, df) - chance

    if excess(0.0) <= 0:
        return 1.0
    high = math.log(vif) + 1
    while excess(high) > 0:
        high += 2
    return math.exp(scipy.optimize.brentq(excess, 0.0, high, xtol=_LOG_ACCURACY))
