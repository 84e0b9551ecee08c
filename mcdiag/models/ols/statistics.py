"""statsmodels' regression results, with every statistic that it can get wrong taken from the moments."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.regression import linear_model

from mcdiag.core.inference.sandwich import CLUSTERED
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import TINY, Array, lengths, ratio, weighted_sums
from mcdiag.design.covariance.request import with_covariance
from mcdiag.design.encoding.new_rows import rows_for
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.diagnostics.eigenanalysis import Eigenanalysis
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.least_squares import rsquared
from mcdiag.models.ols.arrays import LazyModel
from mcdiag.models.ols.influence import Influence
from mcdiag.results.hypotheses import joint_test, separate_tests
from mcdiag.results.prediction import Asked, linear_predictor, residuals


class Statistics(linear_model.OLSResults):
    """The unlabelled results that statsmodels' wrapper dresses in pandas."""

    def __init__(self, model: LazyModel, fit: Fit) -> None:
        self.model = model
        self._fit = fit
        self._cache: dict[str, Any] = {}
        self.design = fit.design
        self.inference = fit.inference
        self.params = fit.solved.params
        self.cov_type = fit.design.covariance.name
        self.k_constant, self.df_model, self.df_resid = model.k_constant, model.df_model, model.df_resid
        if self.inference.clustered_df is not None:
            self.df_resid_inference = self.inference.clustered_df

    @property
    def cov_kwds(self) -> dict[str, Any]:
        covariance = self.design.covariance
        keywords = {**covariance.keywords, "use_t": covariance.use_t, "description": covariance.description}
        structure = self.design.structure
        if covariance.kind in ("hac-panel", "hac-groupsum") and structure.time is not None:
            keywords["time"] = structure.time.codes
        if covariance.kind == "hac-panel" and structure.unit is not None:
            keywords["groups"] = structure.unit.codes
        if covariance.kind in CLUSTERED and structure.clusters:
            keywords["groups"] = np.column_stack([clusters.codes for clusters in structure.clusters]).squeeze()
        return keywords

    @property
    def nobs(self) -> float:
        return float(self.design.as_fitted.nobs)

    @property
    def use_t(self) -> bool:
        return self.inference.use_t

    @property
    def normalized_cov_params(self) -> Array:
        return self.model.normalized_cov_params

    @property
    def effects(self) -> Array:
        return self.model.effects

    @property
    def ssr(self) -> np.float64:
        return np.float64(self.inference.estimate.ssr)

    @cached_property
    def scale(self) -> float:
        return (
            self.design.covariance.scale
            if self.design.covariance.kind == "fixed scale"
            else float(self.ssr / self.df_resid)
        )

    @property
    def centered_tss(self) -> float:
        return float(self.design.before_effects.lengths[-1] ** 2)

    @property
    def uncentered_tss(self) -> float:
        return float(self.design.before_effects.raw_lengths[-1] ** 2) if self.design.has_means else np.nan

    @property
    def ess(self) -> float:
        return self.rsquared * (self.centered_tss if self.k_constant else self.uncentered_tss)

    @property
    def rsquared(self) -> float:
        return rsquared(self._fit.solved)

    @property
    def llf(self) -> float:
        return self._fit.solved.llf

    @property
    def bse(self) -> Array:
        return self.inference.bse

    @property
    def tvalues(self) -> Array:
        return self.inference.tvalues

    @property
    def pvalues(self) -> Array:
        return self.inference.pvalues

    def conf_int(self, alpha: float = 0.05, cols: Any = None) -> Array:
        limits = self._fit.solved.limits(alpha)
        return limits if cols is None else limits[np.asarray(cols)]

    @cached_property
    def _overall(self) -> FTest:
        return self.inference.overall(self.design.constant_coordinates)

    @property
    def fvalue(self) -> float:
        return self._overall.fvalue

    @property
    def f_pvalue(self) -> float:
        return self._overall.pvalue

    @cached_property
    def fittedvalues(self) -> Array:
        return linear_predictor(self._fit, Asked(rows_for(self.design, None, "fittedvalues"), are_new=False))

    @cached_property
    def resid(self) -> Array:
        return np.asarray(residuals(self._fit), dtype=float)

    @cached_property
    def wresid(self) -> Array:
        return self.resid * self.design.rows("wresid").root_weights()

    @cached_property
    def eigenvals(self) -> Array:
        return self.model.wexog_singular_values**2

    @cached_property
    def condition_number(self) -> float:
        return float(ratio(*self.model.wexog_singular_values[[0, -1]]))

    @cached_property
    def cov_params_default(self) -> Array:
        return self._covariance(self.inference)

    @cached_property
    def _robust(self) -> dict[str, Inference]:
        return {}

    def _heteroscedastic(self, kind: str) -> Array:
        if kind not in self._robust:
            self._robust[kind] = with_covariance(self.design, kind, None, self.use_t).inference(self.inference.estimate)
        return self._covariance(self._robust[kind])

    cov_HC0 = property(lambda self: self._heteroscedastic("HC0"))  # noqa: N815
    cov_HC1 = property(lambda self: self._heteroscedastic("HC1"))  # noqa: N815
    cov_HC2 = property(lambda self: self._heteroscedastic("HC2"))  # noqa: N815
    cov_HC3 = property(lambda self: self._heteroscedastic("HC3"))  # noqa: N815

    def _covariance(self, inference: Inference) -> Array:
        return inference.covariance(inference.estimate.cov_root, inference.estimate.cov_root)

    def cov_params(
        self, r_matrix: Any = None, column: Any = None, scale: Any = None, cov_p: Any = None, other: Any = None
    ) -> Any:
        if scale is not None:
            if cov_p is not None or self.inference.meat is not None:
                raise McdiagError("scale applies only to the classical covariance. Leave it out.")
            cov_p = self.normalized_cov_params * scale
        if r_matrix is None or column is not None or cov_p is not None:
            return super().cov_params(r_matrix, column, None, cov_p, other)
        cov_root = self.inference.estimate.cov_root
        sides = (r_matrix, r_matrix if other is None else other)
        left, right = (weighted_sums(np.asarray(side), cov_root) for side in sides)
        return self.inference.covariance(left, right)

    def t_test(self, r_matrix: Any, cov_p: Any = None, use_t: bool | None = None) -> Any:
        """statsmodels' t test of each linear hypothesis."""
        inference = replace(self._inference_with(cov_p), use_t=self.use_t if use_t is None else use_t)
        return separate_tests(self._fit.solved, r_matrix, inference)

    def wald_test(
        self,
        r_matrix: Any,
        cov_p: Any = None,
        invcov: Any = None,
        use_f: bool | None = None,
        df_constraints: int | None = None,
        scalar: bool | None = True,
    ) -> Any:
        """statsmodels' Wald test, with an answer that does not depend on the units."""
        if invcov is not None:
            hypothesis = read_hypothesis(r_matrix, self.model.exog_names)
            return super().wald_test(hypothesis, cov_p, invcov, use_f, df_constraints, scalar=scalar is not False)
        inference = self._inference_with(cov_p)
        return joint_test(self._fit.solved, r_matrix, use_f, scalar is not False, df_constraints, inference)

    def _inference_with(self, cov_p: Any) -> Inference:
        """The inference behind a covariance matrix: one of our own if it is that, since B M B' has lost digits."""
        if cov_p is None:
            return self.inference
        for known in (self.inference, *self._robust.values()):
            if np.array_equal(cov_p, self._covariance(known), equal_nan=True):
                return replace(known, clustered_df=self.inference.clustered_df)
        self.design.about_means.require_means("A test with your own cov_p")
        cov_root = self.inference.estimate.cov_root * self.design.as_fitted.lengths[-1]
        sizes = np.maximum(lengths(cov_root.T), TINY)
        back = np.linalg.pinv(cov_root / sizes[:, None]) / sizes
        return replace(self.inference, meat=back @ np.asarray(cov_p) @ back.T, blind=None, freedom=None)

    def compare_lm_test(self, restricted: Any, *args: Any, **kwargs: Any) -> Any:
        return super().compare_lm_test(getattr(restricted, "_results", restricted), *args, **kwargs)

    def get_influence(self) -> Influence:
        """statsmodels' influence measures; with weights, those of the whitened fit."""
        return Influence(self)

    def summary2(self, *args: Any, **kwargs: Any) -> Any:
        """statsmodels' second summary, in which the condition number is that of COLLIN."""
        self.design.rows("summary2()")
        scaled, found = copy.copy(self), Eigenanalysis(self.design, center=False)
        scaled.eigenvals, scaled.condition_number = found.values, float(found.indices[-1])
        return linear_model.OLSResults.summary2(scaled, *args, **kwargs)
