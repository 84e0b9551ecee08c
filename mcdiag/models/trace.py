"""A path of ridge or PCR fits, and its bias and variance."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number, position
from mcdiag.core.estimate import Basis, Estimate
from mcdiag.core.linalg import Array, lengths
from mcdiag.core.penalty import press_criterion
from mcdiag.core.spectrum import Spectrum
from mcdiag.design.design import Design
from mcdiag.diagnostics.overview import overview
from mcdiag.errors import DataError, McdiagError
from mcdiag.models.base import has_ols
from mcdiag.models.outest import NO_SPARSE_OUTEST, outest_table
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable
from mcdiag.report.plots import curves
from mcdiag.report.summary import Result, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _index_column(index: pd.Index) -> Column:
    return Column(str(index.name), index.to_numpy(), numbers.significant if index.name == "k" else numbers.count)


class Trace(Result):
    """Fits over a range of k, or of the number of components: a row of each table for each.

    Read a ridge trace for the smallest k at which the coefficients have settled and the VIFs
    are modest.

    Examples
    --------
    >>> trace = mc.ridge("y ~ .", hald).trace([0, 0.01])
    >>> trace.vif["x4"].round(2).tolist()
    [282.51, 5.95]
    """

    def __init__(self, design: Design, basis: Basis, index: pd.Index, shares: Array) -> None:
        self._design, self._basis, self._index, self._shares = design, basis, index, shares

    @property
    def params(self) -> pd.DataFrame:
        """Coefficients in original units."""
        return pd.DataFrame(self._basis.params(self._shares), self._index, self._design.encoder.param_names)

    @property
    def std_params(self) -> pd.DataFrame:
        """Standardised slopes."""
        return pd.DataFrame(self._basis.std_params(self._shares), self._index, self._design.encoder.names)

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors."""
        errors = [self._design.inference(fit).errors(fit.cov_root) for fit in self._fits()]
        return pd.DataFrame(np.array(errors), self._index, self._design.encoder.param_names)

    @property
    def vif(self) -> pd.DataFrame:
        """diag(C)."""
        return pd.DataFrame(self._basis.vif(self._shares), self._index, self._design.encoder.names)

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """``rmse``, ``rsquared``, ``edf``, ``gcv`` and, where rows are held, ``press``."""
        spectrum, total = self._basis, self._design.moments.lengths[-1] ** 2
        columns = {
            "rmse": np.array([fit.rmse for fit in self._fits()]),
            "rsquared": spectrum.rsquared(self._shares),
            "edf": self._shares.sum(axis=1),
            "gcv": total * spectrum.gcv(self._shares),
        }
        if self._design.source.index is not None:
            columns["press"] = total * press_criterion(spectrum, self._design.rows("press"))(self._shares)
        return pd.DataFrame(columns, self._index)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set."""
        if not isinstance(self._basis, Spectrum):
            raise McdiagError(NO_SPARSE_OUTEST)
        return outest_table(self._design, self._index.name == "k", list(zip(self._index, self._fits(), strict=True)))

    def bias_variance(self, beta: Any = None, sigma: float | None = None) -> "BiasVariance":
        """The exact ``variance``, ``squared_bias`` and ``mse`` of ``std_params``, summed over the slopes.

        ``beta`` (by name, or in the order of ``params``) and ``sigma`` are the true values in
        original units. By default the OLS fit stands in for them, which overstates the bias.
        """
        design, basis = self._design, self._basis
        moments = design.moments
        if (beta is None or sigma is None) and not has_ols(design):
            raise DataError("There is no OLS fit to stand in for the truth. Give both beta and sigma.")
        ols = Estimate.least_squares(design.sample.spectrum)
        truth = ols.std_params if beta is None else self._slopes(beta) * moments.lengths[:-1] / moments.lengths[-1]
        noise = (ols.rmse if sigma is None else number("sigma", sigma)) / moments.lengths[-1]
        z = moments.unit[:, :-1]
        expected = (self._shares * ((z @ truth) @ (z @ basis.directions))) @ basis.directions.T
        variance, bias = noise**2 * basis.vif(self._shares).sum(axis=1), lengths((expected - truth).T) ** 2
        table = BiasVariance({"variance": variance, "squared_bias": bias, "mse": variance + bias}, self._index)
        table.attrs.update(facts=overview(design), plugged_in=beta is None)
        return table

    def to_frame(self) -> pd.DataFrame:
        """The same as ``params``."""
        return self.params

    def summary(self, *, digits: int | None = None) -> Summary:
        """The criteria and the coefficients along the path."""
        index, params = _index_column(self._index), self.params
        evenly = -np.abs(np.arange(len(self._index)) % -(-len(self._index) // 15))
        columns = [index, *(Column(name, self.criteria[name].to_numpy()) for name in self.criteria)]
        columns.append(Column("max VIF", self._basis.vif(self._shares).max(axis=1)))
        most = len(evenly) if len(evenly) <= 30 else int((evenly == 0).sum())
        criteria = PrintedTable("Criteria", columns, ["Predictors are centred and scaled to length 1."]).cut(
            evenly, "evenly spaced", "criteria", most
        )
        largest = np.sort(np.argsort(-np.abs(self._basis.std_params(self._shares)).max(axis=0))[:14]) + 1
        columns = [index, *(Column(params.columns[j], params.iloc[:, j].to_numpy()) for j in [0, *largest])]
        notes = [f"Showing the 14 largest of {params.shape[1] - 1:,} slopes."] * (params.shape[1] > 15)
        coefficients = PrintedTable("Coefficients in original units", columns, notes).cut(
            evenly, "evenly spaced", "params", most
        )
        title = "Ridge Trace" if self._index.name == "k" else "Principal Components Trace"
        title = title if isinstance(self._basis, Spectrum) else f"Sparse {title}"
        return Summary(title, [Facts(overview(self._design)), criteria, coefficients], digits)

    def plot(self, ax: "Axes | None" = None, mark: float | None = None) -> Any:
        """The coefficient trace over the VIF trace, with a line at ``mark``. Given ``ax``, only the first."""
        return curves.trace(self.std_params, self.vif, mark, ax)

    def _fits(self) -> Any:
        return (Estimate(self._basis, shares) for shares in self._shares)

    def _slopes(self, beta: Any) -> Array:
        names = self._design.encoder.names
        is_named = isinstance(beta, dict | pd.Series)
        for name in beta.keys() if is_named else ():
            position(name, self._design.encoder.param_names, "column")
        values = pd.Series(beta).reindex(names) if is_named else np.ravel(beta)
        slopes = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=float)
        if len(slopes) not in (len(names), len(names) + 1) or not np.isfinite(slopes).all():
            raise McdiagError(f"beta must give a number for each of the {len(names)} slopes.")
        return slopes[-len(names) :]


class BiasVariance(Result, pd.DataFrame):
    """A DataFrame of ``variance``, ``squared_bias`` and ``mse`` along a trace, with a summary and a plot.

    Examples
    --------
    >>> table = mc.ridge("y ~ .", hald).trace([0, 0.01, 1]).bias_variance()
    >>> float(table["mse"].idxmin())
    0.01
    """

    def __deepcopy__(self, memo: Any = None) -> "BiasVariance":
        twin = BiasVariance(self.to_frame())
        twin.attrs.update(self.attrs)
        return twin

    def to_frame(self) -> pd.DataFrame:
        """As a plain DataFrame."""
        return pd.DataFrame(self.to_numpy(), self.index, self.columns, copy=True)

    def summary(self, *, digits: int | None = None) -> Summary:
        """The table, and what stood for the truth."""
        notes = ["Sums over the standardised slopes."]
        if self.attrs.get("plugged_in"):
            notes.append(
                "The OLS fit stands in for the true coefficients. It is too long on average, so this "
                "overstates the bias."
            )
        columns = [_index_column(self.index), *(Column(str(name), self[name].to_numpy()) for name in self.columns)]
        table = PrintedTable("", columns, notes).cut(-self["mse"], "the lowest MSE", "to_frame()")
        return Summary("Bias and Variance", [Facts(self.attrs.get("facts", [])), table], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":  # type: ignore[override]
        """Variance, squared bias and their sum along the trace."""
        return curves.bias_variance(self.to_frame(), ax)
