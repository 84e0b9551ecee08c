"""statsmodels' influence measures, by closed forms on the whitened fit."""

from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.stats.outliers_influence import OLSInfluence

from mcdiag.core.inference.hat import one_minus_leverage, orthonormal_rows
from mcdiag.core.inference.influence import RowInfluence
from mcdiag.core.linalg import Array, lengths, ratio
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.solve.penalty import press_criterion


def press(estimate: Estimate, rows: Rows) -> float:
    """The weighted sum of each row's squared error in the fit to all the others."""
    share = press_criterion(estimate.basis, rows)(estimate.shares[None])[0]
    return float(share * estimate.moments.lengths[-1] ** 2)


class Influence(OLSInfluence):
    """Counts coefficients by the rank, and refits nothing."""

    def __init__(self, results: Any) -> None:
        model = results.model
        self.results, self.model_class, self.scale = results, type(model), results.mse_resid
        rows = model.design.rows("get_influence()").one_copy
        self.nobs, self.k_vars, self.resid = len(rows.matrix), model.rank, results.resid * rows.root_weights()
        self.aux_regression_exog: dict[int, Any] = {}
        self.aux_regression_endog: dict[int, Any] = {}
        self._cov_root = model.estimate.cov_root
        self._q, self._absorbed = orthonormal_rows(model.estimate.basis, rows), rows.absorbed_leverage()
        rest = one_minus_leverage(self._q, self._absorbed)
        self._rows = RowInfluence(self.resid, rest, self.scale, results.df_resid, self.k_vars)

    @property
    def exog(self) -> Any:
        return self.results.model.wexog

    @property
    def endog(self) -> Any:
        return self.results.model.wendog

    @cached_property
    def hat_matrix_diag(self) -> Array:
        return np.asarray(self._absorbed + lengths(self._q.T) ** 2)

    @cached_property
    def dfbeta(self) -> Array:
        return self._rows.dfbeta(self._q, self._cov_root)

    @cached_property
    def dfbetas(self) -> Array:
        return self._rows.dfbetas(self._q, self._cov_root)

    @cached_property
    def sigma2_not_obsi(self) -> Array:
        return self._rows.scale_without

    @cached_property
    def cov_ratio(self) -> Array:
        return self._rows.cov_ratio

    @property
    def params_not_obsi(self) -> Array:
        return np.asarray(self.results.params - self.dfbeta)

    @property
    def det_cov_params_not_obsi(self) -> Array:
        return np.asarray(self.cov_ratio * np.linalg.det(self.scale * self.results.normalized_cov_params))

    def get_resid_studentized_external(self, sigma: Array | None = None) -> Array:
        return ratio(self.resid, (np.sqrt(self.scale) if sigma is None else sigma) * np.sqrt(self._rows.rest))

    @cached_property
    def hat_diag_factor(self) -> Array:
        return self.hat_matrix_diag / self._rows.rest
