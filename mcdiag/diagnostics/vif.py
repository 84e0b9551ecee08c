"""Variance inflation factors."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

import mcdiag  # whose names are loaded on first use, since a fit in turn has VIFs
from mcdiag.arguments import choice, number, position, require_inner_alpha
from mcdiag.core.collinearity.inflation import MODERATE, SEVERE, inflation, owners, worst_inflation
from mcdiag.core.linalg import Array, Indices, ratio, triangle
from mcdiag.core.solve.rank import solve
from mcdiag.design.build import auxiliary_design
from mcdiag.design.design import require_formula
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.diagnostics.like_series import LikeSeries
from mcdiag.diagnostics.overall import Overall
from mcdiag.diagnostics.vif_intervals import vif_intervals
from mcdiag.errors import McdiagError
from mcdiag.report import numbers
from mcdiag.report.blocks import ALARMING, ORDINARY, Column, Facts, PrintedTable, label_column
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import in_prose, listing


def term_inflation(predictors: Predictors, worst: bool = False) -> tuple[Indices, Indices, Array]:
    """The terms that have a VIF, their df, and GVIF^(1/df) or else the VIF in their ``worst`` direction."""
    view, starts = predictors.for_collinearity, predictors.layout.starts
    sizes, centred = np.diff(starts), view.worst_inflation if worst else view.inflation
    carriers = np.unique(owners(starts)[view.carriers]) if len(view.carriers) else view.carriers
    if len(carriers) < 2:
        return view.term_numbers, np.diff(view.starts), centred
    vifs = (worst_inflation if worst else inflation)(predictors.solution, starts)
    others = ~np.isin(view.term_numbers, carriers)
    vifs[view.term_numbers[others]] = centred[others]
    return np.arange(len(sizes)), sizes, vifs


def largest_vif(predictors: Predictors) -> float:
    """Of the terms' adjusted VIFs; NaN if there are none."""
    vifs = term_inflation(predictors)[2]
    return float(vifs.max()) if len(vifs) else math.nan


def inflation_by_term(predictors: Predictors) -> Array:
    """The worst VIF of every term, which verdicts follow; 1 for a column of ones that stands in for the intercept."""
    terms, _, worst = term_inflation(predictors, worst=True)
    everything = np.ones(len(predictors.layout.terms))
    everything[terms] = worst
    return everything


def column_inflation(predictors: Predictors) -> Array:
    """1 / (1 - R^2) of each column on the others, with R^2 about the mean if the others span a constant."""
    view = predictors.for_collinearity
    values = inflation(view.solution, np.arange(len(view.columns) + 1))
    if not len(view.carriers):
        return values
    everything = inflation(predictors.solution, np.arange(predictors.as_fitted.width + 1))
    others = ~np.isin(view.columns, view.carriers)
    everything[view.columns[others]] = values[others]
    return everything


def absorbed_shares(predictors: Predictors, starts: Indices) -> Array:
    """The share of each term's variance that fixed effects take, in the direction where they take most."""
    return np.array([1 - left.min() for left in _left_by_effects(predictors, starts)])


def _left_by_effects(predictors: Predictors, starts: Indices) -> list[Array]:
    """For each term, the share of the variance that is left along each of its canonical directions."""
    assert predictors.effects is not None
    before, after = predictors.effects.before, predictors.about_means
    left = list(1 - predictors.effects.shares(after)[starts[:-1], None])
    for term in np.flatnonzero(np.diff(starts) > 1):
        columns = np.arange(starts[term], starts[term + 1])
        columns = columns[solve(before.take(columns)).kept]
        if solve(after.take(columns)).rank < max(len(columns), 1):
            left[term] = np.zeros(1)
        else:
            within = np.linalg.solve(triangle(before.root[:, columns]).T, triangle(after.root[:, columns]).T)
            left[term] = np.minimum(np.linalg.svd(within, compute_uv=False) ** 2, 1.0)
    return left


def severity(adjusted: float, threshold: float = SEVERE) -> str:
    if adjusted == np.inf:
        return "exact"
    if adjusted > threshold:
        return "severe"
    return "moderate" if adjusted >= MODERATE else "none"


def vif_column(
    header: Hashable, values: Any, threshold: float = SEVERE, style: numbers.Style = numbers.significant
) -> Column:
    """VIFs for a printed table, with the severe ones marked."""
    is_severe = np.asarray(values, dtype=float) > threshold
    return Column(header, values, style, emphasis=np.where(is_severe, ALARMING, ORDINARY))


def marking_vifs(columns: list[Column], *headers: Hashable) -> list[Column]:
    """The columns, with severe values marked in those under ``headers``."""
    return [vif_column(column.header, column.values) if column.header in headers else column for column in columns]


