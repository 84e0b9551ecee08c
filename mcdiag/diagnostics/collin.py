"""Condition indices and variance proportions, as SAS's COLLIN and COLLINOINT."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcdiag import limits
from mcdiag.arguments import flag, number
from mcdiag.core.inflation import MODERATE
from mcdiag.core.linalg import Indices, ratio
from mcdiag.core.rank import solve
from mcdiag.core.spectrum import variance_decomposition
from mcdiag.design.design import Design
from mcdiag.diagnostics.overview import overview
from mcdiag.diagnostics.vif import column_inflation
from mcdiag.errors import DataError
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, Facts, Item, PrintedTable, Text
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import counted, in_prose, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIMILAR = 1.5  # condition indices within this factor pool their proportions
MODERATE_RATIO, SEVERE_RATIO = 100, 1000
MOST_SHOWN = 30


class Collin(Result):
    """The eigenvalues of the scaled cross-product, and each one's share of each coefficient's variance.

    A condition index above ``threshold``, on which two or more variables have more than
    ``proportion`` of their variance, marks a near dependency among them (Belsley's rule).

    Examples
    --------
    >>> round(mc.collin("y ~ .", hald).condition_number, 1)
    249.6
    >>> mc.collin("y ~ .", hald, center=True).proportions.loc[4].round(2).tolist()
    [0.93, 1.0, 0.95, 1.0]
    """

    def __init__(self, design: Design, center: bool = False, threshold: float = 30, proportion: float = 0.5) -> None:
        self._design, self.center = design, flag("center", center)
        self.threshold, self.proportion = number("threshold", threshold, 1), number("proportion", proportion, 0, 1)
        names = design.encoder.names
        if len(names) > limits.SQUARE // 2:
            raise DataError(f"COLLIN is limited to {limits.SQUARE // 2:,} columns. For the eigenvalues, use mc.pca.")
        if center:
            view = design.predictors
            solution = view.solution if design.has_constant else solve(design.sample.moments)
            self._columns = view.columns
        elif not design.has_means:
            raise DataError(
                "Uncentred COLLIN needs the means. Pass center=True, or give from_correlation mean= and std=."
            )
        else:
            solution = solve(design.sample.moments.with_ones()) if design.formula.intercept else design.solution
            self._columns = np.arange(-design.formula.intercept, len(names))
        if not solution.rank:
            raise DataError("There is no predictor that varies, so there are no eigenvalues to show.")
        self._names = [names[j] if j >= 0 else design.formula.intercept_name for j in self._columns.tolist()]
        self._values, self._vectors, self._shares = variance_decomposition(solution)
        self._ratios = ratio(self._values[0], self._values)
        self._indices = np.sqrt(self._ratios)

    @property
    def eigenvalues(self) -> "pd.Series[float]":
        """Largest first, numbered from 1."""
        return pd.Series(self._values, self._numbers, name="eigenvalue")

    @property
    def condition_indices(self) -> "pd.Series[float]":
        """sqrt(l_1 / l_i)."""
        return pd.Series(self._indices, self._numbers, name="condition_index")

    @property
    def eigenvalue_ratios(self) -> "pd.Series[float]":
        """l_1 / l_i, which some textbooks call the condition indices."""
        return pd.Series(self._ratios, self._numbers, name="eigenvalue_ratio")

    @property
    def condition_number(self) -> float:
        """The largest condition index."""
        return float(self._indices[-1])

    @property
    def eigenvalue_ratio(self) -> float:
        """The largest eigenvalue over the smallest."""
        return float(self._ratios[-1])

    @property
    def determinant(self) -> float:
        """The product of the eigenvalues: 1 for orthogonal columns, 0 for an exact dependence."""
        with np.errstate(divide="ignore"):
            return float(np.exp(np.log(self._values).sum()))

    @property
    def eigenvectors(self) -> pd.DataFrame:
        """A column for each eigenvalue, with its largest entry positive."""
        return pd.DataFrame(self._vectors, self._names, self._numbers)

    @property
    def proportions(self) -> pd.DataFrame:
        """A row for each eigenvalue and a column for each variable; columns sum to 1."""
        return pd.DataFrame(self._shares, self._numbers, self._names)

    def to_frame(self) -> pd.DataFrame:
        """The eigenvalues, the condition indices and the proportions."""
        return pd.concat([self.eigenvalues, self.condition_indices, self.proportions], axis=1)

    def summary(self, *, digits: int | None = None, width: int | None = None) -> Summary:
        """SAS's table, set in ``width`` characters, and its reading. ``digits`` replaces SAS's number formats."""
        reading = Text("Reading", self._scale(), self._reading())
        table = self._table(sas=True, digits=digits)
        return Summary("Eigenvalue Analysis", [Facts(overview(self._design)), table, reading], digits, width)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The proportions as a picture, worst component first."""
        return pictures.proportions(self.proportions, self.condition_indices, self.threshold, ax)

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, len(self._values) + 1, name="number")

    def _table(
        self, sas: bool, digits: int | None = None, most: int = MOST_SHOWN, names: Sequence[str] | None = None
    ) -> PrintedTable:
        """The table, cut to the smallest eigenvalues and the variables with most at stake in them.

        ``names``, one for each of the model's coefficients, replace the variables' own.
        """
        shown = self._names if names is None else [names[j + self._design.formula.intercept] for j in self._columns]
        count = len(self._values)
        rows = slice(max(count - most, 0), count)
        at_stake = np.argsort(-self._shares[-max(most // 4, 1) :].sum(axis=0), kind="stable")
        style = numbers.significant if digits or not sas else numbers.sas
        columns = [
            Column("Number" if sas else "", list(self._numbers[rows]), numbers.plain, width=8),
            Column("Eigenvalue" if sas else "eigenvalue", self._values[rows], style),
            Column("Condition\nIndex" if sas else "index", self._indices[rows], style),
            *(
                Column(shown[j], self._shares[rows, j], style if sas else numbers.share)
                for j in np.sort(at_stake[:most])
            ),
        ]
        notes = [f"Showing the {most} smallest of {count:,} eigenvalues, and the {most} variables most involved."] * (
            count > most
        )
        if not sas:
            scaling = "centred columns" if self.center else "uncentred columns"
            return PrintedTable(f"Condition indices and variance proportions ({scaling} of length 1)", columns, notes)
        title = "Collinearity Diagnostics" + " (intercept adjusted)" * self.center
        return PrintedTable(title, columns, notes, sas=True, spanner="Proportion of Variation", spanned=3)

    def _groups(self) -> list[tuple[list[int], Indices]]:
        """Runs of similar indices above the threshold, worst first, each with the variables that it involves."""
        runs: list[list[int]] = []
        for i in np.flatnonzero(self._indices > self.threshold)[::-1].tolist():
            index = self._indices[i]
            if runs and SIMILAR * index >= self._indices[i + 1] and SIMILAR**2 * index >= self._indices[runs[-1][-1]]:
                runs[-1].insert(0, i)
            else:
                runs.append([i])
        return [(run, np.flatnonzero(self._shares[run].sum(axis=0) > self.proportion)) for run in runs]

    def _scale(self) -> list[str]:
        scaling = (
            "centred and scaled to length 1 (COLLINOINT)" if self.center else "scaled to length 1, not centred (COLLIN)"
        )
        return [
            f"Columns are {scaling}. Belsley's rule looks for an index above {in_prose(self.threshold)} with two or "
            f"more proportions above {in_prose(self.proportion)}; indices of similar size pool their proportions."
        ]

    def _reading(self) -> list[Item]:
        design, groups = self._design, self._groups()
        vif = np.append(column_inflation(design), 0.0)[self._columns]
        items = []
        for run, involved in groups[:8]:
            names = listing(self._names[j] for j in involved)
            span = in_prose(self._indices[run[0]]) + f" to {in_prose(self._indices[run[-1]])}" * (len(run) > 1)
            if np.isinf(self._indices[run[0]]):
                text = (
                    f"{counted(len(run), 'eigenvalue')} of 0: exact dependence involving {names or 'no one variable'}."
                )
            elif not self.center and design.has_constant and len(involved) and vif[involved].max() < MODERATE:
                text = (
                    f"Index {span} ({names}): with the intercept only; the slopes are unaffected. It vanishes "
                    "on centring."
                )
            elif len(involved) > 1:
                many = "a near dependency" if len(run) == 1 else f"{len(run)} near dependencies"
                text = f"Index {span}: {many} among {names}."
            else:
                text = f"Index {span}: no two variables have most of their variance here."
            items.append(Item(text))
        if len(groups) > 8:
            items.append(Item(f"{len(groups) - 8} more groups of indices are above {in_prose(self.threshold)}."))
        if not groups:
            items.append(
                Item(f"No index is above {in_prose(self.threshold)}; the largest is {in_prose(self.condition_number)}.")
            )
        if self.center:
            items.append(Item(ratio_reading(self.eigenvalue_ratio)))
        return items


def ratio_reading(value: float) -> str:
    level = "severe" if value > SEVERE_RATIO else "moderate" if value >= MODERATE_RATIO else "no serious"
    return (
        f"The largest eigenvalue over the smallest is {in_prose(value)}: {level} collinearity by the ratio rule "
        f"(from {MODERATE_RATIO} moderate, above {SEVERE_RATIO} severe)."
    )
