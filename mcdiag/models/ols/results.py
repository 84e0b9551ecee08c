"""The results of least squares: statsmodels' with mcdiag's methods."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from statsmodels.regression import linear_model
from statsmodels.regression._prediction import PredictionResults
from statsmodels.tools.sm_exceptions import ValueWarning

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.user_code import UserCode
from mcdiag.arguments import choice, flag, number, several, whole
from mcdiag.core.inference.wald import FTest, Inference
from mcdiag.core.linalg import Array
from mcdiag.data.tables import is_lazy_mapping
from mcdiag.design.covariance.nickell_bias import has_nickell_bias, nickell_bias
from mcdiag.design.covariance.request import with_covariance
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.new_rows import NewRows, design_rows, rows_for
from mcdiag.diagnostics.estimable import Estimable
from mcdiag.diagnostics.extrapolation import extrapolation
from mcdiag.diagnostics.stability import Stability
from mcdiag.errors import McdiagError
from mcdiag.estimators.restricted import substituted
from mcdiag.fitting.safer import Bias
from mcdiag.models.ols.anova import anova_table, term_tests
from mcdiag.models.ols.influence import press
from mcdiag.models.ols.shrinking import ShrinkingMethods
from mcdiag.models.ols.statistics import Statistics
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.remedies.suggest_rows import SuggestedRows
from mcdiag.report.summary import Summary
from mcdiag.results.plots.intervals import PlottingMethods
from mcdiag.results.prediction import precisions, prediction, refuse_prediction_with_effects
from mcdiag.results.restricted import RestrictedResults
from mcdiag.results.summaries import tables
from mcdiag.results.summaries.ols import coefficient_columns, default_blocks
from mcdiag.results.summaries.sas import sas_blocks
from mcdiag.results.summaries.sas_options import read_options
from mcdiag.results.unshrunken import UnshrunkenResults


class OLSResults(UnshrunkenResults, ShrinkingMethods, PlottingMethods, linear_model.RegressionResultsWrapper):
    """statsmodels' regression results, with diagnostics and remedies as methods.

    All of statsmodels' attributes are here (``params``, ``bse``, ``conf_int()``, ``f_test()``, ...),
    and ``anova_lm``, ``summary_col`` and ``sm.graphics`` accept it. With fixed effects it also has
    ``rsquared_within`` and ``fixed_effects``.

    Examples
    --------
    >>> fit = mc.ols("y ~ x1 + x2 + x3 + x4", hald).fit()
    >>> fit.params.round(3).tolist()
    [62.405, 1.551, 0.51, 0.102, -0.144]
    >>> fit.select("bic").formula
    'y ~ x1 + x2'
    """

    is_plain = True
    _results: Statistics

    def __init__(self, results: Statistics) -> None:
        self._results = results

    @property
    def design(self) -> Design:
        """:meta private:"""
        return self._results.design

    @property
    def label(self) -> str:
        return "ols"

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y)."""
        return self._standardised(self._results.inference.estimate.slopes)

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return self._results.inference.estimate.rmse

    @property
    def press(self) -> float:
        """The predicted residual sum of squares, sum w (e / (1 - h))^2: each row judged by the fit to the others.

        Far above ``ssr``, it shows that the fit leans on single rows. It is ``inf`` if a row has leverage 1, since
        the others cannot predict that row. The terms are taken as given, even if a selection chose them.

        Examples
        --------
        >>> round(mc.ols("y ~ x1 + x2", hald).fit().press, 2)
        93.88
        """
        return press(self.inference.estimate, self.design.rows("press"))

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each coefficient.

        Once terms have been left out, ``full_estimate``, ``full_lower`` and ``full_upper`` are those of the model that
        had them.
        """
        columns = coefficient_columns(self._results, number("alpha", alpha, 0, 1))
        return with_full_model(pd.DataFrame(columns, self.design.encoder.param_names), self.design, alpha)

    def summary(
        self,
        yname: str | None = None,
        xname: Sequence[str] | None = None,
        title: str | None = None,
        alpha: float | None = None,
        slim: bool = False,
        *,
        style: str = "default",
        options: str | Sequence[str] | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> Summary:
        """The fit, with VIFs, condition indices and a verdict; or PROC REG's listing, with ``style="sas"``.

        ``options`` are those of SAS's MODEL statement, as text or a list: ``stb clb ss1 ss2 pcorr1 pcorr2 scorr1
        scorr2 covb corrb xpx i``. The listing always has what ``vif tol collin collinoint`` ask for.
        """
        fit, names = self._results, self.design.encoder.param_names
        if xname is not None and len(names := several(xname)) != len(fit.params):
            raise McdiagError(f"xname must have {len(fit.params)} names, one for each coefficient, not {len(names)}.")
        yname = str(yname or self.design.formula.response)
        style = choice("style", style, ("default", "sas", "paper"))
        asked = read_options(style, options, alpha, digits)
        if style == "paper":
            if xname is not None or alpha is not None or slim:
                raise McdiagError('style="paper" takes no xname, alpha or slim. Leave them out.')
            return paper_summary({self.label: self}, digits, width, title=title or f"Dependent variable: {yname}")
        if style == "sas":
            if slim:
                raise McdiagError('SAS\'s listing has its own formats, so style="sas" takes no slim.')
            return Summary(title or "The REG Procedure", sas_blocks(fit, yname, names, asked), digits, width)
        blocks = default_blocks(fit, yname, names, asked.alpha, flag("slim", slim))
        blocks[2:2] = self.safer_blocks(names, asked.alpha, fit.f_pvalue)  # just under the coefficients
        return Summary(title or f"{type(fit.model).__name__} Regression Results", blocks, digits, width)

    def cov_params(
        self, r_matrix: Any = None, column: Any = None, scale: Any = None, cov_p: Any = None, other: Any = None
    ) -> Any:
        """The covariance of ``params``, or of some combinations of them, with statsmodels' arguments."""
        covariance = self._results.cov_params(r_matrix, column, scale, cov_p, other)
        is_whole = r_matrix is None and column is None
        return self._results.model.data.wrap_output(covariance, "cov") if is_whole else covariance

    def conf_int(self, alpha: float = 0.05, cols: Any = None) -> pd.DataFrame:
        """The lower and the upper limit of each coefficient, or of those at the positions ``cols``."""
        limits = pd.DataFrame(self._results.conf_int(alpha), self.design.layout.param_names)
        return limits if cols is None else limits.iloc[np.asarray(cols)]

    def corr_params(self) -> pd.DataFrame:
        """The correlations of ``params``, from the fit's covariance. Near -1, two estimates trade off."""
        return tables.as_correlations(pd.DataFrame(self.cov_params()))

    def crossproducts(self) -> pd.DataFrame:
        """X'X, bordered by X'y and y'y, with any weights. With fixed effects, it is of what they leave."""
        return tables.crossproducts(self.design)

    def extra_ss(self) -> pd.DataFrame:
        """Each column's extra sum of squares and partial R-squared, under the names of SAS's options.

        ``ss1`` is the fall in ``ssr`` when the column joins those before it, and ``ss2`` when it joins all the
        others. ``pcorr1`` and ``pcorr2`` are the partial R-squareds: that fall as a share of what was still
        unexplained. ``scorr1`` and ``scorr2`` are the semi-partial ones: the gain in R-squared, or with fixed effects
        in ``rsquared_within``. Aliased columns are left out first. For whole terms, use :meth:`anova`.

        Examples
        --------
        >>> fit = mc.ols("bodyfat ~ triceps + thigh + midarm", mc.datasets.load("bodyfat")).fit()
        >>> fit.extra_ss()["pcorr1"].dropna().round(3).to_dict()
        {'triceps': 0.711, 'thigh': 0.232, 'midarm': 0.105}
        """
        return tables.extra_squares(self.design, self.inference.estimate)

    def anova(self, typ: int = 1) -> pd.DataFrame:
        """An F test of each term, with the fit's covariance. It works with aliased columns, and on chunks.

        Type 1 takes each term after those before it, as R's ``anova``; type 2 after all that do not
        contain it; and type 3 after all the others, so that with interactions it depends on the coding.
        Where robust, survey, two-way or HAC errors may be too small, ``safer PR(>F)`` is that of :meth:`safer`.
        """
        typ = {"I": 1, "II": 2, "III": 3}.get(typ.upper(), typ) if isinstance(typ, str) else typ
        table = anova_table(self.design, self._results.inference, typ := whole("typ", typ, 1, 3))
        if self.design.source.has_rows and self.safer_tests is not None and self.safer_tests.covariance:
            tests = term_tests(self.design, self.safer().inference, typ)
            table["safer PR(>F)"] = [*(test.pvalue for _, test in tests.values()), np.nan]
        return table

    def predict(self, new: Any = None, transform: bool = True, *, exog: Any = None) -> "pd.Series[float]":
        """One prediction for each new row: NaN if an input is missing, or the row breaks an exact dependence.

        Columns are matched by name. With ``transform=False`` the rows are design columns already.
        ``exog`` is statsmodels' name for ``new``.
        """
        if new is not None and exog is not None:
            raise McdiagError("exog is another name for new. Give one of them.")
        new = exog if new is None else new
        rows = self._rows(new, transform)
        values = rows.series(self.inference.estimate.predict(rows.matrix) + rows.from_effects + self._gaps(rows))
        if rows.keep is not None and (isinstance(new, np.recarray) or is_lazy_mapping(new)):
            warnings.warn("As in statsmodels, rows with nan values have been dropped.", ValueWarning, stacklevel=2)
            return values[rows.keep]
        return values

    def get_prediction(
        self, exog: Any = None, transform: bool = True, weights: Any = None, row_labels: Any = None
    ) -> Any:
        """statsmodels' prediction intervals, with one row out for each row in."""
        refuse_prediction_with_effects(self.design)
        fit, rows = self._results, self._rows(exog, transform)
        weights = precisions(self.design, rows, exog is not None, weights)
        return prediction(PredictionResults, fit.inference, rows, fit.scale, weights, row_labels, self._gaps(rows))

    def restrict(self, restrictions: Any) -> RestrictedResults:
        """Refit subject to linear equations in the coefficients, written as for ``t_test``.

        Knowledge from outside the data, such as ``"labour + capital = 1"``, can do what collinear data cannot, and may
        even settle an exact dependence. Separate several equations by commas.

        Examples
        --------
        >>> fit = mc.ols("bodyfat ~ .", mc.datasets.load("bodyfat")).fit().restrict("thigh = midarm")
        >>> round(fit.restriction_test.pvalue, 2)
        0.52
        """
        return RestrictedResults(substituted(self.design, restrictions))

    def get_robustcov_results(self, cov_type: str = "HC1", use_t: bool | None = None, **cov_kwds: Any) -> "OLSResults":
        """The same fit with another covariance."""
        fit = self._results
        design = with_covariance(self.design, cov_type, cov_kwds, fit.use_t if use_t is None else use_t)
        return OLSResults(Statistics(fit.model, design))

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        self._make_own_tests()
        self._results = copy.copy(self._results)
        self._results.move_to(self.design.without_rows())

    def measures(self) -> dict[str, float]:
        """``rmse``, ``rsquared`` and ``max_vif``, as :func:`mcdiag.compare` shows them."""
        return {"rmse": self.rmse, "rsquared": self._results.rsquared, "max_vif": self.vif().largest}

    def refit(self, design: Design) -> "OLSResults":
        """:meta private:"""
        return OLSResults(Statistics(self._results.model.over(design), design))

    def loss(self, held_out: Design) -> float:
        """:meta private:"""
        return self._results.inference.estimate.squared_error(held_out.about_means)

    @property
    def inference(self) -> Inference:
        """:meta private:"""
        return self._results.inference

    def diagnosis(self, question: Question, user_code: UserCode) -> Diagnosis:
        """:meta private:"""
        return Diagnosis(self.design, self.inference, question, user_code, copy.copy(self))

    def estimable(self) -> Estimable:
        """What the data do determine: the effects of moving collinear predictors together."""
        return Estimable(self.design, self.inference, f"the fitted {self.design.formula.response}")

    def stability(self) -> Stability:
        """What leaving out each row, or each term, does to the coefficients and the VIFs."""
        return Stability(self.design, self._results.inference)

    def extrapolation(self, new: Any) -> pd.DataFrame:
        """Each new row's ``leverage``, and whether it is ``inside`` the data and ``within_ranges``.

        Inside means a leverage no larger than the largest in training. A row within the range of
        every variable but not inside breaks the pattern of collinearity: hidden extrapolation.
        """
        return extrapolation(self.design, new)

    def suggest_rows(self, n: int, *, bounds: Mapping[str, Any] | None = None, candidates: Any = None) -> SuggestedRows:
        """Where ``n`` new rows would raise det X'X the most.

        ``bounds`` maps a variable to ``(low, high)``, or a factor to its allowed levels. Or
        ``candidates`` is a table of possible rows, of which each is chosen at most once.
        """
        refuse_effects(self.design, "suggest_rows()")
        return SuggestedRows(self.design, n, bounds, candidates)

    @property
    def is_perfect(self) -> bool:
        """:meta private:"""
        return self.inference.estimate.is_perfect

    def printed_test(self) -> FTest:
        """:meta private:"""
        return self.inference.overall(self.design.constant_coordinates)

    def _bias(self) -> Bias | None:
        if not self.design.source.has_rows or not has_nickell_bias(self.design):
            return None
        explanation = "Each is stretched by twice the bias, which is estimated by halving every unit's periods."
        return Bias(nickell_bias(self.design), explanation)

    def _standardised(self, slopes: Array) -> "pd.Series[float]":
        return tables.standardised(self.design, slopes)

    def _rows(self, exog: Any, transform: bool) -> NewRows:
        if exog is not None and not flag("transform", transform):
            return design_rows(self.design, exog)
        return rows_for(self.design, exog)

    def _fit_to(self, design: Design) -> Self:
        return cast("Self", self._results.model.over(design).fit())