class VIF(LikeSeries, HoldsRows):
    """Variance inflation factors: how many times each variance exceeds that with uncorrelated predictors.

    VIF_j = (R^-1)_jj. A term of several columns gets Fox and Monette's generalised VIF, and is
    judged by ``worst_vif``, the largest VIF of any contrast in it. From 5 is moderate, and above ``threshold`` severe.

    The result also acts as the Series of those numbers: index it, compare it, loop over it or hand it to NumPy.
    A term of several columns gives its ``adjusted_vif`` there, which is car's average over its columns.

    Examples
    --------
    >>> mc.vif("y ~ .", hald).to_frame()["vif"].round(1).to_dict()
    {'x1': 38.5, 'x2': 254.4, 'x3': 46.9, 'x4': 282.5}
    >>> vif = mc.vif("y ~ .", hald)
    >>> print(round(vif["x1"], 1), vif.idxmax(), list(vif[vif > 100].index))
    38.5 x4 ['x2', 'x4']
    """

    def __init__(
        self,
        predictors: Predictors,
        by: str = "term",
        threshold: float = SEVERE,
        shrunken: Array | None = None,
    ) -> None:
        self._predictors = predictors
        self._shrunken = shrunken is not None
        self.by, self.threshold = choice("by", by, ("term", "column")), number("threshold", threshold)
        if self.by == "term" and shrunken is not None and predictors.layout.has_wide_terms:
            raise McdiagError('A shrunken fit has a VIF for each column, and none for a term. Use by="column".')
        if self.by == "term" and shrunken is None:
            terms, self._df, self._adjusted = term_inflation(predictors)
            self._worst = term_inflation(predictors, worst=True)[2]
            self._labels = [predictors.layout.terms[term] for term in terms.tolist()]
        else:
            self._adjusted = self._worst = column_inflation(predictors) if shrunken is None else shrunken
            self._labels, self._df = predictors.layout.names, np.ones(len(self._adjusted), dtype=np.intp)

    @property
    def largest(self) -> float:
        """The largest adjusted VIF; NaN if there are no predictors."""
        return float(self._adjusted.max()) if len(self._adjusted) else np.nan

    @property
    def overall(self) -> Overall:
        """The mean VIF, det R, Farrar and Glauber's test, and the terms that fail Klein's rule."""
        if self._shrunken:
            raise McdiagError(
                "overall describes the predictors before any shrinking. Use mc.vif(formula, data).overall, "
                "or mean() for the mean of these VIFs."
            )
        if carriers := self._shown_carriers():
            raise McdiagError(
                f"{carriers} together stand in for the intercept, so det R would be 0 however good the design. "
                "Fit the same model with an intercept in place of one of them."
            )
        return Overall(self._predictors, self.by)

    def to_series(self) -> "pd.Series[float]":
        """Each row's VIF; for a term of several columns, its ``adjusted_vif``."""
        name = "adjusted_vif" if (self._df > 1).any() else "vif"
        return pd.Series(self._adjusted, pd.Index(self._labels, name=self.by), name=name, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """``df``, ``vif``, ``adjusted_vif``, ``se_factor``, ``tolerance``, ``r_squared`` and ``worst_vif`` by term.

        With fixed effects, also the share that they have ``absorbed``, and the dummy regression's ``total_vif``.
        """
        return pd.DataFrame(self._columns(), index=self._labels)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The lower and the upper limit of each VIF in the population that the rows came from, in columns 0 and 1.

        It is exact for independent rows of normal predictors, and too short for heavy-tailed ones. With weights it
        uses the effective number of rows. A term of several columns has NaN.

        Examples
        --------
        >>> mc.vif("y ~ .", hald).conf_int().loc["x1"].round(1).tolist()
        [7.8, 98.3]
        """
        require_inner_alpha(alpha)
        if self._shrunken:
            raise McdiagError("A shrunken or restricted fit's VIFs have no interval. Use mc.vif(fit).conf_int().")
        layout, carriers = self._predictors.layout, self._predictors.for_collinearity.carriers
        uncentred = [layout.names[j] if self.by == "column" else layout.term_of(j) for j in carriers]
        has_one = (self._df == 1) & ~np.isin(self._labels, uncentred)
        return pd.DataFrame(vif_intervals(self._predictors, self._adjusted, has_one, alpha), self._labels)

    def auxiliary(self, column: str) -> Any:
        """The OLS fit of one design column on the others, whose R-squared is 1 - 1/VIF."""
        design = require_formula(self._predictors, "auxiliary()")
        return mcdiag.OLS.quiet_fit_to(auxiliary_design(design, position(column, design.layout.names, "column")))

    def summary(self, *, digits: int | None = None) -> Summary:
        """The table, with each term's level and how to read it."""
        values, general = self._columns(), bool((self._df > 1).any())
        columns = [label_column(self._labels)]
        if general:
            columns += [Column("df", self._df, numbers.count), Column("GVIF", values["vif"])]
            columns += [Column("GVIF^(1/df)", self._adjusted), vif_column("worst VIF", self._worst, self.threshold)]
        else:
            columns += [vif_column("VIF", self._adjusted, self.threshold)]
        columns += [Column("SE factor", values["se_factor"])]
        if not self._shrunken and not general:
            columns += [Column("tolerance", values["tolerance"]), Column("R-squared", values["r_squared"])]
        if "absorbed" in values:
            columns += [Column("absorbed", values["absorbed"]), Column("total VIF", values["total_vif"])]
        levels = [severity(value, self.threshold).replace("none", "") for value in self._worst.tolist()]
        if any(levels):
            columns.append(label_column(levels, "level"))
        dummies = ~self._predictors.layout.stands_alone if self.by == "column" else None
        table = PrintedTable("", columns, self._notes(general))
        table = table.cut(self._worst, "the largest VIFs", "to_frame()", dummies=dummies)
        return Summary("Variance Inflation Factors", [Facts(self._predictors.facts()), table], digits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Bars on a log scale, with both thresholds."""
        label = "worst VIF" if (self._df > 1).any() else "VIF"
        return pictures.vif_bars(pd.Series(self._worst, self._labels, name=label), MODERATE, self.threshold, ax)

    def _columns(self) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            vif = self._adjusted**self._df
        tolerance = np.full(len(vif), np.nan) if self._shrunken else ratio(1.0, vif)
        columns: dict[str, Any] = {
            "df": self._df,
            "vif": vif,
            "adjusted_vif": self._adjusted,
            "se_factor": np.sqrt(self._adjusted),
            "tolerance": tolerance,
            "r_squared": 1 - tolerance,
            "worst_vif": self._worst,
        }
        if self._predictors.effects is not None:
            left = _left_by_effects(self._predictors, np.cumsum([0, *self._df]))
            columns["absorbed"] = np.array([1 - shares.min() for shares in left])
            columns["total_vif"] = ratio(vif, np.array([shares.prod() for shares in left]))
        return columns

    def _shown_carriers(self) -> str:
        """The columns that together stand in for the intercept, if they are in several rows of the table."""
        layout, carriers = self._predictors.layout, self._predictors.for_collinearity.carriers
        rows = carriers if self.by == "column" else np.unique(layout.owners[carriers])
        return listing(layout.names[j] for j in carriers) if len(rows) > 1 else ""

    def _notes(self, general: bool) -> list[str]:
        predictors = self._predictors
        scaling = "centred and scaled to length 1"
        if not predictors.has_constant:
            scaling = "scaled to length 1 but uncentred, as the model has no constant"
        rule = f"of {MODERATE:g} or more is moderate, and one above" if self.threshold >= MODERATE else "above"
        notes = [
            f"A VIF {rule} {in_prose(self.threshold)} is severe. "
            "The SE factor is how many times wider a confidence interval is than with uncorrelated predictors. "
            f"Columns are {scaling}."
        ]
        if general:
            notes.append(
                "A term of several columns has a generalised VIF (GVIF). GVIF^(1/df) and the SE factor are averages "
                "over its contrasts. The thresholds apply to the worst VIF, which is that of the most inflated one."
            )
        if predictors.effects is not None:
            notes.append(
                "The VIF uses only the variation that the fixed effects leave. 'absorbed' is the share of a term's "
                "variance that they take. The total VIF counts that loss too, as a regression on their dummies would."
            )
        if self._shrunken:
            return [*notes, "These are the VIFs of shrunken or restricted estimates, so they may be below 1."]
        if carriers := self._shown_carriers():
            notes.append(f"The VIFs of {carriers} are uncentred, as together they stand in for the intercept.")
        if predictors.is_wide:
            notes.append("There are too few rows for so many columns, so some columns reproduce others exactly.")
        elif np.isinf(self._adjusted).any():
            notes.append("An infinite VIF (inf) marks an exact dependence. diagnose() gives its equation.")
        if len(constant := np.flatnonzero(predictors.as_fitted.constant[:-1])):
            where = "in the rows used" if predictors.effects is None else "once the effects are absorbed"
            notes.append(f"Constant {where}: {listing(predictors.layout.names[j] for j in constant)}.")
        return notes
