"""Variance inflation factors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice, number, position
from mcdiag.core.inflation import MODERATE, SEVERE, inflation, owners
from mcdiag.core.linalg import Array, Indices, ratio
from mcdiag.design.build import auxiliary_design
from mcdiag.design.design import Design
from mcdiag.diagnostics.overview import overview
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, PrintedTable
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def term_inflation(design: Design) -> tuple[Indices, Indices, Array]:
    """The terms that have a VIF, their df, and GVIF^(1/df)."""
    view, starts = design.predictors, design.encoder.starts
    sizes = np.diff(starts)
    carriers = np.unique(owners(starts)[view.carriers]) if len(view.carriers) else view.carriers
    if len(carriers) < 2:
        return view.term_numbers, np.diff(view.starts), view.inflation
    adjusted = inflation(design.solution, starts)
    others = ~np.isin(view.term_numbers, carriers)
    adjusted[view.term_numbers[others]] = view.inflation[others]
    return np.arange(len(sizes)), sizes, adjusted


def column_inflation(design: Design) -> Array:
    """1 / (1 - R^2) of each column on the others, with R^2 about the mean if the others span a constant."""
    view = design.predictors
    values = inflation(view.solution, np.arange(len(view.columns) + 1))
    if not len(view.carriers):
        return values
    everything = inflation(design.solution, np.arange(design.moments.width + 1))
    others = ~np.isin(view.columns, view.carriers)
    everything[view.columns[others]] = values[others]
    return everything


def severity(adjusted: float, threshold: float = SEVERE) -> str:
    if adjusted == np.inf:
        return "exact"
    return "severe" if adjusted > threshold else "moderate" if adjusted >= MODERATE else "none"


class VIF(Result):
    """Variance inflation factors: how many times each variance exceeds that with uncorrelated predictors.

    VIF_j = (R^-1)_jj. A term of several columns gets Fox and Monette's generalised VIF, and is
    judged by ``adjusted_vif``. From 5 is moderate, and above ``threshold`` severe.

    Examples
    --------
    >>> mc.vif("y ~ .", hald).to_frame()["vif"].round(1).to_dict()
    {'x1': 38.5, 'x2': 254.4, 'x3': 46.9, 'x4': 282.5}
    """

    def __init__(
        self,
        design: Design,
        regress: Callable[[Design], Any],
        by: str = "term",
        threshold: float = SEVERE,
        shrunken: Array | None = None,
    ) -> None:
        self._design, self._regress, self._shrunken = design, regress, shrunken is not None
        self.by, self.threshold = choice("by", by, ("term", "column")), number("threshold", threshold)
        if by == "term" and shrunken is None:
            terms, self._df, self._adjusted = term_inflation(design)
            self._labels = [design.encoder.terms[term] for term in terms.tolist()]
        else:
            self._adjusted = column_inflation(design) if shrunken is None else shrunken
            self._labels, self._df = design.encoder.names, np.ones(len(self._adjusted), dtype=np.intp)

    def to_frame(self) -> pd.DataFrame:
        """``df``, ``vif``, ``adjusted_vif``, ``se_factor``, ``tolerance`` and ``r_squared`` for each term."""
        return pd.DataFrame(self._columns(), index=self._labels)

    def auxiliary(self, column: str) -> Any:
        """The OLS fit of one design column on the others, whose R-squared is 1 - 1/VIF."""
        return self._regress(auxiliary_design(self._design, position(column, self._design.encoder.names, "column")))

    def summary(self, *, digits: int | None = None) -> Summary:
        """The table, with each term's level and how to read it."""
        values, general = self._columns(), bool((self._df > 1).any())
        columns = [Column("", self._labels, numbers.plain, left=True)]
        if general:
            columns += [Column("df", self._df, numbers.count), Column("GVIF", values["vif"])]
        columns += [
            Column("GVIF^(1/df)" if general else "VIF", self._adjusted),
            Column("SE factor", values["se_factor"]),
        ]
        if not self._shrunken:
            columns += [Column("tolerance", values["tolerance"]), Column("R-squared", values["r_squared"])]
        levels = [severity(value, self.threshold).replace("none", "") for value in self._adjusted.tolist()]
        if any(levels):
            columns.append(Column("level", levels, numbers.plain, left=True))
        table = PrintedTable("", columns, self._notes(general)).cut(self._adjusted, "the largest VIFs", "to_frame()")
        return Summary("Variance Inflation Factors", [Facts(overview(self._design)), table], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Bars on a log scale, with both thresholds."""
        label = "GVIF^(1/df)" if (self._df > 1).any() else "VIF"
        return pictures.vif_bars(pd.Series(self._adjusted, self._labels, name=label), MODERATE, self.threshold, ax)

    def _columns(self) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            vif = self._adjusted**self._df
        tolerance = np.full(len(vif), np.nan) if self._shrunken else ratio(1.0, vif)
        return {
            "df": self._df,
            "vif": vif,
            "adjusted_vif": self._adjusted,
            "se_factor": np.sqrt(self._adjusted),
            "tolerance": tolerance,
            "r_squared": 1 - tolerance,
        }

    def _notes(self, general: bool) -> list[str]:
        design = self._design
        scaling = "centred and scaled to length 1"
        if not design.has_constant:
            scaling = "scaled to length 1 but uncentred, as the model has no constant"
        notes = [
            f"Columns are {scaling}. From {MODERATE:g} is moderate; above {in_prose(self.threshold)} is severe. "
            "The SE factor is how many times wider a confidence interval is than with uncorrelated predictors."
        ]
        if general:
            notes.append("A term of several columns has a generalised VIF; compare GVIF^(1/df) with the thresholds.")
        if self._shrunken:
            return [*notes, "These are the VIFs of the shrunken estimates, so they may be below 1."]
        if len(design.predictors.carriers) > 1 and len(self._labels) > len(design.predictors.term_numbers) - (
            self.by == "column"
        ):
            carriers = listing(design.encoder.names[j] for j in design.predictors.carriers)
            notes.append(f"The VIFs of {carriers} are uncentred, as together they stand in for the intercept.")
        if design.moments.width > design.moments.df:
            notes.append("There are more columns than the rows can tell apart, so some reproduce others exactly.")
        elif np.isinf(self._adjusted).any():
            notes.append("inf marks an exact dependence; diagnose() gives its equation.")
        if len(constant := np.flatnonzero(design.moments.constant[:-1])):
            notes.append(f"Constant in the rows used: {listing(design.encoder.names[j] for j in constant)}.")
        return notes
