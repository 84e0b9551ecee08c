"""A table of fits along a path."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import flag, number, several, two_positions
from mcdiag.core.linalg import TIE, Array, Indices
from mcdiag.design.design import Design
from mcdiag.design.layout import Layout
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.vif import vif_column
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.estimator import PathEstimator
from mcdiag.fitting.family import Family
from mcdiag.fitting.fit import require_errors
from mcdiag.fitting.path import LinearPath, Path
from mcdiag.report import numbers
from mcdiag.report.blocks import Facts, PrintedTable, frame_columns
from mcdiag.report.plots import curves, regions
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.results.bias_variance import BiasVariance, bias_variance, path_column
from mcdiag.results.summaries.outest import outest_table, require_outest

MOST_ROWS, THINNED_ROWS, MOST_SLOPES = 30, 15, 14  # in the summary
MOST_ELLIPSES = 6


class Trace(HoldsRows):
    """Fits over a range of k, of the penalty or of the number of components: a row of each table for each.

    Read a ridge trace for the smallest k at which the coefficients have settled and the VIFs
    are modest.

    Examples
    --------
    >>> trace = mc.ridge("y ~ .", hald).trace([0, 0.01])
    >>> trace.vif["x4"].round(2).tolist()
    [282.51, 5.95]
    """

    _from_rows = ("criteria",)

    def __init__(self, estimator: PathEstimator, family: Family, index: pd.Index, path: Path, is_default: bool) -> None:
        self._estimator = estimator
        self._family = family
        self._index = index
        self._path = path
        self._is_default = is_default

    @classmethod
    def of(
        cls, design: Design, family: Family, estimator: PathEstimator, values: Any, marked: float | None = None
    ) -> "Trace":
        """:meta private:"""
        is_default = values is None
        if is_default:
            values = estimator.traced(design, family, marked)
        else:
            given = several(values[: limits.TRACE + 1] if isinstance(values, range) else values)
            if not 0 < len(given) <= limits.TRACE:
                raise McdiagError(f"A trace needs at least one value, and at most {limits.TRACE:,}.")
            values = np.array([estimator.checked(design, value) for value in given])
        index = pd.Index(values, name=estimator.parameter)
        return cls(estimator, family, index, estimator.path(design, family, values), is_default)

    @property
    def params(self) -> pd.DataFrame:
        """Coefficients in original units."""
        return pd.DataFrame(self._path.params(), self._index, self._layout.param_names)

    @property
    def std_params(self) -> pd.DataFrame:
        """Standardised slopes."""
        return pd.DataFrame(self._path.std_params(), self._index, self._layout.names)

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors. PLS and the lasso have none."""
        require_errors(self._path.why_no_errors, "bse")
        return pd.DataFrame(self._path.bse(), self._index, self._layout.param_names)

    @property
    def vif(self) -> pd.DataFrame:
        """diag(C). PLS and the lasso have none."""
        require_errors(self._path.why_no_errors, "its VIFs")
        return pd.DataFrame(self._path.vif(), self._index, self._layout.names)

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """``rmse``, ``rsquared``, ``edf``, ``gcv`` and, where rows are held, ``press``.

        A GLM has ``deviance``, ``edf`` and ``loo_deviance``. After ``rmse`` and ``rsquared``, the lasso has ``edf``
        and ``nonzero``, and PLS has ``x_variance``, the share of the predictors' variance kept.
        """
        return pd.DataFrame(self._path.criteria(), self._index)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set."""
        require_outest(self._estimator, self._family)
        path = cast("LinearPath", self._path)
        return outest_table(path.design, str(self._index.name), zip(self._index, path.estimates(), strict=True))

    def bias_variance(self, beta: Any = None, sigma: float | None = None) -> BiasVariance:
        """The exact ``variance``, ``squared_bias`` and ``mse`` of ``std_params``, summed over the slopes.

        ``beta`` (by name, or in the order of ``params``) and ``sigma`` are the true values in
        original units. By default the OLS fit stands in for them, which overstates the bias.
        """
        if not isinstance(self._path, LinearPath):
            raise McdiagError("The bias and the variance are known exactly only for a fit that is linear in y.")
        return bias_variance(self._path, self._index, beta, sigma)

    def to_frame(self) -> pd.DataFrame:
        """The same as ``params``."""
        return self.params

    def summary(self, *, digits: int | None = None) -> Summary:
        """The criteria and the coefficients along the path."""
        index, first = path_column(self._index), self._layout.first_slope
        columns = [index, *frame_columns(self.criteria, {"nonzero": numbers.count})]
        if self._path.why_no_errors is None:
            columns.append(vif_column("max VIF", self._path.vif().max(axis=1)))
        criteria = PrintedTable("Criteria", columns, [self._estimator.note])
        largest = np.sort(np.argsort(-np.abs(self._path.std_params()).max(axis=0))[:MOST_SLOPES])
        columns = [index, *frame_columns(self.params.iloc[:, [*range(first), *(largest + first)]])]
        notes = []
        if len(self._layout.names) > MOST_SLOPES:
            notes.append(f"Showing the {MOST_SLOPES} largest of {len(self._layout.names):,} slopes.")
        coefficients = PrintedTable("Coefficients in original units", columns, notes)
        tables = [self._thinned(criteria, "criteria"), self._thinned(coefficients, "params")]
        return Summary(self._estimator.trace_title, [Facts(self._path.design.facts()), *tables], digits)

    def plot(self, ax: Axes | None = None, mark: float | None = None, *, log: bool | None = None) -> Any:
        """The coefficient trace over any VIF trace, with a line at ``mark``. Given ``ax``, only the first.

        A ridge trace has the textbook's linear axis, up to a little past where the coefficients settle. ``log=True``
        shows all of it on a log axis, where the curves look flat near 0 although they change fastest there. Values
        that you gave are all shown, by default on the axis that suits them.
        """
        mark = None if mark is None else number("mark", mark, 0, math.inf)
        log = None if log is None else flag("log", log)
        rows = None if log else self._textbook_rows(mark)
        shown: Indices | slice = slice(None) if rows is None else rows
        vif = None if self._path.why_no_errors else self.vif.iloc[shown]
        title, xlabel = self._estimator.trace_title.capitalize(), self._estimator.axis(self._family)
        return curves.trace(self.std_params.iloc[shown], vif, mark, ax, title, xlabel, log if rows is None else False)

    def plot_ellipses(self, a: str, b: str, ax: Axes | None = None) -> Axes:
        """Two coefficients along the trace, with an ellipse of one standard error at up to six of its values.

        Shrinkage makes the long, thin ellipse of collinear coefficients small, and moves its centre.

        Examples
        --------
        >>> ax = mc.ridge("y ~ .", hald).trace([0, 0.01]).plot_ellipses("x2", "x4")
        >>> [text.get_text() for text in ax.get_legend().get_texts()]
        ['k = 0', 'k = 0.01']
        """
        require_errors(self._path.why_no_errors, "the ellipses")
        pair = two_positions(a, b, self._layout.param_names, "coefficient")
        rows = self._textbook_rows(None)
        rows = np.argsort(self._index.to_numpy()) if rows is None else rows
        spaced = _evenly_in_size(self._path.vif()[rows].sum(axis=1) ** 0.25)
        covariances = {place: self._path.covariance(int(rows[place]), pair) for place in spaced}
        if not any(np.isfinite(each).all() for each in covariances.values()):
            raise DataError("These fits have no standard errors for that pair. A fit's bootstrap() shows their spread.")
        return regions.along_a_trace(self.params.iloc[rows, pair], covariances, ax)

    def _textbook_rows(self, mark: float | None) -> Indices | None:
        end = self._estimator.pictured_up_to(self._path.design, self._family, mark) if self._is_default else None
        if end is None:
            return None
        return np.arange(min(int(np.searchsorted(self._index, end * (1 - TIE))) + 1, len(self._index)))

    @property
    def _layout(self) -> Layout:
        return self._path.design.layout

    def _thinned(self, table: PrintedTable, source: str) -> PrintedTable:
        count = len(self._index)
        if count <= MOST_ROWS:
            return table
        is_shown = np.arange(count) % math.ceil(count / THINNED_ROWS) == 0
        return table.cut(is_shown, "evenly spaced", source, int(is_shown.sum()))


def _evenly_in_size(sizes: Array) -> list[int]:
    """The positions of a few, the first and the last among them."""
    if len(sizes) <= MOST_ELLIPSES:
        return list(range(len(sizes)))
    wanted = np.linspace(sizes[0], sizes[-1], MOST_ELLIPSES)[1:-1]
    return sorted({0, *np.abs(sizes - wanted[:, None]).argmin(axis=1).tolist(), len(sizes) - 1})
