"""The exact bias and variance of linear fits along a path."""

from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import number, position
from mcdiag.core.linalg import Array, lengths
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.layout import Layout
from mcdiag.errors import DataError, McdiagError
from mcdiag.fitting.path import LinearPath
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable, frame_columns
from mcdiag.report.plots import curves
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Result, Summary


class BiasVariance(Result, pd.DataFrame):
    """A DataFrame of ``variance``, ``squared_bias`` and ``mse`` along a trace, with a summary and a plot.

    Examples
    --------
    >>> table = mc.ridge("y ~ .", hald).trace([0, 0.01, 1]).bias_variance()
    >>> float(table["mse"].idxmin())
    0.01
    """

    def __getattr__(self, name: str) -> Any:  # type: ignore[misc]
        """As in any DataFrame, where a column is an attribute too."""
        return pd.DataFrame.__getattr__(self, name)

    def __deepcopy__(self, memo: Any = None) -> "BiasVariance":
        twin = BiasVariance(self.to_frame())
        twin.attrs.update(self.attrs)
        return twin

    def to_frame(self) -> pd.DataFrame:
        """As a plain DataFrame."""
        return pd.DataFrame(self.to_numpy(), self.index, self.columns, copy=True)

    def summary(self, *, digits: int | None = None) -> Summary:
        """The table, and what stood for the truth."""
        notes = ["Each number is a sum over the standardised slopes."]
        if self.attrs.get("plugged_in"):
            notes.append(
                "The OLS fit stands in for the true coefficients. Its slopes tend to be too far from 0, so this "
                "overstates the bias."
            )
        columns = [path_column(self.index), *frame_columns(self)]
        table = PrintedTable("", columns, notes).cut(-self.to_numpy()[:, -1], "the lowest MSE", "to_frame()")
        return Summary("Bias and Variance", [Facts(self.attrs.get("facts", [])), table], digits)

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """Variance, squared bias and their sum along the trace."""
        return curves.bias_variance(self.to_frame(), bool(self.attrs.get("plugged_in")), ax)


def bias_variance(path: LinearPath, index: pd.Index, beta: Any, sigma: float | None) -> BiasVariance:
    design, basis, moments = path.design, path.basis, path.basis.moments
    if (beta is None or sigma is None) and not design.has_error_df:
        raise DataError("There is no OLS fit to stand in for the truth. Give both beta and sigma.")
    ols, z = Estimate.least_squares(design.spectrum), moments.unit[:, :-1]
    truth = (
        ols.std_params if beta is None else _slopes(design.layout, beta) * moments.lengths[:-1] / moments.lengths[-1]
    )
    noise = (ols.rmse if sigma is None else number("sigma", sigma)) / moments.lengths[-1]
    prior = basis.std_params(np.zeros(basis.rank))
    expected = prior + (path.shares * ((z @ (truth - prior)) @ (z @ basis.directions))) @ basis.directions.T
    variance, bias = noise**2 * path.vif().sum(axis=1), lengths((expected - truth).T) ** 2
    table = BiasVariance({"variance": variance, "squared_bias": bias, "mse": variance + bias}, index)
    table.attrs.update(facts=design.facts(), plugged_in=beta is None)
    return table


def path_column(index: pd.Index) -> Column:
    return Column(str(index.name), index.to_numpy(), numbers.significant if index.name == "k" else numbers.count)


def _slopes(layout: Layout, beta: Any) -> Array:
    if isinstance(beta, dict | pd.Series):
        for name in dict(beta):
            position(name, layout.param_names, "column")
        beta = pd.Series(beta).reindex(layout.names)
    values = np.asarray(pd.to_numeric(np.ravel(beta), errors="coerce"), dtype=float)
    if len(values) not in (len(layout.names), len(layout.param_names)) or not np.isfinite(values).all():
        raise McdiagError(f"beta must give a number for each of the {len(layout.names)} slopes.")
    return values[-len(layout.names) :]
