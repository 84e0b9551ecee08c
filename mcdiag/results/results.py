"""The one class that shows a fit, whatever its family and its estimator."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import pandas as pd

from mcdiag.arguments import choice, flag, number
from mcdiag.core.inference.wald import LEVEL
from mcdiag.design.covariance.nickell_bias import has_nickell_bias
from mcdiag.design.design import Design
from mcdiag.design.effects import Effects
from mcdiag.diagnostics.holding import lasting
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import McdiagError, NoSuchResultError
from mcdiag.fitting import least_squares
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.maximum import Maximum
from mcdiag.fitting.ratios import baselines_of, ratio_blocks, ratio_frame, ratio_name
from mcdiag.fitting.solved import Solved
from mcdiag.remedies.bootstrap import Bootstrap
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.comparison.paper_options import read_paper_options
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report.blocks import Block
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.results import hypotheses
from mcdiag.results.plots.intervals import plot_intervals
from mcdiag.results.plots.residuals import plot_residuals
from mcdiag.results.predicting import Predicting
from mcdiag.results.summaries.coefficients import plain_blocks
from mcdiag.results.summaries.sas_options import Options, read_options
from mcdiag.results.summaries.tables import as_correlations, covariance


class Results(Predicting):
    """What every fit has. A member that has no meaning for one raises its reason, and says what to use.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit()
    >>> [round(each.rsquared, 3) for each in (fit, fit.ridge(0.05), fit.restrict("x2 = x4"))]
    [0.982, 0.981, 0.584]
    """

    _internal: tuple[str, ...] = ("underlying", "design", "predictors")
    _title = "Regression Results"
    _sas_options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, fit: Fit) -> None:
        self.underlying = fit

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self)

    @property
    def design(self) -> Design:
        return self.underlying.design

    @property
    def predictors(self) -> Design:
        return self.underlying.predictors

    @property
    def label(self) -> str:
        """Its name in a comparison."""
        return self.underlying.label

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.design.formula.text()

    @property
    def nobs(self) -> float:
        """The number of rows used."""
        return self.design.as_fitted.nobs

    @property
    def missing_counts(self) -> "pd.Series[int]":
        """For each column, in how many of the dropped rows it was missing."""
        return self.design.missing_counts()

    @property
    def params(self) -> "pd.Series[float]":
        """Coefficients in original units, any intercept first."""
        return self.underlying.params

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y). A GLM's are b_j sd(x_j), on the scale of its link."""
        return self.underlying.std_params

    @property
    def fixed_effects(self) -> dict[str, "pd.Series[float]"]:
        """A Series for each effect after ``|``. The first holds the constant; the others are 0 at their first level."""
        return self._effects("fixed_effects").estimates(self._solved.slopes)

    @property
    def aliased(self) -> list[str]:
        """The columns that others reproduce exactly, and whose coefficients are set to 0. Shrinkage leaves none."""
        return self.underlying.named(self._solved.aliased)

    @property
    def converged(self) -> bool:
        """False if the predictors separate a GLM's response."""
        return self._solved.converged

    @property
    def edf(self) -> float:
        """The effective number of slopes, tr H. The lasso counts those that it keeps, and PLS its components."""
        return self._solved.edf

    @property
    def df_resid(self) -> float:
        """n less the coefficients that are free. For ridge it is n - 1 - tr(2H - H^2)."""
        return self._solved.df_resid

    @property
    def ssr(self) -> float:
        """The sum of squared residuals of a linear model."""
        return self._of_least_squares("ssr").misfit

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return least_squares.rmse(self._of_least_squares("rmse"))

    @property
    def rsquared(self) -> float:
        """1 - ssr over the total sum of squares. Restrictions that are far off can make it negative."""
        return least_squares.rsquared(self._of_least_squares("rsquared"))

    @property
    def rsquared_adj(self) -> float:
        """R-squared, with each sum of squares divided by its degrees of freedom."""
        return least_squares.adjusted_rsquared(self._of_least_squares("rsquared_adj"))

    @property
    def rsquared_within(self) -> float:
        """With fixed effects: the share that the predictors explain of what those leave."""
        self._effects("rsquared_within")
        return self._of_least_squares("rsquared_within").explained

    @property
    def family(self) -> Any:
        """A GLM's family, which is statsmodels', with its ``link``."""
        return self._of_a_glm("family").specification.family

    @property
    def deviance(self) -> float:
        """A GLM's: twice the log-likelihood that it falls short of a perfect fit by."""
        return self._of_a_glm("deviance").misfit

    @property
    def pearson_chi2(self) -> float:
        """The sum of a GLM's squared Pearson residuals."""
        return self._of_a_glm("pearson_chi2").pearson_chi2

    def measures(self) -> dict[str, float]:
        """What ``compare`` shows: ``rmse`` and ``rsquared``, or ``deviance`` and ``edf``; and ``max_vif``."""
        return self.underlying.measures()

    @property
    def cov_type(self) -> str:
        """The type of covariance behind the standard errors."""
        self.underlying.with_errors("the covariance")
        return self.design.covariance.name

    @property
    def use_t(self) -> bool:
        """Whether tests use t, and not the normal distribution."""
        self.underlying.with_tests("tests")
        return self.design.covariance.use_t

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors; NaN for a coefficient that is aliased, or that separation leaves unknown.

        A shrunken fit's leave out its bias. PLS and the lasso have none.
        """
        return self.underlying.by_param(self.underlying.with_errors("bse").bse)

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``."""
        return covariance(self.underlying.with_errors("cov_params()"))

    def corr_params(self) -> pd.DataFrame:
        """The correlations of ``params``. Near -1, two estimates trade off."""
        return as_correlations(self.cov_params())

    @property
    def tvalues(self) -> "pd.Series[float]":
        """``params / bse``. A shrunken fit has no tests."""
        return self.underlying.by_param(self.underlying.with_tests("tvalues").tvalues)

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided, of ``tvalues``."""
        return self.underlying.by_param(self.underlying.with_tests("pvalues").pvalues)

    def conf_int(self, alpha: float = LEVEL) -> pd.DataFrame:
        """The lower and the upper limit of each coefficient, in the columns 0 and 1."""
        limits = self.underlying.with_tests("conf_int()").limits(number("alpha", alpha, 0, 1))
        return pd.DataFrame(limits, self.design.layout.param_names, copy=True)

    def t_test(self, r_matrix: Any) -> Any:
        """statsmodels' test of each linear hypothesis, such as ``"x1 = x2"``."""
        return hypotheses.separate_tests(self.underlying.with_tests("t_test()"), r_matrix)

    def wald_test(self, r_matrix: Any, use_f: bool | None = None, scalar: bool = True) -> Any:
        """A joint test of linear hypotheses: chi-square, or F if ``use_f``, which follows ``use_t`` by default."""
        return hypotheses.joint_test(self.underlying.with_tests("wald_test()"), r_matrix, use_f, scalar)

    def f_test(self, r_matrix: Any) -> Any:
        """``wald_test`` with ``use_f=True``."""
        return hypotheses.joint_test(self.underlying.with_tests("f_test()"), r_matrix, use_f=True)

    def safer(self) -> Self:
        """The same fit, with standard errors and tests that hold in small samples.

        Robust, survey, clustered and HAC errors are too small when a few rows, clusters or periods carry a coefficient.
        They give way to CR2 with Satterthwaite's degrees of freedom, over the rows, clusters, units or blocks of
        time that are independent. Where the scale is estimated, z gives way to t. Any other fit is returned as it is.

        Examples
        --------
        >>> fit = mc.ols("mpg ~ wt + hp", mc.datasets.load("mtcars")).fit("HC1")
        >>> [round(float(each.bse["hp"]), 4) for each in (fit, fit.safer())]
        [0.007, 0.0078]
        """
        fit = self.underlying.safer()
        return self if fit is self.underlying else self._showing(fit)

    def safer_int(self, alpha: float = LEVEL) -> pd.DataFrame:
        """``conf_int``, with the summary's safer intervals in place of those that are too short.

        They are those of :meth:`safer`, where over 10% wider. They also allow for the bias of a lagged response beside
        an effect for each unit, in a least-squares fit with no restrictions, and for that of a GLM with few rows
        or events for each coefficient.

        Examples
        --------
        >>> fit = mc.ols("mpg ~ wt + hp", mc.datasets.load("mtcars")).fit("HC1")
        >>> [limits.loc["hp"].round(3).tolist() for limits in (fit.conf_int(), fit.safer_int())]
        [[-0.045, -0.018], [-0.052, -0.011]]
        """
        limits = self.underlying.safer_limits(number("alpha", alpha, 0, 1))
        return pd.DataFrame(limits, self.design.layout.param_names, copy=True)

    def bootstrap(self, n: int = 1000, seed: int = 0) -> Bootstrap:
        """Draw the rows with replacement ``n`` times, and each time fit again and make every data-driven choice again.

        Clusters are drawn whole; without them, so are the groups of the first fixed effect. A HAC fit draws blocks of
        ``maxlags + 1`` consecutive rows or periods. A coefficient whose ``same_sign`` is well below 1, or a term whose
        ``selected`` is far from both 0 and 1, is one that the data do not settle.

        Examples
        --------
        >>> frame = mc.ols("y ~ x1 + x2", hald).fit().bootstrap().to_frame()
        >>> frame["same_sign"].round(2).tolist()
        [1.0, 1.0, 1.0]
        """
        return Bootstrap(self.underlying, n, seed)

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """Each slope's variance over what it would be in the plain fit, were its column uncorrelated with the rest.

        Shrinkage or restrictions can take it below 1.
        """
        if not self.underlying.has_errors:
            raise NoSuchResultError(
                f"{self._solved.why_no_errors}, so the coefficients have no VIFs. bootstrap() shows how far they move, "
                "and mc.vif(fit) gives the VIFs of the predictors themselves."
            )
        return VIF(self.design, by, threshold, self._solved.vif)

    def to_frame(self, alpha: float | None = None, *, exp: bool = False) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each coefficient.

        A shrunken fit has no tests or limits; PLS and the lasso have ``std_estimate`` in place of ``se`` and ``vif``.
        Once terms have been left out, ``full_estimate``, ``full_lower`` and ``full_upper`` are those of the model that
        had them. ``alpha`` is 0.05 by default.

        ``exp=True`` gives the estimates and limits as odds ratios, rate ratios or the like, for a logit or a log link
        or a response ``log(y)``. ``columns.name`` says which. ``se`` becomes ``se_of_log``, as it keeps its scale.

        Examples
        --------
        >>> logit = mc.glm("am ~ mpg", mc.datasets.load("mtcars"), family="binomial").fit()
        >>> logit.to_frame(exp=True).loc["mpg", ["estimate", "lower", "upper"]].round(2).tolist()
        [1.36, 1.09, 1.7]
        """
        alpha = self._level(alpha, has_intervals=self.underlying.has_tests or self.underlying.full is not None)
        frame = pd.DataFrame(self.underlying.columns(alpha), self.design.layout.param_names)
        frame = with_full_model(frame, self.underlying, alpha)
        return ratio_frame(frame, ratio_name(self.underlying)) if flag("exp", exp) else frame

    def summary(
        self,
        *,
        style: str = "default",
        alpha: float | None = None,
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
        """The fit and its coefficients; a journal's table with ``style="paper"``, or SAS's listing with ``"sas"``.

        ``exp`` is as in :meth:`to_frame`. ``intervals``, ``labels``, ``hide`` and ``caption`` are for a journal's
        table, as in :meth:`Comparison.summary`.
        """
        style = choice("style", style, ("default", "sas", "paper"))
        asked = read_options(style, options, test, alpha, digits, self._sas_options)
        paper = read_paper_options(style, exp, intervals, labels, hide, caption, alpha)
        self._level(alpha, has_intervals=self.underlying.has_tests)
        if style == "paper":
            return paper_summary({self.label: self.underlying}, paper, digits, width)
        if style == "sas":
            return Summary("The REG Procedure", self._sas_blocks(asked), None, width)
        return Summary(self._title, self._on_scale(self._blocks(asked.alpha), exp), digits, width)

    def plot(self, ax: Axes | None = None) -> Any:
        """The standardised slopes with their 95% intervals: those of ``safer_int``.

        A slope in an exact dependence could be anything, so it gets a line across the whole plot. If terms
        were left out, the full model's intervals are drawn too, on the same scale.
        """
        return plot_intervals(self.underlying, ax)

    def plot_residuals(self, which: str | None = None, ax: Axes | None = None) -> Any:
        """A Figure of the four usual checks on the residuals, with up to three extreme rows named in each.

        Look for a curve in ``"fitted"``, points off the line in ``"normal"``, a rising or falling ``"spread"``, and
        rows beyond a Cook's distance of 0.5 in ``"leverage"``. ``which`` draws just one, and returns its Axes.

        A GLM's are Pearson residuals, averaged in groups for a response of 0 and 1. Its ``"normal"`` and ``"spread"``
        show deviance residuals or, for counts, randomised quantile residuals, which are normal if the model is right.
        A shrunken or restricted fit has no plot of leverage.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().plot_residuals("normal").get_title()
        'Normal quantiles'
        """
        return plot_residuals(self.underlying, which, ax)

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        design = self.design
        if design.source.has_rows and (design.covariance.needs_rows or has_nickell_bias(design)):
            self.summary()  # whose tests then keep their degrees of freedom
        self.__dict__ = vars(self._showing(self.underlying.without_rows()))

    def _showing(self, fit: Fit) -> Self:
        """Results like these, for another fit of the same kind."""
        twin = copy.copy(self)
        twin.underlying = fit
        return twin

    def _blocks(self, alpha: float) -> list[Block]:
        return plain_blocks(self.underlying, alpha)

    def _on_scale(self, blocks: list[Block], exp: bool) -> list[Block]:
        fit = self.underlying
        return ratio_blocks(blocks, ratio_name(fit), baselines_of([fit])) if exp else blocks

    def _sas_blocks(self, options: Options) -> list[Block]:
        raise McdiagError("PROC REG has no listing for this kind of fit. Leave style out.")

    @property
    def _solved(self) -> Solved:
        return self.underlying.solved

    def _level(self, alpha: float | None, has_intervals: bool) -> float:
        if alpha is not None and not has_intervals:
            raise McdiagError("This table has no intervals, so it takes no alpha. Leave it out.")
        return LEVEL if alpha is None else number("alpha", alpha, 0, 1)

    def _effects(self, name: str) -> Effects:
        if self.design.effects is None:
            raise NoSuchResultError(f"Only a fit with fixed effects, as in 'y ~ x | firm', has {name}.")
        return self.design.effects

    def _of_least_squares(self, name: str) -> Solved:
        if not self.underlying.family.is_linear:
            raise NoSuchResultError(f"A GLM has no {name}. Its measure of fit is .deviance.")
        return self._solved

    def _of_a_glm(self, name: str) -> Maximum:
        if not isinstance(self._solved, Maximum):
            raise NoSuchResultError(
                f"Only a GLM has {name}. This fit is of a linear model, and has .ssr and .rsquared."
            )
        return self._solved
