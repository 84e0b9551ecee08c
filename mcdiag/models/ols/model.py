"""The least-squares models, as statsmodels' own are used."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.regression import linear_model

from mcdiag.adapters.statsmodels_design import design_from_model
from mcdiag.arguments import choice
from mcdiag.data.tables import Table
from mcdiag.design.build import design_in_environment
from mcdiag.design.covariance.request import with_requested_covariance
from mcdiag.design.design import Design, refuse_effects, require_response
from mcdiag.design.sources.in_memory import on_other_rows
from mcdiag.diagnostics.diagnosis.dependencies import warn_of_aliasing
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.estimator import Plain
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import LeastSquares
from mcdiag.models.ols.arrays import LazyModel, ModelData
from mcdiag.models.ols.regularized import regularized
from mcdiag.models.ols.results import OLSResults
from mcdiag.slips import Guided
from mcdiag.wording import counted


@dataclass(frozen=True, eq=False)
class TrainedFormula:
    """A model's formula with all that it has learnt, which statsmodels hands back to make the model again."""

    design: Design


class _LeastSquares(LazyModel, Guided):
    def __init__(
        self,
        endog: Any,
        exog: Any = None,
        weights: Any = None,
        missing: str = "none",
        hasconst: bool | None = None,
        *,
        formula: TrainedFormula | None = None,
    ) -> None:
        """From arrays, which is how statsmodels refits a model in its tests and plots."""
        if isinstance(endog, str):
            raise McdiagError("mc.OLS takes arrays. For a formula, write mc.ols(formula, data).")
        if formula is not None and (clusters := formula.design.structure.cluster_columns):
            raise McdiagError(
                f"statsmodels would fit this model again without cluster={clusters[0]!r}. Leave that out."
            )
        if formula is not None and not formula.design.structure.has_precisions:
            kind = formula.design.structure.weight_kind
            raise McdiagError(f"statsmodels would fit this model again with its {kind} taken for precisions.")
        if formula is not None:
            refuse_effects(formula.design, "A statsmodels tool that fits the model again")
        if weights is not None and isinstance(self, OLS):
            raise McdiagError("OLS takes no weights. Use mc.ols(formula, data, weights=...).")
        arrays = linear_model.WLS(endog, exog, 1.0 if weights is None else weights, missing, hasconst)
        self.data = ModelData(design_from_model(arrays, None if weights is None else arrays.weights, response=True))
        if hasconst is not None and hasconst != self.k_constant:
            raise McdiagError(f"hasconst={hasconst} disagrees with the columns. Leave it out.")

    @classmethod
    def from_formula(cls, formula: Any, data: Any, subset: Any = None, *, eval_env: Any = None, **rows: Any) -> Any:
        """The same as :func:`mcdiag.ols`, for statsmodels' tools that take a class, such as ``MICE``."""
        if isinstance(formula, TrainedFormula):
            return model_for(on_other_rows(formula.design, Table(data), rows.get("weights")))
        return model_for(design_in_environment(formula, data, eval_env, {"subset": subset, **rows}))

    @property
    def predictors(self) -> Design:
        """:meta private:"""
        return self.design

    def __repr__(self) -> str:
        return f"<{type(self).__name__} model {self.design.formula.text(8)}; call .fit()>"

    def fit(
        self,
        cov_type: str | None = None,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
        *,
        method: str = "qr",
        start_params: Any = None,
        cov_kwargs: Mapping[str, Any] | None = None,
    ) -> OLSResults:
        """Fit by least squares.

        ``cov_type``, ``cov_kwds`` and ``use_t`` are statsmodels'. So are ``method`` and ``start_params``,
        all of whose values lead to the one solution. Of columns in an exact dependence the last is
        aliased, with a warning.
        """
        choice("method", method, ("qr", "pinv"))
        if start_params is not None and np.shape(start_params) != (len(self.exog_names),):
            raise McdiagError(f"start_params must have {len(self.exog_names)} values, one for each coefficient.")
        if cov_kwds and cov_kwargs:  # statsmodels 0.14's linear_reset spells it so
            raise McdiagError("cov_kwargs is another spelling of cov_kwds. Give one of them.")
        results = self.quiet_fit(with_requested_covariance(self.design, cov_type, cov_kwds or cov_kwargs, use_t))
        warn_of_aliasing(self.design)
        return results

    def predict(self, params: Any = None, exog: Any = None) -> Any:
        """statsmodels' product of design columns and ``params``."""
        if params is None or (exog is None and np.ndim(params) == 2 and len(params) != len(self.exog_names)):
            raise McdiagError("This model is not fitted yet. Write .fit().predict(new).")
        return linear_model.RegressionModel.predict(self, params, exog)

    def fit_regularized(self, *args: Any, **kwargs: Any) -> Any:
        """statsmodels' elastic net, on the same design."""
        if self.design.structure.cluster_columns:
            raise McdiagError("fit_regularized has no clustered errors. Make the model without cluster.")
        refuse_effects(self.design, "fit_regularized")
        return regularized(self, args, kwargs)

    def quiet_fit(self, with_covariance: Design | None = None) -> OLSResults:
        """The fit, with no warning of aliased columns."""
        design, count = with_covariance or self.design, len(self.exog_names)
        require_response(design)
        if not count and design.effects is None:
            raise McdiagError("The model has no terms and no intercept, so there is nothing to fit.")
        if not design.has_error_df:
            count += design.as_fitted.absorbed_df
            raise DataError(
                f"Too few rows: {counted(design.as_fitted.nobs, 'row')} for {counted(count, 'coefficient')}, and OLS "
                f"needs more rows than coefficients. Use fewer terms, or mc.ridge or mc.pcr.{design.counts.shortage()}"
            )
        return OLSResults(Fit.of(design, LeastSquares(), Plain()), self)

    def _get_init_kwds(self) -> dict[str, Any]:
        keywords: dict[str, Any] = {"formula": TrainedFormula(self.design)}
        if self.design.weighting:
            keywords["weights"] = self.weights
        return keywords


class OLS(_LeastSquares, linear_model.OLS):
    """The model that :func:`mcdiag.ols` returns, for statsmodels' tools that take a class.

    Examples
    --------
    >>> mc.OLS.from_formula("y ~ x1", hald).fit().params.round(2).tolist()
    [81.48, 1.87]
    """

    @staticmethod
    def quiet_fit_to(design: Design) -> OLSResults:
        """:meta private:"""
        return model_for(design).quiet_fit()


class WLS(_LeastSquares, linear_model.WLS):
    """The model that :func:`mcdiag.ols` returns when given weights."""


def model_for(design: Design) -> OLS | WLS:
    return WLS.over(require_response(design)) if design.weighting else OLS.over(require_response(design))
