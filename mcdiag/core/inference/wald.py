"""Standard errors and Wald tests, worked in the orthonormal basis where units cannot hurt.

With params = B c, a covariance M of the coordinates c gives the covariance B M B'. That product
is never formed on the way to a test.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # which loads its special module on first use
from scipy import linalg

from mcdiag.core.inference.satterthwaite import Satterthwaite
from mcdiag.core.linalg import TINY, Array, Indices, Mask, lengths, ratio, weighted_sums
from mcdiag.core.solve.estimate import Estimate

AS_NORMAL = 1e9  # degrees of freedom
REPEATED_CONSTRAINT = 1e-12  # what is left of a constraint of length 1 that the others imply
UNSEEN = 1e-6  # the part of a contrast of length 1 that may lie in a blind direction by rounding
NO_VARIANCE = 1e-13  # as a share of the largest
ROUNDING_VARIANCE = 1e-20  # as a share of the classical variance

LEVEL = 0.05  # at which a printed sentence calls a test significant


class FTest(NamedTuple):
    fvalue: float
    pvalue: float
    df_num: int
    df_denom: float

    @property
    def is_beyond_covariance(self) -> bool:
        """Whether there are constraints to test, but the covariance cannot estimate the variance of them all."""
        return self.df_num > 0 and math.isnan(self.fvalue)


@dataclass(frozen=True, eq=False)
class Inference:
    """``meat`` is M over the squared length of the response; None stands for the classical s^2 I.

    The rows of ``blind`` are directions whose variance M cannot estimate. With ``freedom``, each test has degrees of
    freedom of its own, and ``df`` is only the most that any has. A ``known_scale`` needs no residuals.
    """

    estimate: Estimate
    meat: Array | None = None
    clustered_df: float | None = None
    use_t: bool = True
    blind: Array | None = None
    freedom: Satterthwaite | None = None
    known_scale: bool = False

    def with_scale(self, scale: float, is_known: bool) -> "Inference":
        """In place of the residuals' own variance."""
        size = self._size or math.nan  # a simulated response may be constant
        meat = np.eye(len(self.estimate.coordinates)) * (scale / size / size)
        return replace(self, meat=meat, known_scale=is_known)

    @property
    def is_perfect(self) -> bool:
        """Whether the errors measure only rounding."""
        return self.estimate.is_perfect and not self.known_scale

    @property
    def df(self) -> float:
        return self.estimate.df_resid if self.clustered_df is None else self.clustered_df

    @cached_property
    def bse(self) -> Array:
        """NaN for an aliased column."""
        cov_root = self.estimate.cov_root
        return np.where(cov_root.any(axis=1), self.errors(cov_root), np.nan)

    @property
    def tvalues(self) -> Array:
        return ratio(self.estimate.params, self.bse)

    @cached_property
    def pvalues(self) -> Array:
        return self.two_sided(self.tvalues, self.estimate.cov_root)

    def df_of(self, contrasts: Array) -> Array | float:
        """Of t, for each row's combination of the coordinates."""
        return self.df if self.freedom is None or not self.use_t else self.freedom.of(contrasts[:, None])

    def two_sided(self, tvalues: Array, contrasts: Array) -> Array:
        tail = -np.abs(tvalues)
        if not self.use_t:
            return np.asarray(2 * scipy.special.ndtr(tail))
        return np.asarray(2 * scipy.special.stdtr(self.df_of(contrasts), tail))

    def critical_values(self, alpha: float, contrasts: Array) -> Array:
        if not self.use_t:
            return np.asarray(-scipy.special.ndtri(alpha / 2))
        return np.asarray(-scipy.special.stdtrit(self.df_of(contrasts), alpha / 2))

    def margins(self, alpha: float) -> Array:
        """Half the width of each confidence interval."""
        return self.critical_values(alpha, self.estimate.cov_root) * self.bse

    def errors(self, contrasts: Array) -> Array:
        """The standard error of each row's combination of the coordinates."""
        sizes = lengths(contrasts.T)
        if self.meat is None:
            return self.estimate.rmse * sizes
        unit = contrasts / np.where(sizes > 0, sizes, 1.0)[:, None]
        variances = np.einsum("ij,ij->i", unit @ self.meat, unit)
        estimable = (sizes == 0) | (~self._is_unseen(unit) & (variances >= self._least_variance))
        return np.asarray(self._size * sizes * np.sqrt(np.where(estimable, variances, np.nan)))

    def covariance(self, left: Array, right: Array) -> Array:
        """Between two sets of combinations of the coordinates."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.meat is None:
                return (self.estimate.rmse * left) @ (self.estimate.rmse * right).T
            unknown = [0 * self.errors(np.atleast_2d(side)).reshape(side.shape[:-1]) for side in (left, right)]
            return np.asarray((self._size * left @ self.meat) @ (self._size * right).T + np.add.outer(*unknown))

    @property
    def why_no_error(self) -> str:
        """Why a standard error is NaN, though its column is not aliased."""
        if not self.estimate.moments.has_means:
            return "the intercept needs the means, which from_correlation was not given."
        if self.blind is None:
            return "this covariance gives it no positive variance."
        alone = (
            "a row of leverage 1" if self.clustered_df is None else "a single cluster, as a cluster's own dummy does"
        )
        return f"it rests on {alone}. The fit is exact there, so the residuals cannot show its variance."

    @property
    def why_no_test(self) -> str:
        """Why a test is beyond the covariance."""
        if not self.estimate.moments.has_means:
            return self.why_no_error
        if self.blind is not None:
            return f"part of {self.why_no_error}"
        return "it has more constraints than the covariance has rank, or positive variances, as with too few clusters."

    def wald(self, constraints: Array, targets: Array) -> FTest:
        """Tests ``constraints @ params = targets``. Aliased columns, and constraints that repeat, do not count."""
        rows = _independent_rows(constraints * self.estimate.cov_root.any(axis=1))
        return self.on_coordinates(weighted_sums(constraints[rows], self.estimate.cov_root), targets[rows])

    def joint(self, columns: Indices) -> FTest:
        """Tests that some predictors' coefficients are all zero."""
        contrasts = self.estimate.cov_root[columns + self.estimate.moments.first_slope]
        contrasts = contrasts[contrasts.any(axis=1)]
        return self.on_coordinates(contrasts, np.zeros(len(contrasts)))

    def on_coordinates(self, contrasts: Array, targets: Array) -> FTest:
        if not len(contrasts) or np.isnan(contrasts).any():
            return FTest(math.nan, math.nan, len(contrasts), self.df)
        sizes = lengths(contrasts.T)
        q, upper = np.linalg.qr(contrasts.T / sizes)
        aims = linalg.solve_triangular(upper, targets / sizes, trans="T") if targets.any() else 0.0
        gaps = (q.T @ self.estimate.coordinates - aims) / self._size
        if self.meat is None or not self.meat.any():
            variances = np.full(len(gaps), self.estimate.unexplained / self.estimate.df_resid)
        else:
            variances, axes = np.linalg.eigh(q.T @ self.meat @ q)
            least = max(NO_VARIANCE * np.abs(variances).max(), self._least_variance)
            if self._is_unseen(q.T).any() or variances.min() < least:
                return FTest(math.nan, math.nan, len(gaps), self.df)
            gaps = axes.T @ gaps
        count = len(gaps)
        df = AS_NORMAL if self.known_scale and self.df <= 0 else self.df
        share = 1.0
        if self.freedom is not None and count > self.df:
            return FTest(math.nan, math.nan, count, self.df)
        if self.freedom is not None and self.use_t:  # Hotelling's T^2, as an F
            eta = float(self.freedom.of(q.T[None])[0])
            df, share = eta - count + 1, (eta - count + 1) / eta
        if df <= 0:
            return FTest(math.nan, math.nan, count, self.df)
        fvalue = share * float(ratio(gaps**2, variances).mean())
        return FTest(fvalue, float(scipy.special.fdtrc(count, df, fvalue)), count, df)

    def pvalue_of(self, test: FTest) -> float:
        """From chi-square, where single coefficients are tested by the normal distribution."""
        return test.pvalue if self.use_t else float(scipy.special.chdtrc(test.df_num, test.fvalue * test.df_num))

    def overall(self, constant: Array | None) -> FTest:
        """The F test of the model. ``constant`` holds the coordinates of a column of ones, if it is in the span."""
        count = len(self.estimate.coordinates)
        if self.meat is None and self.estimate.moments.centred and count > 1:
            explained = float(self.estimate.basis.effects @ self.estimate.basis.effects) / (count - 1)
            fvalue = float(ratio(explained, self.estimate.unexplained / self.df))
            return FTest(fvalue, float(scipy.special.fdtrc(count - 1, self.df, fvalue)), count - 1, self.df)
        contrasts = np.eye(count) if constant is None else linalg.null_space(constant[None]).T
        return self.on_coordinates(contrasts, np.zeros(len(contrasts)))

    def _is_unseen(self, unit_contrasts: Array) -> Mask:
        if self.blind is None:
            return np.zeros(len(unit_contrasts), dtype=bool)
        shares = self.estimate.coordinate_shares  # a shrunken coefficient rests on what its unshrunken twin does
        unshrunken = (unit_contrasts * np.where(shares > 0, ratio(1.0, shares), 0.0)).T
        return np.asarray(lengths(self.blind @ unshrunken) > UNSEEN * lengths(unshrunken))

    @property
    def _least_variance(self) -> float:
        """Below this, what a sandwich gives for a contrast of length 1 is only rounding."""
        return ROUNDING_VARIANCE * self.estimate.unexplained / self.estimate.moments.nobs

    @property
    def _size(self) -> float:
        return float(self.estimate.moments.lengths[-1])


def _independent_rows(constraints: Array) -> Indices:
    balanced = constraints / np.maximum(lengths(constraints), TINY)
    balanced /= np.maximum(lengths(balanced.T), TINY)[:, None]
    upper, order = linalg.qr(balanced.T, mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(np.abs(np.diag(upper)) > REPEATED_CONSTRAINT)])
