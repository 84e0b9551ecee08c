"""The results of least squares: statsmodels' with mcdiag's methods."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from statsmodels.regression import linear_model
from statsmodels.tools.sm_exceptions import ValueWarning

from mcdiag.arguments import anova_type, choice, flag, several
from mcdiag.data.tables import is_lazy_mapping
from mcdiag.design.covariance.request import with_covariance
from mcdiag.design.design import Design
from mcdiag.errors import McdiagError
from mcdiag.fitting.fit import Fit
from mcdiag.models.ols.anova import anova_table, term_tests
from mcdiag.models.ols.arrays import LazyModel
from mcdiag.models.ols.influence import press
from mcdiag.models.ols.statistics import Statistics
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.comparison.paper_options import read_paper_options
from mcdiag.report.summary import Summary
from mcdiag.results.summaries import tables
from mcdiag.results.summaries.ols import default_blocks
from mcdiag.results.summaries.sas import sas_blocks
from mcdiag.results.summaries.sas_options import OPTIONS, read_options
from mcdiag.results.unshrunken import UnshrunkenResults
from mcdiag.slips import missing_attribute


class OLSResults(UnshrunkenResults, linear_model.RegressionResultsWrapper):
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

    _internal = ("underlying", "design", "predictors", "inference")
    _sas_options = OPTIONS
    __getattribute__ = object.__getattribute__  # statsmodels' would swallow the reason why a property has no value

    def __init__(self, fit: Fit, model: LazyModel) -> None:
        super().__init__(fit)
        self._model = model
        _ = fit.inference  # so that a covariance which cannot be had is refused now

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and not hasattr(type(self), name) and "_model" in vars(self):
            try:
                return linear_model.RegressionResultsWrapper.__getattribute__(self, name)
            except AttributeError as error:
                if isinstance(error, McdiagError):
                    raise
        return missing_attribute(self, name)

    @cached_property
    def _results(self) -> Statistics:
        return Statistics(self._model, self.underlying)

    @property
    def nobs(self) -> float:
        """The number of rows used, which in statsmodels is a float."""
        return float(super().nobs)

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
        return press(self._solved.estimate, self.design.rows("press"))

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
        test: str | Sequence[str] | Mapping[str, str] | None = None,
        exp: bool = False,
        intervals: bool = False,
        labels: Mapping[str, str] | None = None,
        hide: Sequence[str] | None = None,
        caption: str | None = None,
        digits: int | None = None,
        width: int | None = None,
    ) -> Summary:
        """The fit, with VIFs, condition indices and a verdict; or PROC REG's listing, with ``style="sas"``.

        ``options`` are those of SAS's MODEL statement, as text or a list: ``stb clb ss1 ss2 pcorr1 pcorr2 scorr1
        scorr2 covb corrb xpx i vif tol collin collinoint p r clm cli influence dw``. By default they are ``vif tol
        collin collinoint``. ``test`` is a TEST statement, such as ``"a = b = 0"``; or several, in a list or by label.

        ``exp=True`` gives ratios of geometric means, for a response ``log(y)``. ``intervals``, ``labels``, ``hide`` and
        ``caption`` are for ``style="paper"``, as in :meth:`Comparison.summary`.
        """
        fit, names = self.underlying, self.design.encoder.param_names
        if xname is not None and len(names := several(xname)) != len(self.params):
            raise McdiagError(f"xname must have {len(self.params)} names, one for each coefficient, not {len(names)}.")
        response = str(self.design.formula.response)
        yname = str(yname or response)
        style = choice("style", style, ("default", "sas", "paper"))
        asked = read_options(style, options, test, alpha, digits, self._sas_options)
        paper = read_paper_options(style, exp, intervals, labels, hide, caption, alpha)
        if style == "paper":
            if xname is not None or slim:
                raise McdiagError('style="paper" takes no xname or slim. It has labels and hide in their place.')
            if title and caption:
                raise McdiagError("title and caption both head the table. Give only one.")
            paper = replace(paper, caption=title or caption, labels={response: yname, **paper.labels})
            return paper_summary({self.label: fit}, paper, digits, width)
        if style == "sas":
            if slim:
                raise McdiagError('SAS\'s listing has its own formats, so style="sas" takes no slim.')
            return Summary(title or "The REG Procedure", sas_blocks(fit, yname, names, asked), digits, width)
        blocks = self._on_scale(default_blocks(fit, yname, names, asked.alpha, flag("slim", slim)), exp)
        return Summary(title or f"{type(self._model).__name__} Regression Results", blocks, digits, width)

    def cov_params(
        self, r_matrix: Any = None, column: Any = None, scale: Any = None, cov_p: Any = None, other: Any = None
    ) -> Any:
        """The covariance of ``params``, or of some combinations of them, with statsmodels' arguments."""
        covariance = self._results.cov_params(r_matrix, column, scale, cov_p, other)
        is_whole = r_matrix is None and column is None
        return self._results.model.data.wrap_output(covariance, "cov") if is_whole else covariance

    def conf_int(self, alpha: float = 0.05, cols: Any = None) -> pd.DataFrame:
        """The lower and the upper limit of each coefficient, or of those at the positions ``cols``."""
        return super().conf_int(alpha) if cols is None else super().conf_int(alpha).iloc[np.asarray(cols)]

    def t_test(self, r_matrix: Any, *args: Any, **kwargs: Any) -> Any:
        """A test of each linear hypothesis, such as ``"x1 = x2"``, with statsmodels' arguments."""
        return self._results.t_test(r_matrix, *args, **kwargs)

    def wald_test(self, r_matrix: Any, *args: Any, **kwargs: Any) -> Any:
        """A joint test of linear hypotheses, with statsmodels' arguments."""
        return self._results.wald_test(r_matrix, *args, **kwargs)

    def f_test(self, r_matrix: Any, *args: Any, **kwargs: Any) -> Any:
        """The same, as an F test."""
        return self._results.f_test(r_matrix, *args, **kwargs)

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
        return tables.extra_squares(self.design, self._solved.estimate)

    def anova(self, typ: int = 1) -> pd.DataFrame:
        """An F test of each term, with the fit's covariance. It works with aliased columns, and on chunks.

        Type 1 takes each term after those before it, as R's ``anova``; type 2 after all that do not
        contain it; and type 3 after all the others, so that with interactions it depends on the coding.
        Where robust, survey, two-way or HAC errors may be too small, ``safer PR(>F)`` is that of :meth:`safer`.
        """
        fit = self.underlying
        table = anova_table(self.design, fit.inference, typ := anova_type(typ))
        if self.design.source.has_rows and fit.safer_tests is not None and fit.safer_tests.covariance:
            tests = term_tests(self.design, fit.safer().inference, typ)
            table["safer PR(>F)"] = [*(test.pvalue for _, test in tests.values()), np.nan]
        return table

    def predict(self, new: Any = None, transform: bool = True, **options: Any) -> "pd.Series[float]":
        """As :meth:`Results.predict`, with its ``options``."""
        values = super().predict(new, transform, **options)
        given = options.get("exog", new)
        if (isinstance(given, np.recarray) or is_lazy_mapping(given)) and values.hasnans:
            warnings.warn("As in statsmodels, rows with nan values have been dropped.", ValueWarning, stacklevel=2)
            return values.dropna()
        return values

    def get_robustcov_results(self, cov_type: str = "HC1", use_t: bool | None = None, **cov_kwds: Any) -> "OLSResults":
        """The same fit with another covariance."""
        design = with_covariance(self.design, cov_type, cov_kwds, self.use_t if use_t is None else use_t)
        return OLSResults(self.underlying.refit(design), self._model)

    def _showing(self, fit: Fit) -> Self:
        return type(self)(fit, self._model.over(fit.design))

    def _fit_to(self, design: Design) -> Self:
        return cast("Self", self._model.over(design).fit())
