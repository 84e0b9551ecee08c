"""Fits along a path, as arrays with a row for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mcdiag.core.linalg import Array
from mcdiag.core.solve.estimate import Basis, Estimate
from mcdiag.core.solve.penalty import press_criterion
from mcdiag.design.design import Design
from mcdiag.fitting.solved import Solved


@dataclass(frozen=True, eq=False)
class LinearPath:
    """The fits in one basis that keep each row of ``shares``."""

    design: Design
    basis: Basis
    shares: Array

    why_no_errors = None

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

    def covariance(self, row: int, params: list[int]) -> Array:
        fit = Estimate(self.basis, self.shares[row])
        return self.design.inference(fit).covariance(fit.cov_root[params], fit.cov_root[params])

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
class SolvedPath:
    """Fits that were made one by one. The slopes times ``standardising`` are the standardised ones."""

    design: Design
    fits: Sequence[Solved]
    standardising: Array
    columns: Mapping[str, Sequence[float] | Array]

    @property
    def why_no_errors(self) -> str | None:
        return next((fit.why_no_errors for fit in self.fits if fit.why_no_errors), None)

    def params(self) -> Array:
        return np.array([fit.params for fit in self.fits])

    def std_params(self) -> Array:
        return np.array([fit.slopes for fit in self.fits]) * self.standardising

    def bse(self) -> Array:
        return np.array([fit.bse for fit in self.fits])

    def vif(self) -> Array:
        return np.array([fit.vif for fit in self.fits])

    def covariance(self, row: int, params: list[int]) -> Array:
        fit = self.fits[row]
        return fit.inference.covariance(fit.cov_root[params], fit.cov_root[params])

    def criteria(self) -> dict[str, Array]:
        return {name: np.asarray(values) for name, values in self.columns.items()}


Path = LinearPath | SolvedPath
