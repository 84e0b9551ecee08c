"""Fits along a path, as arrays with a row for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mcdiag.core.linalg import Array, squared_lengths
from mcdiag.core.moments.moments import Moments
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.core.solve.penalty import press_criterion
from mcdiag.design.design import Design
from mcdiag.results.shrunken import refuse_errors, refuse_vif


class Path(Protocol):
    """What a trace shows."""

    @property
    def design(self) -> Design: ...

    def params(self) -> Array: ...

    def std_params(self) -> Array: ...

    def bse(self) -> Array: ...

    def vif(self) -> Array: ...

    def criteria(self) -> dict[str, Array]: ...


@dataclass(frozen=True, eq=False)
class LinearPath:
    """The fits in one basis that keep each row of ``shares``."""

    design: Design
    basis: Basis
    shares: Array

    def estimates(self) -> Iterator[Estimate]:
        return (Estimate(self.basis, shares) for shares in self.shares)

    def params(self) -> Array:
        return self.basis.params(self.shares)[:, 1 - self.design.layout.first_slope :]

    def std_params(self) -> Array:
        return self.basis.std_params(self.shares)

    def bse(self) -> Array:
        return np.array([self.design.inference(fit).errors(fit.cov_root) for fit in self.estimates()])

    def vif(self) -> Array:
        return self.basis.vif(self.shares)

    def criteria(self) -> dict[str, Array]:
        total = self.basis.moments.lengths[-1] ** 2
        columns = {
            "rmse": np.array([fit.rmse for fit in self.estimates()]),
            "rsquared": self.design.overall_rsquared(self.basis.rsquared(self.shares)),
            "edf": self.shares.sum(axis=1),
            "gcv": total * self.basis.gcv(self.shares),
        }
        if self.design.source.has_rows:
            columns["press"] = total * press_criterion(self.basis, self.design.rows("press"))(self.shares)
        return columns


@dataclass(frozen=True, eq=False)
class NonlinearPath:
    """Fits that are known by their standardised ``slopes`` alone, and the degrees of freedom that each has ``used``."""

    design: Design
    slopes: Array
    used: Array
    more_criteria: dict[str, Array]
    note: str

    def params(self) -> Array:
        return params_of(self.design.as_fitted, self.slopes)[:, 1 - self.design.layout.first_slope :]

    def std_params(self) -> Array:
        return self.slopes.copy()

    def bse(self) -> Array:
        refuse_errors("bse")

    def vif(self) -> Array:
        refuse_vif()

    def criteria(self) -> dict[str, Array]:
        moments = self.design.as_fitted
        y, fitted = moments.unit[:, -1:], moments.unit[:, :-1] @ self.slopes.T
        df = np.where(self.used < moments.df, moments.df - self.used, np.nan)
        return {
            "rmse": moments.lengths[-1] * np.sqrt(squared_lengths(y - fitted) / df),
            "rsquared": self.design.overall_rsquared((fitted * (2 * y - fitted)).sum(axis=0)),
            **self.more_criteria,
        }


def params_of(moments: Moments, slopes: Array) -> Array:
    """The intercept and the slopes in original units, for each row of standardised ``slopes``."""
    slopes = slopes * (moments.lengths[-1] / moments.scales[:-1])
    return np.column_stack([moments.intercepts(slopes), slopes])
