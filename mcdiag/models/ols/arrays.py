"""statsmodels' OLS and WLS models, over a Design. Arrays of rows are made only when asked for."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from statsmodels.base.data import PandasData

from mcdiag.core.inference.hat import orthonormal_rows
from mcdiag.core.linalg import Array, svd
from mcdiag.core.rows import Rows
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.patsy_spec import design_info
from mcdiag.errors import DataError
from mcdiag.fitting.least_squares import ordinary_estimate
from mcdiag.wording import listing


class ModelData(PandasData):
    """What statsmodels knows as ``model.data``."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._cache: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelData, (self.design,)

    @cached_property
    def xnames(self) -> list[str]:
        return list(self.design.encoder.param_names)

    @cached_property
    def param_names(self) -> list[str]:
        return self.xnames

    @cached_property
    def ynames(self) -> str:
        return str(self.design.formula.response)

    @property
    def row_labels(self) -> pd.Index:
        return self.design.row_labels("This")

    @property
    def missing_row_idx(self) -> list[int]:
        labels = self.design.source.base.labels
        return [] if labels is None or labels.keep is None else np.flatnonzero(~labels.keep).tolist()

    @property
    def k_constant(self) -> int:
        return int(self.design.has_constant)

    @property
    def const_idx(self) -> int | None:
        return None if self.design.layout.intercept is None else 0

    @cached_property
    def endog(self) -> Array:
        return self._rows("The response vector").matrix[:, -1].copy()

    @cached_property
    def exog(self) -> Array:
        predictors = self._rows("The design matrix").predictors
        return np.hstack([np.ones((len(predictors), self.design.layout.first_slope)), predictors])

    def _rows(self, purpose: str) -> Rows:
        """statsmodels' tools take these for the whole design, which they are not once effects are absorbed."""
        refuse_effects(self.design, f"{purpose}, which statsmodels' tools read,")
        return self.design.rows(purpose)

    @property
    def orig_endog(self) -> "pd.Series[float]":
        return pd.Series(self.endog, self.row_labels, name=self.ynames)

    @property
    def orig_exog(self) -> pd.DataFrame:
        return pd.DataFrame(self.exog, self.row_labels, self.xnames)

    @property
    def frame(self) -> pd.DataFrame:
        self.design.rows("The data frame")
        return self.design.source.base.table().to_frame().copy()

    @cached_property
    def model_spec(self) -> Any:
        if len(aliased := self.design.solution.aliased):
            raise DataError(
                "statsmodels would count the aliased "
                f"{listing(self.design.layout.names[j] for j in aliased)} "
                "as a degree of freedom in its tests of terms. Use fit.anova(typ=2), or remove the dependence."
            )
        return design_info(self.design)

    @property
    def design_info(self) -> Any:
        return self.model_spec

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index(self.xnames)

    def attach_columns(self, result: Array) -> Any:
        return pd.Series(result, self._labels, copy=True) if result.ndim == 1 else pd.DataFrame(result, self._labels)

    def attach_rows(self, result: Array) -> "pd.Series[float]":
        return pd.Series(result, self.row_labels, copy=True)


class LazyModel:
    """The attributes that statsmodels' models compute at once, computed on demand."""

    _df_model = _df_resid = None
    _init_keys: ClassVar[list[str]] = []
    _data_attr: ClassVar[list[str]] = []
    data: ModelData
    whiten: Any
    fit: Any
    exog_names: list[str]
    df_model: float
    df_resid: float

    @classmethod
    def over(cls, design: Design) -> Self:
        model = object.__new__(cls)
        model.data = ModelData(design)
        return model

    @property
    def design(self) -> Design:
        return self.data.design

    def __getstate__(self) -> dict[str, Any]:
        return {"data": self.data}

    @property
    def formula(self) -> str:
        return self.design.formula.text()

    @property
    def nobs(self) -> float:
        return float(self.design.as_fitted.nobs)

    @property
    def k_constant(self) -> int:
        return self.data.k_constant

    @property
    def rank(self) -> int:
        return self.design.solution.rank + self.design.layout.first_slope + self.design.as_fitted.absorbed_df

    @property
    def exog(self) -> Array:
        return self.data.exog

    @property
    def endog(self) -> Array:
        return self.data.endog

    @cached_property
    def weights(self) -> Array:
        rows = self.design.rows("The weights")
        return np.ones(len(rows.matrix)) if rows.weights is None else rows.weights.copy()

    @cached_property
    def wexog(self) -> Array:
        return np.asarray(self.whiten(self.exog))

    @cached_property
    def wendog(self) -> Array:
        return np.asarray(self.whiten(self.endog))

    @cached_property
    def estimate(self) -> Estimate:
        return ordinary_estimate(self.design)

    @cached_property
    def normalized_cov_params(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.estimate.cov_root @ self.estimate.cov_root.T

    @cached_property
    def pinv_wexog(self) -> Array:
        return self.estimate.cov_root @ orthonormal_rows(self.estimate.basis, self.design.rows("pinv_wexog")).T

    @cached_property
    def effects(self) -> Array:
        """Q'y, a value for each column: the squares are the sequential sums of squares."""
        effects = np.zeros(len(self.estimate.params))
        effects[self.estimate.cov_root.any(axis=1)] = self.estimate.coordinates
        effects[np.isnan(self.estimate.params)] = np.nan
        return effects

    @cached_property
    def wexog_singular_values(self) -> Array:
        design = self.design
        moments = design.as_fitted.with_ones() if design.layout.first_slope else design.as_fitted
        return svd(moments.root[:, :-1])[1]
