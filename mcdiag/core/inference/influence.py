"""What leaving out each row would do to a least-squares fit, by Belsley, Kuh and Welsch's closed forms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.linalg import Array, lengths, ratio


@dataclass(frozen=True, eq=False)
class RowInfluence:
    """``residuals`` are weighted, and ``rest`` is 1 - h. The fit has so many free ``coefficients``."""

    residuals: Array
    rest: Array
    scale: float
    df_resid: float
    coefficients: float

    @cached_property
    def student(self) -> Array:
        return ratio(self.residuals, np.sqrt(self.scale * self.rest))

    @cached_property
    def scale_without(self) -> Array:
        """The residual variance of the fit to the other rows."""
        ssr = np.maximum(self.scale * self.df_resid - self.residuals**2 / self.rest, 0)
        return ratio(ssr, self.df_resid - 1 or np.nan)

    @property
    def rstudent(self) -> Array:
        return ratio(self.residuals, np.sqrt(self.scale_without * self.rest))

    @property
    def cooks_d(self) -> Array:
        return ratio(self.student**2 * (1 - self.rest), self.rest * self.coefficients)

    @property
    def dffits(self) -> Array:
        return np.asarray(self.rstudent * np.sqrt((1 - self.rest) / self.rest))

    @property
    def cov_ratio(self) -> Array:
        return np.asarray(ratio(self.scale_without, self.scale) ** self.coefficients / self.rest)

    def dfbeta(self, q: Array, cov_root: Array) -> Array:
        """How much each row (rows) adds to each param (columns), from its row of the orthonormal Q."""
        return np.asarray((q * (self.residuals / self.rest)[:, None]) @ cov_root.T)

    def dfbetas(self, q: Array, cov_root: Array) -> Array:
        return ratio(self.dfbeta(q, cov_root), np.outer(np.sqrt(self.scale_without), lengths(cov_root.T)))
