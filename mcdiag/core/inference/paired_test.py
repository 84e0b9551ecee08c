"""Whether one fit's lower prediction error is more than chance.

Every fit is judged on the same sets of rows, and a hard set is hard for all. So the test is Student's t on the
differences within each set, and its level is shared among all the pairs of fits.

Folds need one more term. Each is predicted from the others, so their differences can all agree by chance: where a
coefficient happens to be near 0, leaving out any fold moves it against that fold, and the fit without it wins every
time. It wins by about what one needless coefficient costs, so that much is added to the standard error, in squares.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from mcdiag.core.inference.wald import LEVEL
from mcdiag.core.linalg import TIE, Array, Mask, lengths
from mcdiag.core.resampling.folds import Losses


class Lead(NamedTuple):
    """The fit of least loss, those ``level`` with it up to rounding, and all that are ``tied``. Both include it."""

    best: int
    level: Mask
    tied: Mask


def lead_on_folds(losses: Losses, nobs: int) -> Lead | None:
    """A needless coefficient costs up to 2 / n of the loss. Where rows are correlated or uneven they count as fewer,
    and the folds show how many: the loss's relative variance is 2 / n too.
    """
    with np.errstate(invalid="ignore"):
        return lead_of(losses, np.fmax(2 / nobs, losses.relative_se**2))


def lead_of(losses: Losses, training_noise: Array | float = 0.0) -> Lead | None:
    """``training_noise`` is a share of each fit's loss. None if no fit has a finite loss."""
    is_finite = np.isfinite(losses.mean)
    if not is_finite.any():
        return None
    means = np.where(is_finite, losses.mean, np.inf)
    best = int(means.argmin())
    level = means <= means[best] * (1 + TIE)

    shares = losses.weights / losses.weights.sum()
    sets = 1 / (shares @ shares)  # as many equal ones would say as much
    df = sets / losses.reuse - 1
    if df < TIE or is_finite.sum() == 1:
        return Lead(best, level, is_finite)

    gaps = means[is_finite] - means[best]
    differences = (losses.totals[:, is_finite] - losses.totals[:, [best]]) / losses.weights.sum()
    between_sets = lengths(differences - np.outer(shares, gaps)) * math.sqrt(sets / df)
    errors = np.hypot(between_sets, (training_noise * np.where(is_finite, means, 0))[best])
    critical = -special.stdtrit(df, LEVEL / 2 / math.comb(len(gaps), 2))
    tied = level.copy()
    tied[is_finite] |= gaps <= critical * errors
    return Lead(best, level, tied)
