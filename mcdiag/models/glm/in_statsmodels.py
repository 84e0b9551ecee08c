"""The rest of statsmodels' results, for a GLM that mcdiag has solved."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from statsmodels.genmod import generalized_linear_model as sm_glm

from mcdiag.core.collinearity.inflation import spans
from mcdiag.core.inference import anova
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import rows_for
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.fitting.glm.families import with_trials
from mcdiag.locking import one_thread_at_a_time
from mcdiag.results.hypotheses import joint_test, separate_tests
from mcdiag.results.prediction import df_of_predictions
from mcdiag.slips import Guided

if TYPE_CHECKING:
    from mcdiag.core.solve.rank import Solution
    from mcdiag.models.glm.results import GLMResults

FROM_STATSMODELS = frozenset(
    "model mu llnull bic_llf bic_deviance info_criteria pseudo_rsquared normalized_cov_params resid_response "  # noqa: SIM905
    "resid_pearson resid_deviance resid_working resid_anscombe resid_anscombe_scaled resid_anscombe_unscaled "
    "get_influence get_hat_matrix_diag get_margeff get_distribution".split()
)


@one_thread_at_a_time()
def statsmodels_results(fit: "GLMResults") -> Any:
    """Its own results class, holding our coefficients and covariance."""
    design, layout = fit.design, fit.design.layout
    likelihood, trials = fit.specification.likelihood(design), fit.specification.trials_of(design)
    exog = pd.DataFrame(design.rows("").predictors, design.row_labels(""), layout.names, copy=True)
    if layout.intercept is not None:
        exog.insert(0, layout.intercept, 1.0)
    y = likelihood.response
    endog: Any = pd.Series(y, exog.index, name=str(design.formula.response), copy=True)
    if trials is not None:
        endog = _counts(y, trials, exog.index)
    offset, family = fit.specification.offset_of(design), with_trials(fit.family, None)
    offsets = {"offset": offset if offset.any() else None, "exposure": fit.specification.exposure}
    model = sm_glm.GLM(endog, exog, family, **fit.specification.weights_of(design), **offsets)
    model.df_model, model.df_resid, model.scaletype, model.scale = fit.df_model, fit.df_resid, None, fit.scale
    model.mu, root = fit.fittedvalues.to_numpy(), fit.inference.estimate.cov_root
    results = sm_glm.GLMResults(model, fit.params.to_numpy(), root @ root.T, fit.scale, use_t=fit.use_t)
    results.method, results.cov_params_default = "IRLS", fit.cov_params().to_numpy()
    return sm_glm.GLMResultsWrapper(results)


def _counts(shares: Array, trials: Array, index: pd.Index) -> pd.DataFrame:
    """The two columns that gave the shares. A share times its trials may miss the whole number that it came from."""
    whole = np.round(shares * trials)
    successes = np.where(whole / trials == shares, whole, shares * trials)
    return pd.DataFrame({"successes": successes, "failures": trials - successes}, index)


class WaldTests(Guided):
    """statsmodels' tests, worked in the orthonormal basis: its own lose digits on raw columns."""

    if TYPE_CHECKING:
        inference: Inference

        @property
        def design(self) -> Design: ...

        @property
        def params(self) -> "pd.Series[float]": ...

    def t_test(self, r_matrix: Any) -> Any:
        """A test of each linear hypothesis, such as ``"x1 = x2"``."""
        inference, (constraints, targets) = self.inference, read_hypothesis(r_matrix, self.design.layout.param_names)
        effect = constraints @ self.params.to_numpy()
        return separate_tests(effect, targets, inference, constraints @ inference.estimate.cov_root)

    def wald_test(self, r_matrix: Any, use_f: bool | None = None, scalar: bool = True) -> Any:
        """A joint test of linear hypotheses: chi-square, or F if ``use_f``, which follows ``use_t`` by default."""
        hypothesis = read_hypothesis(r_matrix, self.design.layout.param_names)
        return joint_test(self.inference, hypothesis, self.inference.use_t if use_f is None else use_f, scalar)

    def f_test(self, r_matrix: Any) -> Any:
        """``wald_test`` with ``use_f=True``."""
        return self.wald_test(r_matrix, use_f=True)

    def wald_test_terms(self) -> pd.DataFrame:
        """A joint test of each term's columns: ``statistic`` (chi-square, or F if ``use_t``), ``pvalue`` and ``df``.

        Under an exact dependence only the estimable combinations of a term are tested.
        """
        layout, solution = self.design.layout, cast("Solution", self.inference.estimate.basis)
        params = np.arange(len(layout.names)) + layout.first_slope
        tests = [anova.partial(self.inference, solution, params[own], params[:0]).test for own in spans(layout.starts)]
        return pd.DataFrame([self._row(test) for test in tests], layout.terms, ["statistic", "pvalue", "df"])

    def _row(self, test: FTest) -> tuple[float, float, int]:
        statistic = test.fvalue if self.inference.use_t else test.fvalue * test.df_num
        return statistic, self.inference.pvalue_of(test), test.df_num


def prediction(fit: "GLMResults", new: Any, offset: Any, exposure: Any) -> Any:
    from statsmodels.base._prediction_inference import PredictionResultsMean
    from statsmodels.regression._prediction import PredictionResults

    eta = fit.predict(new, which="linear", offset=offset, exposure=exposure).to_numpy()
    inference, rows = fit.inference, rows_for(fit.design, new)
    variance = rows.padded(inference.errors(inference.estimate.basis.scores(rows.matrix))) ** 2
    variance[np.isnan(eta)] = np.nan
    common = {
        "df": df_of_predictions(inference, rows),
        "dist": "t" if inference.use_t else "norm",
        "row_labels": rows.index,
    }
    linear = PredictionResults(eta, variance, fit.scale, **common)
    link = fit.family.link
    return PredictionResultsMean(
        link.inverse(eta), link.inverse_deriv(eta) ** 2 * variance, fit.scale, linpred=linear, link=link, **common
    )
