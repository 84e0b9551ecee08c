"""A table of fits along a path."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import several
from mcdiag.core.solve.spectrum import Spectrum
from mcdiag.design.layout import Layout
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.vif import vif_column
from mcdiag.errors import McdiagError
from mcdiag.fitting.path import LinearPath, NonlinearPath, Path
from mcdiag.report import numbers
from mcdiag.report.blocks import Facts, PrintedTable, frame_columns
from mcdiag.report.plots import curves
from mcdiag.report.summary import Summary
from mcdiag.results.bias_variance import BiasVariance, bias_variance, path_column
from mcdiag.results.summaries.outest import outest_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

MOST_ROWS, THINNED_ROWS, MOST_SLOPES = 30, 15, 14  # in the summary
SCALED_NOTE = "Predictors are centred and scaled to length 1."


def path_values(values: Any, checked: Callable[[Any], T]) -> list[T]:
    """The values that the user gives for a trace."""
    given = several(values[: limits.TRACE + 1] if isinstance(values, range) else values)
    if not 0 < len(given) <= limits.TRACE:
        raise McdiagError(f"A trace needs at least one value, and at most {limits.TRACE:,}.")
    return [checked(value) for value in given]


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

    def __init__(
        self, title: str, index: pd.Index, path: Path, note: str = SCALED_NOTE, xlabel: str | None = None
    ) -> None:
        self._note, self._xlabel = note, xlabel
        self._title, self._index, self._path = title, index, path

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
        return pd.DataFrame(self._path.bse(), self._index, self._layout.param_names)

    @property
    def vif(self) -> pd.DataFrame:
        """diag(C). PLS and the lasso have none."""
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
        path = self._path
        if not isinstance(path, LinearPath) or not isinstance(path.basis, Spectrum):
            raise McdiagError("SAS's OUTEST= has rows only for linear ridge and ordinary components. Use to_frame().")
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
        if isinstance(self._path, NonlinearPath):
            note = self._path.note
        else:
            columns.append(vif_column("max VIF", self._path.vif().max(axis=1)))
            note = self._note
        criteria = PrintedTable("Criteria", columns, [note])
        largest = np.sort(np.argsort(-np.abs(self._path.std_params()).max(axis=0))[:MOST_SLOPES])
        columns = [index, *frame_columns(self.params.iloc[:, [*range(first), *(largest + first)]])]
        notes = []
        if len(self._layout.names) > MOST_SLOPES:
            notes.append(f"Showing the {MOST_SLOPES} largest of {len(self._layout.names):,} slopes.")
        coefficients = PrintedTable("Coefficients in original units", columns, notes)
        tables = [self._thinned(criteria, "criteria"), self._thinned(coefficients, "params")]
        return Summary(self._title, [Facts(self._path.design.facts()), *tables], digits)

    def plot(self, ax: "Axes | None" = None, mark: float | None = None) -> Any:
        """The coefficient trace over any VIF trace, with a line at ``mark``. Given ``ax``, only the first."""
        vif = None if isinstance(self._path, NonlinearPath) else self.vif
        return curves.trace(self.std_params, vif, mark, ax, self._title.capitalize(), self._xlabel)

    @property
    def _layout(self) -> Layout:
        return self._path.design.layout

    def _thinned(self, table: PrintedTable, source: str) -> PrintedTable:
        count = len(self._index)
        if count <= MOST_ROWS:
            return table
        is_shown = np.arange(count) % math.ceil(count / THINNED_ROWS) == 0
        return table.cut(is_shown, "evenly spaced", source, int(is_shown.sum()))
