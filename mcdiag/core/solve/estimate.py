"""One kernel for OLS, ridge, PCR and sparse PCR.

Each is a fit in a basis: directions G whose scores ZG are orthonormal, with a share f of
each direction's effect kept.

==========  ==========================  ================
fit         G                           f
==========  ==========================  ================
OLS         the inverse triangle        1
ridge       eigenvectors / sqrt(l)      l / (l + k)
PCR         the same                    1, then 0
sparse PCR  orthonormalised loadings    1
==========  ==========================  ================

So A = G diag(f) G', the hat matrix has eigenvalues f, and C = A R A = G diag(f^2) G'.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcdiag.core.blocks import stack_blocks
from mcdiag.core.linalg import Array, Indices, lengths
from mcdiag.core.moments.moments import Moments


def params_of(moments: Moments, std_slopes: Array) -> Array:
    """The intercept and the slopes in original units, for some standardised slopes or for each row of them."""
    return moments.with_intercepts(std_slopes * (moments.lengths[-1] / moments.scales[:-1]))


@dataclass(frozen=True, eq=False)
class Basis:
    """Directions G, the unit response's coordinates on the scores ZG, and the length left over.

    The methods take one ``shares`` vector, or one in each row to follow a whole path.
    """

    moments: Moments
    directions: Array
    effects: Array
    remainder: float

    @property
    def rank(self) -> int:
        return len(self.effects)

    def leading(self, count: Indices | int) -> Array:
        """The shares that keep the first ``count`` directions."""
        return (np.arange(self.rank) < np.asarray(count)[..., None]).astype(float)

    def take(self, chosen: Indices) -> "Basis":
        """Some of the directions. The effects of the others join the remainder."""
        remainder = math.hypot(self.remainder, *np.delete(self.effects, chosen))
        return Basis(self.moments, self.directions[:, chosen], self.effects[chosen], remainder)

    def std_params(self, shares: Array) -> Array:
        return (shares * self.effects) @ self.directions.T

    def params(self, shares: Array) -> Array:
        """Coefficients in original units, after the intercept (0 for a fit through the origin)."""
        return params_of(self.moments, self.std_params(shares))

    def params_of_leading(self, counts: Indices) -> Array:
        """The same for the shares that are ``leading``, by a running sum."""
        params = np.zeros((self.moments.width + 1, self.rank + 1))
        np.cumsum(self.per_unit * (self.effects * self.moments.lengths[-1]), axis=1, out=params[1:, 1:])
        params[0] = self.moments.intercepts(params[1:].T)
        return params.take(np.minimum(counts, self.rank), axis=1).T

    def unexplained(self, shares: Array) -> Array:
        """1 - R^2."""
        return np.asarray(self.remainder**2 + (((1 - shares) * self.effects) ** 2).sum(axis=-1))

    def rsquared(self, shares: Array) -> Array:
        """Summed from the side that is small, so that none explained is exactly 0 and all is exactly 1."""
        explained = (shares * (2 - shares) * self.effects**2).sum(axis=-1)
        return np.where(explained < 0.5, explained, 1 - self.unexplained(shares))

    def gcv(self, shares: Array) -> Array:
        """n ssr / (n - 1 - edf)^2, in units of the total sum of squares."""
        with np.errstate(all="ignore"):
            return np.asarray(
                self.moments.nobs * self.unexplained(shares) / (self.moments.df - shares.sum(axis=-1)) ** 2
            )

    def vif(self, shares: Array) -> Array:
        """diag(C)."""
        return shares**2 @ (self.directions**2).T

    def scores(self, rows: Array) -> Array:
        """The coordinates of rows of X, after one for the intercept if there is one."""
        moments = self.moments
        scores = np.empty((self.rank + moments.first_slope, len(rows)))
        scores[: moments.first_slope] = 1 / math.sqrt(moments.weight)
        np.matmul(self.per_unit.T, (rows - moments.means[:-1]).T, out=scores[moments.first_slope :])
        return scores.T

    def leverage(self, rows: Array) -> Array:
        """x'(X'WX)^-1 x for rows of X: the leverage of a row of weight 1."""
        return stack_blocks(lambda part: lengths(self.scores(rows[part]).T) ** 2, *rows.shape)

    @cached_property
    def per_unit(self) -> Array:
        """The directions for columns in their original units."""
        return self.directions / self.moments.scales[:-1, None]


@dataclass(frozen=True, eq=False)
class Estimate:
    """The fit that keeps ``shares`` of the effects in ``basis``."""

    basis: Basis
    shares: Array
    correction: Array | float = 0.0

    @classmethod
    def least_squares(cls, basis: Basis) -> "Estimate":
        return cls(basis, np.ones(basis.rank))

    @property
    def moments(self) -> Moments:
        return self.basis.moments

    @cached_property
    def params(self) -> Array:
        """In original units; the intercept comes first if there is one."""
        return self._without_absent_intercept(self.basis.params(self.shares)) + self.correction

    @property
    def slopes(self) -> Array:
        return self.params[self.moments.first_slope :]

    @property
    def std_params(self) -> Array:
        return self.basis.std_params(self.shares)

    @cached_property
    def unexplained(self) -> float:
        return float(self.basis.unexplained(self.shares))

    @property
    def ssr(self) -> float:
        return self.unexplained * float(self.moments.lengths[-1]) ** 2

    @property
    def rsquared(self) -> float:
        return float(self.basis.rsquared(self.shares))

    @property
    def edf(self) -> float:
        return float(self.shares.sum())

    @cached_property
    def df_resid(self) -> float:
        """n - 1 - tr(2H - H^2), summed so that nothing cancels near interpolation."""
        return self.moments.df - self.basis.rank + float(((1 - self.shares) ** 2).sum())

    @property
    def rmse(self) -> float:
        return self.rmse_on(self.df_resid)

    def rmse_on(self, df: float) -> float:
        return float(self.moments.lengths[-1]) * math.sqrt(self.unexplained / df) if df > 0 else math.nan

    @cached_property
    def is_perfect(self) -> bool:
        """Whether the residuals are nothing but rounding."""
        return math.sqrt(self.unexplained) <= math.hypot(*(self.moments.noise * np.append(self.std_params, 1.0)))

    @cached_property
    def cov_root(self) -> Array:
        """B, which turns the response's coordinates into ``params``: their covariance is s^2 B B'."""
        moments = self.moments
        slopes = self.basis.directions * self.shares / moments.scales[:-1, None]
        if not moments.centred:
            return slopes
        cov_root = np.zeros((len(slopes) + 1, self.basis.rank + 1))
        cov_root[0, 0] = 1 / math.sqrt(moments.weight)
        cov_root[0, 1:] = -moments.means[:-1] @ slopes
        cov_root[1:, 1:] = slopes
        if not moments.has_means:
            cov_root[0] = np.nan
        return cov_root

    @property
    def coordinates(self) -> Array:
        """Q'y, with Q the orthonormal columns of the intercept and the basis."""
        moments = self.moments
        level = math.sqrt(moments.weight) * moments.means[-1]
        return self._without_absent_intercept(np.append(level, self.basis.effects * moments.lengths[-1]))

    def predict(self, rows: Array) -> Array:
        """Fitted values for rows of X, taken about the means so that large terms do not cancel."""
        return self._about_means(rows, self.slopes) + float(self.moments.means[-1])

    def residuals(self, rows: Array) -> Array:
        """For rows of [X, y]."""
        return self._about_means(rows, np.append(-self.slopes, 1.0))

    @property
    def coordinate_shares(self) -> Array:
        """The share of each coordinate that is kept; all of the intercept's is."""
        return self._without_absent_intercept(np.append(1.0, self.shares))

    def _without_absent_intercept(self, values: Array) -> Array:
        return values if self.moments.centred else values[1:]

    def _about_means(self, rows: Array, coefficients: Array) -> Array:
        means = self.moments.means[: len(coefficients)]
        return stack_blocks(lambda part: (rows[part] - means) @ coefficients, *rows.shape)
