"""Least squares under linear restrictions: reading them, and the results."""

from typing import Any, cast

import numpy as np

from mcdiag.core.inference.wald import FTest
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.encoding.patsy_spec import read_hypothesis
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.estimators.restricted import Restricted, Substitution
from mcdiag.fitting.family import Family
from mcdiag.fitting.fit import Fit
from mcdiag.report.blocks import Block
from mcdiag.results.results import Results
from mcdiag.results.summaries.restricted import default_blocks, sas_blocks
from mcdiag.results.summaries.sas_options import Options
from mcdiag.wording import listing


class RestrictedResults(Results):
    """What a fit's ``restrict`` returns: the best fit among those that meet the restrictions.

    Its errors, tests and intervals take the restrictions as true. If they are false the estimates are biased, so read
    ``restriction_test`` first. A coefficient that the restrictions fix has an error of 0, and no test. SAS's listing
    takes the options stb, clb, covb and corrb.

    Examples
    --------
    >>> fit = mc.ols("y ~ .", hald).fit().restrict("x2 = x4")
    >>> fit.params.round(2).tolist()
    [340.54, -0.49, -2.74, -2.34, -2.74]
    """

    _title = "Restricted Least Squares"
    _sas_options = ("stb", "clb", "covb", "corrb")

    @property
    def restrictions(self) -> list[str]:
        """An equation for each."""
        return list(self._solved.equations)

    @property
    def restriction_test(self) -> FTest:
        """``fvalue``, ``pvalue``, ``df_num`` and ``df_denom`` of the restrictions, in the unrestricted fit.

        It uses that fit's covariance. A small p-value says that the data contradict the restrictions. One that only
        settles an exact dependence cannot be tested, and does not count in ``df_num``.
        """
        return self._solved.joint_test

    @property
    def _solved(self) -> Substitution:
        return cast("Substitution", self.underlying.solved)

    def _blocks(self, alpha: float) -> list[Block]:
        return default_blocks(self.underlying, self._solved, alpha)

    def _sas_blocks(self, options: Options) -> list[Block]:
        return sas_blocks(self.underlying, self._solved, options)


def restricted(design: Design, family: Family, typed: Any) -> RestrictedResults:
    """The user's restrictions, with the checks and warnings of a fit that was asked for."""
    if not family.is_linear:
        raise McdiagError("restrict() is for least squares. In a GLM, write the restriction into the formula.")
    names = design.layout.param_names
    is_blank = typed is None or (isinstance(typed, str | list) and not "".join(map(str, typed)).strip())
    constraints, targets = (np.zeros(0), np.zeros(0)) if is_blank else read_hypothesis(typed, names)
    if not constraints.any():
        raise McdiagError('restrict() needs an equation in the coefficients, such as "x1 = x2".')
    if not (np.isfinite(constraints).all() and np.isfinite(targets).all()):
        raise McdiagError("The numbers in a restriction must be finite.")
    if constraints[:, : design.layout.first_slope].any():
        design.about_means.require_means("A restriction on the intercept")
    fit = Fit.of(design, family, Restricted(names, constraints, targets))
    results = RestrictedResults(fit)
    if fit.solved.estimate.moments.constant[-1]:
        raise DataError("The restrictions alone reproduce the response exactly, so there is nothing left to fit.")
    if results.restriction_test.is_beyond_covariance:
        reason = design.inference(Estimate.least_squares(design.solution)).why_no_test
        warn(f"There is no F test of the restrictions: {reason}")
    if results.aliased:
        warn(
            f"The restrictions leave an exact dependence, so the coefficient of {listing(results.aliased)} is set to "
            "0. Add a restriction, or remove a column."
        )
    return results
