"""Measures of collinearity for the model as a whole."""

import itertools
import math
from decimal import Context, Decimal

import numpy as np
import pandas as pd
import scipy  # which loads its special module on first use

from mcdiag.core.collinearity.determinant import independence_test, log_determinant
from mcdiag.core.collinearity.inflation import inflation
from mcdiag.core.inference.wald import LEVEL
from mcdiag.core.linalg import TIE, TINY
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Facts, Item, Text
from mcdiag.report.summary import Summary
from mcdiag.wording import agreeing, in_prose, listing, probability


class Overall(HoldsRows):
    """Collinearity in the model as a whole, from ``vif().overall``.

    A measure that does not apply is NaN (``klein`` is None), and the summary says why.

    Attributes
    ----------
    mean_vif
        The mean of the VIFs; 1 with uncorrelated predictors.
    det, log_det
        det R: 1 with uncorrelated predictors, and 0 with an exact dependence. With hundreds of columns it can be
        too small for a float, and ``log_det`` still holds it. Correlations within one term do not count.
    chi2, df, pvalue
        Farrar and Glauber's test that the terms are uncorrelated, -(n - 1 - (2p + 5)/6) log det R.
    klein
        The terms that fail Klein's rule: the other terms explain them better than the model explains the response.

    Examples
    --------
    >>> overall = mc.vif("y ~ .", hald).overall
    >>> round(overall.det, 5), round(overall.chi2, 2), overall.df, overall.klein
    (0.00107, 67.28, 6, ['x2', 'x4'])
    """

    def __init__(self, predictors: Predictors, by: str) -> None:
        view, layout = predictors.for_collinearity, predictors.layout
        if by == "term":
            starts, labels = view.starts, [layout.terms[term] for term in view.term_numbers]
        else:
            starts, labels = np.arange(len(view.columns) + 1), [layout.names[j] for j in view.columns]
        self._predictors, self._sizes = predictors, np.diff(starts)
        vifs = inflation(view.solution, starts)
        self.mean_vif = float(vifs.mean()) if len(vifs) else math.nan
        self.log_det = log_determinant(view.solution, starts)
        self.det = math.exp(self.log_det)

        self.chi2 = self.df = self.pvalue = math.nan
        if self._why_no_test() is None:
            self.chi2, self.df, is_accurate = independence_test(self.log_det, self._sizes, view.solution.moments.df)
            if is_accurate or self.chi2 == math.inf:
                self.pvalue = float(scipy.special.chdtrc(self.df, self.chi2))

        self.klein: list[str] | None = None
        self._unexplained = Estimate.least_squares(view.solution).unexplained
        if self._why_no_rule() is None:
            self.klein = list(itertools.compress(labels, 1 / vifs <= self._unexplained * (1 - TIE)))

    def to_frame(self) -> pd.DataFrame:
        """One row, with a column for each attribute."""
        names = ("mean_vif", "det", "log_det", "chi2", "df", "pvalue", "klein")
        return pd.DataFrame([{name: getattr(self, name) for name in names}])

    def summary(self, *, digits: int | None = None) -> Summary:
        """The measures, and how to read each."""
        pairs = [
            ("Mean VIF", self.mean_vif, numbers.significant),
            ("det R", self.det, self._printed_det),
            ("log det R", self.log_det, numbers.significant),
            ("Farrar-Glauber chi-square", self.chi2, numbers.significant),
            ("df", self.df, numbers.count),
            ("p", self.pvalue, numbers.p_value),
        ]
        reading = [Item(self._about_det()), Item(self._about_test()), Item(self._about_rule())]
        blocks: list[Block] = [Facts(self._predictors.facts(), pairs), Text("Reading", items=reading)]
        return Summary("Overall Collinearity", blocks, digits)

    def _printed_det(self, det: float, digits: int) -> str:
        if det > TINY or self.log_det == -math.inf:
            return numbers.significant(det, digits)
        return f"{Decimal(self.log_det).exp(Context(prec=digits)):.{digits - 1}e}"

    def _why_no_test(self) -> str | None:
        predictors = self._predictors
        if len(self._sizes) < 2:
            return "it needs at least two terms"
        if not isinstance(predictors, Design):
            return "it needs the predictors' values, and only the covariance of the estimates is known"
        if not predictors.has_equal_weights:
            return "it holds only for rows of equal weight, and these VIFs are weighted"
        if predictors.is_wide:
            return "with more columns than the rows can tell apart, det R is 0 whatever the data"
        return None

    def _why_no_rule(self) -> str | None:
        predictors = self._predictors
        if not isinstance(predictors, Design) or predictors.formula.response is None or predictors.formula.family:
            return "it needs the R-squared of a least-squares fit to a response"
        if predictors.for_collinearity.solution.moments.constant[-1]:
            return "the response does not vary"
        if not predictors.has_error_df:
            return "with so few rows the model fits any response exactly"
        return None

    def _about_det(self) -> str:
        sentences = [
            "det R is the determinant of the predictors' correlation matrix. It is 0 under an exact dependence. "
            "With uncorrelated predictors, it and the mean VIF are both 1."
        ]
        if (self._sizes > 1).any():
            sentences.append(
                "Correlations among the columns of one term depend on its coding, so they are not counted here; "
                'vif(by="column") counts them.'
            )
        if not self._predictors.has_constant:
            sentences.append("R and each R-squared are uncentred, as the model has no constant.")
        return " ".join(sentences)

    def _about_test(self) -> str:
        if reason := self._why_no_test():
            return f"Farrar and Glauber's test is not given: {reason}."
        if math.isnan(self.pvalue):
            return (
                "Farrar and Glauber's test has no p-value here: with so many columns for the rows, the chi-square "
                "distribution would reject too often."
            )
        found = "finds that" if self.pvalue < LEVEL else "finds no evidence that"
        return (
            f"Farrar and Glauber's test {found} the terms are correlated ({probability(self.pvalue)}). It assumes "
            "independent rows of normal predictors, and with many rows it detects even harmless correlations."
        )

    def _about_rule(self) -> str:
        if self.klein is None:
            return f"Klein's rule is not applied: {self._why_no_rule()}."
        name = "R-squared" if self._predictors.effects is None else "within R-squared"
        benchmark = f"better than the model explains the response ({name} {in_prose(1 - self._unexplained)})"
        if not self.klein:
            return f"No term fails Klein's rule: the others explain none of them {benchmark}."
        return (
            f"{listing(self.klein)} {agreeing(self.klein, 'fails', 'fail')} Klein's rule: the other terms explain "
            f"{agreeing(self.klein, 'it', 'each')} {benchmark}."
        )
