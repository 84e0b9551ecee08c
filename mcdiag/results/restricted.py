"""Least squares under linear restrictions on the coefficients."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.arguments import choice, number
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array, Mask, lengths, weighted_sums
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import NewRows, rows_for
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import McdiagError, warn
from mcdiag.estimators.restricted import Substitution
from mcdiag.models import absorbing
from mcdiag.models.auxiliary import least_squares
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.summary import Summary
from mcdiag.results.hypotheses import joint_test, separate_tests
from mcdiag.results.prediction import precisions, prediction, refuse_prediction_with_effects
from mcdiag.results.results import FitResults
from mcdiag.results.summaries import tables
from mcdiag.results.summaries.restricted import default_blocks, sas_blocks
from mcdiag.results.summaries.sas_options import read_options
from mcdiag.wording import counted


class RestrictedResults(FitResults):
    """What :meth:`OLSResults.restrict` returns: the least-squares fit among those that meet the restrictions.

    Its errors, tests and intervals take the restrictions as true. If they are false the estimates are biased, so read
    ``restriction_test`` first. A coefficient that the restrictions fix has an error of 0, and no test.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit().restrict("x2 = x4")
    >>> fit.params.round(2).tolist()
    [340.54, -0.49, -2.74, -2.34, -2.74]
    """

    def __init__(self, substitution: Substitution) -> None:
        self._free = substitution

    @property
    def design(self) -> Design:
        """:meta private:"""
        return self._free.design

    @property
    def label(self) -> str:
        return "restricted"

    @property
    def restrictions(self) -> list[str]:
        """An equation for each."""
        return self._free.equations

    @property
    def restriction_test(self) -> FTest:
        """``fvalue``, ``pvalue``, ``df_num`` and ``df_denom`` of the restrictions, in the unrestricted fit.

        It uses that fit's covariance. A small p-value says that the data contradict the restrictions. One that only
        settles an exact dependence cannot be tested, and does not count in ``df_num``.
        """
        return self._free.test

    @property
    def params(self) -> "pd.Series[float]":
        """Coefficients in original units, any intercept first."""
        return self._labelled(self._free.params)

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y)."""
        return tables.standardised(self.design, self._slopes)

    @property
    def aliased(self) -> list[str]:
        """The columns that others reproduce exactly even under the restrictions. Their coefficients are 0."""
        return [self.design.layout.param_names[j] for j in self._free.aliased]

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, of the fit's covariance type."""
        errors = self._inference.errors(self._free.cov_root)
        errors[self._free.aliased] = np.nan
        return self._labelled(errors)

    @property
    def tvalues(self) -> "pd.Series[float]":
        return (self.params / self.bse).where(self.bse > 0)

    @property
    def pvalues(self) -> "pd.Series[float]":
        return self._labelled(self._inference.two_sided(np.asarray(self.tvalues, dtype=float), self._free.cov_root))

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The lower and the upper limit of each coefficient, in the columns 0 and 1."""
        margins = self._inference.critical_values(number("alpha", alpha, 0, 1), self._free.cov_root) * self.bse
        return pd.DataFrame({0: self.params - margins, 1: self.params + margins})

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``, which is singular."""
        names, cov_root = self.design.layout.param_names, self._free.cov_root
        return pd.DataFrame(self._inference.covariance(cov_root, cov_root), names, names)

    def corr_params(self) -> pd.DataFrame:
        """The correlations of ``params``."""
        return tables.as_correlations(self.cov_params())

    @property
    def cov_type(self) -> str:
        return self.design.covariance.name

    @property
    def nobs(self) -> int:
        return self.design.as_fitted.nobs

    @property
    def df_resid(self) -> float:
        """That of the unrestricted fit, and one more for each restriction that can be tested."""
        return self._free.estimate.df_resid

    @property
    def ssr(self) -> float:
        """The sum of squared residuals."""
        return self._free.estimate.ssr

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return self._free.estimate.rmse

    @property
    def rsquared(self) -> float:
        """Out of the same total as the unrestricted fit's. Restrictions that are far off can make it negative."""
        return float(self.design.overall_rsquared(self._free.rsquared))

    @property
    def rsquared_adj(self) -> float:
        return 1 - (1 - self.rsquared) * (self.nobs - self.design.has_constant) / self.df_resid

    @property
    def rsquared_within(self) -> float:
        """With fixed effects: the share that the predictors explain of what those leave."""
        absorbing.effects_of(self.design, "rsquared_within")
        return self._free.rsquared

    @property
    def fixed_effects(self) -> dict[str, "pd.Series[float]"]:
        """A Series for each effect after ``|``."""
        return absorbing.effects_of(self.design, "fixed_effects").estimates(self._slopes)

    @cached_property
    def fittedvalues(self) -> "pd.Series[float]":
        return self.predict()

    @cached_property
    def resid(self) -> "pd.Series[float]":
        rows = self._free.mixing.apply(self.design.rows("resid").matrix)
        return pd.Series(self._free.estimate.residuals(rows), self.design.row_labels("resid"))

    def vif(self, threshold: float = 10) -> VIF:
        """For each column, its slope's variance over what it would be if unrestricted, and uncorrelated with the rest.

        It may be below 1, and is 0 for a slope that the restrictions fix.
        """
        return VIF(self.design, least_squares, "column", threshold, self._vif)

    def t_test(self, r_matrix: Any) -> Any:
        """statsmodels' t test of each further hypothesis, given the restrictions."""
        constraints, targets = read_hypothesis(r_matrix, self.design.layout.param_names)
        inference, on_free = self._inference, self._free.testable(constraints, targets, separately=True)[0]
        effect = weighted_sums(constraints, self._free.params)
        return separate_tests(effect, targets, inference, weighted_sums(on_free, inference.estimate.cov_root))

    def f_test(self, r_matrix: Any) -> Any:
        """statsmodels' F test of further hypotheses together, given the restrictions."""
        hypothesis = self._free.testable(*read_hypothesis(r_matrix, self.design.layout.param_names), separately=False)
        return joint_test(self._inference, hypothesis, use_f=True, scalar=True)

    def predict(self, new: Any = None) -> "pd.Series[float]":
        """One prediction for each new row: NaN if an input is missing, or the restricted fit does not determine it."""
        rows, shifts = self._free_rows(new)
        return rows.series(self._free.estimate.predict(rows.matrix) + shifts + rows.from_effects)

    def get_prediction(self, exog: Any = None, *, weights: Any = None) -> Any:
        """statsmodels' prediction intervals, with one row out for each row in."""
        refuse_prediction_with_effects(self.design)
        covariance = self.design.covariance
        scale = covariance.scale if covariance.kind == "fixed scale" else self.rmse**2
        rows, shifts = self._free_rows(exog)
        weights = precisions(self.design, rows, exog is not None, weights)
        gaps = np.where(np.isnan(shifts), np.nan, 0.0)
        found = prediction(PredictionResults, self._inference, rows, scale, weights, None, gaps)
        found.predicted += rows.padded(shifts)
        return found

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each coefficient."""
        limits = self.conf_int(alpha)
        columns = {"estimate": self.params, "se": self.bse, "t": self.tvalues, "p": self.pvalues}
        vif = self._labelled(self.design.layout.per_param(self._vif))
        frame = pd.DataFrame({**columns, "lower": limits[0], "upper": limits[1], "vif": vif})
        return with_full_model(frame, self.design, alpha)

    def summary(
        self,
        *,
        alpha: float | None = None,
        style: str = "default",
        options: str | Sequence[str] | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> Summary:
        """The estimates and the test of the restrictions. ``style="sas"`` takes stb, clb, covb and corrb."""
        style = choice("style", style, ("default", "sas", "paper"))
        asked = read_options(style, options, alpha, digits, ("stb", "clb", "covb", "corrb"))
        if style == "paper":
            if alpha is not None:
                raise McdiagError('style="paper" takes no alpha. Leave it out.')
            return paper_summary({self.label: self}, digits, width)
        if style == "sas":
            return Summary("The REG Procedure", sas_blocks(self, self._free, asked), None, width)
        blocks = default_blocks(self, self._free, asked.alpha)
        return Summary("Restricted Least Squares", blocks, digits, width)

    def measures(self) -> dict[str, float]:
        """``rmse``, ``rsquared`` and ``max_vif``, as :func:`mcdiag.compare` shows them."""
        return {"rmse": self.rmse, "rsquared": self.rsquared, "max_vif": max(self._vif.tolist(), default=math.nan)}

    def refit(self, design: Design) -> "RestrictedResults":
        """:meta private:"""
        return RestrictedResults(self._free.on(design))

    def loss(self, held_out: Design) -> float:
        """:meta private:"""
        return self._free.estimate.squared_error(self._free.mixing.moments(held_out.about_means))

    def limiting_params(self) -> Array:
        """:meta private:"""
        return self._free.params

    def fixed_params(self) -> list[str]:
        """:meta private:"""
        return [str(name) for name, error in self.bse.items() if error == 0]

    def not_estimable(self) -> list[str]:
        """:meta private:"""
        return [self.design.layout.param_names[j] for j in np.flatnonzero(self._free.undetermined)]

    def cannot_predict(self, rows: Array) -> Mask:
        """:meta private:"""
        return self._free.cannot_predict(rows)

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        self._make_own_tests()
        self._free = copy.copy(self._free)
        self._free.remove_data()
        for name in ("fittedvalues", "resid"):
            vars(self).pop(name, None)

    @property
    def _inference(self) -> Inference:
        return self._free.inference

    @property
    def _slopes(self) -> Array:
        return self.design.layout.slopes_of(self._free.params)

    @property
    def _vif(self) -> Array:
        slopes_of = self.design.layout.slopes_of
        vif = (slopes_of(lengths(self._free.cov_root.T)) * tables.spreads(self.design)[:-1]) ** 2
        return np.where(self._free.undetermined[self.design.layout.first_slope :], np.inf, vif)

    def df_of_params(self) -> Array | float:
        """:meta private:"""
        return self._inference.df_of(self._free.cov_root)

    def printed_test(self) -> FTest:
        """:meta private:"""
        return self.restriction_test

    def _labelled(self, values: Array) -> "pd.Series[float]":
        return pd.Series(values, self.design.layout.param_names, copy=True)

    def _free_rows(self, new: Any) -> tuple[NewRows, Array]:
        """New rows as the free columns, and what the fixed part adds to each: NaN if it breaks an exact dependence."""
        rows = rows_for(self.design, new)
        mixed = self._free.mixing.apply(np.column_stack([rows.matrix, np.zeros(len(rows.matrix))]))
        broken = self._free.cannot_predict(rows.matrix)
        if broken.any():
            count = counted(int(broken.sum()), "new row")
            warn(
                f"An exact dependence that the restrictions do not settle fails in {count}, so the data say nothing "
                "there. The prediction is NaN."
            )
        return replace(rows, matrix=mixed[:, :-1]), np.where(broken, np.nan, -mixed[:, -1])
