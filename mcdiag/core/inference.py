"""Standard errors and Wald tests, worked in the orthonormal basis where units cannot hurt.

With params = B c, a covariance M of the coordinates c gives the covariance B M B'. That product
is never formed on the way to a test.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from mcdiag.core.estimate import Estimate
from mcdiag.core.linalg import Array, Indices, lengths, ratio


class FTest(NamedTuple):
    fvalue: float
    pvalue: float
    df_num: int
    df_denom: float


@dataclass(frozen=True, eq=False)
class Inference:
    """``meat`` is M over the squared length of the response; None stands for the classical s^2 I."""

    estimate: Estimate
    meat: Array | None = None
    clustered_df: float | None = None
    use_t: bool = True

    @property
    def df(self) -> float:
        return self.estimate.df_resid if self.clustered_df is None else self.clustered_df

    @cached_property
    def bse(self) -> Array:
        """NaN for an aliased column."""
        spread = self.estimate.spread
        return np.where(spread.any(axis=1), self.errors(spread), np.nan)

    @property
    def tvalues(self) -> Array:
        return ratio(self.estimate.params, self.bse)

    @cached_property
    def pvalues(self) -> Array:
        tail = -np.abs(self.tvalues)
        return np.asarray(2 * (special.stdtr(self.df, tail) if self.use_t else special.ndtr(tail)))

    def margins(self, alpha: float) -> Array:
        """Half the width of each confidence interval."""
        return np.asarray(-(special.stdtrit(self.df, alpha / 2) if self.use_t else special.ndtri(alpha / 2)) * self.bse)

    def errors(self, contrasts: Array) -> Array:
        """The standard error of each row's combination of the coordinates."""
        sizes = lengths(contrasts.T)
        if self.meat is None:
            return self.estimate.rmse * sizes
        unit = contrasts / np.where(sizes > 0, sizes, 1.0)[:, None]
        with np.errstate(invalid="ignore"):
            return np.asarray(self._size * sizes * np.sqrt(np.einsum("ij,ij->i", unit @ self.meat, unit)))

    def covariance(self, left: Array, right: Array) -> Array:
        """Between two sets of combinations of the coordinates."""
        size = self.estimate.rmse if self.meat is None else self._size
        with np.errstate(over="ignore", invalid="ignore"):
            return (size * left if self.meat is None else size * left @ self.meat) @ (size * right).T

    def wald(self, constraints: Array, targets: Array) -> FTest:
        """Tests ``constraints @ params = targets``. Aliased columns, and constraints that repeat, do not count."""
        rows = _independent_rows(constraints * self.estimate.spread.any(axis=1))
        return self.on_coordinates(constraints[rows] @ self.estimate.spread, targets[rows])

    def joint(self, columns: Indices) -> FTest:
        """Tests that some predictors' coefficients are all zero."""
        contrasts = self.estimate.spread[columns + self.estimate.factor.centred]
        contrasts = contrasts[contrasts.any(axis=1)]
        return self.on_coordinates(contrasts, np.zeros(len(contrasts)))

    def on_coordinates(self, contrasts: Array, targets: Array) -> FTest:
        if not len(contrasts):
            return FTest(math.nan, math.nan, 0, self.df)
        sizes = lengths(contrasts.T)
        q, upper = np.linalg.qr(contrasts.T / sizes)
        aims = linalg.solve_triangular(upper, targets / sizes, trans="T") if targets.any() else 0.0
        gaps = (q.T @ self.estimate.coordinates - aims) / self._size
        variances = np.full(len(gaps), self.estimate.unexplained / self.estimate.df_resid)
        if self.meat is not None and self.meat.any():
            variances, axes = np.linalg.eigh(q.T @ self.meat @ q)
            real = np.abs(variances) >= 1e-13 * np.abs(variances).max()
            gaps, variances = axes[:, real].T @ gaps, variances[real]
        fvalue = float(ratio(gaps**2, variances).mean())
        return FTest(fvalue, float(special.fdtrc(len(gaps), self.df, fvalue)), len(gaps), self.df)

    def overall(self, constant: Array | None) -> FTest:
        """The F test of the model. ``constant`` holds the coordinates of a column of ones, if it is in the span."""
        count = len(self.estimate.coordinates)
        if self.meat is None and self.estimate.factor.centred and count > 1:
            explained = float(self.estimate.basis.effects @ self.estimate.basis.effects) / (count - 1)
            fvalue = float(ratio(explained, self.estimate.unexplained / self.df))
            return FTest(fvalue, float(special.fdtrc(count - 1, self.df, fvalue)), count - 1, self.df)
        contrasts = np.eye(count) if constant is None else linalg.null_space(constant[None]).T
        return self.on_coordinates(contrasts, np.zeros(len(contrasts)))

    @property
    def _size(self) -> float:
        return float(self.estimate.factor.lengths[-1])


def _independent_rows(constraints: Array) -> Indices:
    balanced = constraints / np.maximum(lengths(constraints), 1e-300)
    balanced /= np.maximum(lengths(balanced.T), 1e-300)[:, None]
    upper, order = linalg.qr(balanced.T, mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(np.abs(np.diag(upper)) > 1e-12)])
