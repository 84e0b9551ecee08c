"""A fit under linear restrictions: reading them, and the results."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from mcdiag.advice.diagnosis import Diagnosis
from mcdiag.advice.question import Question
from mcdiag.advice.restricted import RestrictedDiagnosis
from mcdiag.core.inference.wald import FTest
from mcdiag.design.design import Design
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import DataError, McdiagError, NoSuchResultError, warn
from mcdiag.estimators.restricted import Restricted, substitution_of
from mcdiag.fitting.family import Family
from mcdiag.fitting.fit import Fit
from mcdiag.formula.hypothesis import restriction_rows
from mcdiag.report.blocks import Block
from mcdiag.report.plots.canvas import Axes
from mcdiag.results.plots.intervals import plot_intervals
from mcdiag.results.results import Results
from mcdiag.results.summaries.restricted import default_blocks, sas_blocks
from mcdiag.results.summaries.sas_options import BY_ROW, Options
from mcdiag.wording import listing, set_to_zero


class RestrictedResults(Results):
    """What a fit's ``restrict`` returns: the best fit among those that meet the restrictions.

    Its errors, tests and intervals take the restrictions as true. If they are false the estimates are biased, so read
    ``restriction_test`` first. A coefficient that the restrictions fix has an error of 0, and no test. SAS's listing
    takes the options stb, clb, covb and corrb, and those for rows.

    If an inequality holds the fit back, ``on_bound`` names its coefficients, and no formula gives errors or tests. The
    summary then has the intervals of the fit without the inequalities, and ``bootstrap()`` shows the spread.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit().restrict("x2 = x4")
    >>> fit.params.round(2).tolist()
    [340.54, -0.49, -2.74, -2.34, -2.74]
    """

    _sas_options = ("stb", "clb", "covb", "corrb", *BY_ROW, "dw")

    @property
    def restrictions(self) -> list[str]:
        """The equations, then the inequalities."""
        return self._request.written

    @property
    def on_bound(self) -> list[str]:
        """The coefficients of the inequalities that hold the fit back."""
        return self.underlying.named(self._solved.on_bound)

    @property
    def restriction_test(self) -> FTest:
        """``fvalue``, ``pvalue``, ``df_num`` and ``df_denom`` of the equations, in the unrestricted fit.

        It uses that fit's covariance. A small p-value says that the data contradict the restrictions. One that only
        settles an exact dependence cannot be tested, and does not count in ``df_num``. Where a GLM's tests use the
        normal distribution, ``df_denom`` is infinite, and ``fvalue * df_num`` is Wald's chi-square.
        """
        if not len(self._request.equations):
            raise NoSuchResultError(
                "restriction_test is of equations, and this fit has only bounds. summary() tests any that it rests on."
            )
        return cast("FTest", self._solved.joint_test)

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """Each slope's variance over what it would be in the plain fit, were its column uncorrelated with the rest.

        Equations can take it below 1. Bounds remove no collinearity, and are left out of account.
        """
        return VIF(self.design, by, threshold, self._unbounded("vif()").solved.vif)

    def diagnose(
        self, expected_signs: Mapping[str, Any] | None = None, *, focus: Sequence[str] | None = None
    ) -> Diagnosis:
        """The collinearity among the columns that the equations leave free; see :func:`mcdiag.diagnose`.

        Under ``"a = b"`` one column, ``a + b``, takes the place of two. Bounds are left out of account.

        Examples
        --------
        >>> mc.ols("y ~ .", hald).fit().restrict("x4 = 0").diagnose().verdict
        'none'
        """
        return RestrictedDiagnosis(self.underlying, self._unbounded("diagnose()"), Question(expected_signs, focus))

    def plot(self, ax: Axes | None = None) -> Any:
        """The standardised slopes with their 95% intervals. On a bound, both are of the fit without the bounds."""
        ax = plot_intervals(self._unbounded("plot()"), ax)
        if self.on_bound:
            ax.set_title(f"{ax.get_title()}\nof the fit without the bounds")
        return ax

    @property
    def _request(self) -> Restricted:
        return cast("Restricted", self.underlying.estimator)

    @property
    def _title(self) -> str:  # type: ignore[override]
        return f"Restricted {'Least Squares' if self.underlying.family.is_linear else 'GLM'}"

    def _unbounded(self, what: str) -> Fit:
        fit = self.underlying.unbounded if self.on_bound else self.underlying
        if fit is None:
            raise DataError(f"{what} is of the fit without the bounds, which is separated. Use bootstrap().")
        return fit

    def _blocks(self, alpha: float) -> list[Block]:
        return default_blocks(self.underlying, self._request, alpha)

    def _sas_blocks(self, options: Options) -> list[Block]:
        return sas_blocks(self.underlying, self._request, options)


def restricted(design: Design, family: Family, typed: Any) -> RestrictedResults:
    """The user's restrictions, with the checks and warnings of a fit that was asked for."""
    request = _read(design, typed)
    fit = Fit.of(design, family, request)
    results, loose = RestrictedResults(fit), substitution_of(fit.solved)
    if family.is_linear and loose.estimate.moments.constant[-1]:
        raise DataError("The restrictions alone reproduce the response exactly, so there is nothing left to fit.")
    if unsettled := fit.named(request.inequalities[:, :-1].any(axis=0) & loose.is_undetermined):
        raise DataError(
            f"An exact dependence leaves the coefficient of {listing(unsettled)} arbitrary, and a bound does not "
            "settle it. Add an equation, remove a column, or use ridge(bounds=...)."
        )
    if len(request.equations) and results.restriction_test.is_beyond_covariance:
        plain = family.maximum(design)
        reason = plain.inference.why_no_test if plain.converged else "without them the response is separated."
        warn(f"There is no F test of the restrictions: {reason}")
    if results.aliased:
        warn(
            f"The restrictions leave an exact dependence, so the {set_to_zero(results.aliased)}. Add a "
            "restriction, or remove a column."
        )
    return results


def _read(design: Design, typed: Any) -> Restricted:
    names = design.layout.param_names
    is_blank = typed is None or (isinstance(typed, str | list) and not "".join(map(str, typed)).strip())
    equations, inequalities = restriction_rows([] if is_blank else typed, names)
    rows = np.vstack([equations, inequalities])
    if not rows[:, :-1].any() or not inequalities[:, :-1].any(axis=1).all():
        raise McdiagError('restrict() needs an equation in the coefficients, such as "x1 = x2", or a bound, "x1 >= 0".')
    if not np.isfinite(rows).all():
        raise McdiagError("The numbers in a restriction must be finite.")
    if rows[:, : design.layout.first_slope].any():
        design.about_means.require_means("A restriction on the intercept")
    return Restricted(names, equations, inequalities)
