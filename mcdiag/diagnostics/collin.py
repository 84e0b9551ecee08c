"""Condition indices and variance proportions, as SAS's COLLIN and COLLINOINT."""

import numpy as np
import pandas as pd

from mcdiag.arguments import flag, number
from mcdiag.design.predictors import Predictors
from mcdiag.diagnostics.eigenanalysis import Eigenanalysis
from mcdiag.diagnostics.holding import HoldsRows
from mcdiag.report.blocks import Facts, Text
from mcdiag.report.plots import pictures
from mcdiag.report.plots.canvas import Axes
from mcdiag.report.summary import Summary
from mcdiag.wording import in_prose


class Collin(HoldsRows):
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

    def __init__(
        self, predictors: Predictors, center: bool = False, threshold: float = 30, proportion: float = 0.5
    ) -> None:
        self._predictors, self.center = predictors, flag("center", center) or predictors.effects is not None
        self.threshold, self.proportion = number("threshold", threshold, 1), number("proportion", proportion, 0, 1)
        self._found = Eigenanalysis(predictors, self.center)

    @property
    def eigenvalues(self) -> "pd.Series[float]":
        """Largest first, numbered from 1."""
        return pd.Series(self._found.values, self._numbers, name="eigenvalue")

    @property
    def condition_indices(self) -> "pd.Series[float]":
        """sqrt(l_1 / l_i)."""
        return pd.Series(self._found.indices, self._numbers, name="condition_index")

    @property
    def eigenvalue_ratios(self) -> "pd.Series[float]":
        """l_1 / l_i, which some textbooks call the condition indices."""
        return pd.Series(self._found.ratios, self._numbers, name="eigenvalue_ratio")

    @property
    def condition_number(self) -> float:
        """The largest condition index."""
        return float(self._found.indices[-1])

    @property
    def eigenvalue_ratio(self) -> float:
        """The largest eigenvalue over the smallest."""
        return float(self._found.ratios[-1])

    @property
    def determinant(self) -> float:
        """The product of the eigenvalues: 1 for orthogonal columns, 0 for an exact dependence."""
        with np.errstate(divide="ignore"):
            return float(np.exp(np.log(self._found.values).sum()))

    @property
    def eigenvectors(self) -> pd.DataFrame:
        """A column for each eigenvalue, with its largest entry positive."""
        return pd.DataFrame(self._found.vectors, self._found.names, self._numbers)

    @property
    def proportions(self) -> pd.DataFrame:
        """A row for each eigenvalue and a column for each variable; columns sum to 1."""
        return pd.DataFrame(self._found.shares, self._numbers, self._found.names)

    def to_frame(self) -> pd.DataFrame:
        """The eigenvalues, the condition indices and the proportions."""
        return pd.concat([self.eigenvalues, self.condition_indices, self.proportions], axis=1)

    def summary(self, *, digits: int | None = None, width: int | None = None) -> Summary:
        """SAS's table, set in ``width`` characters, and its reading. ``digits`` replaces SAS's number formats."""
        scaling = "scaled to length 1, not centred (COLLIN)"
        if self.center:
            scaling = "centred and scaled to length 1 (COLLINOINT)"
        rule = (
            f"Columns are {scaling}. By Belsley's rule, variables nearly determine each other if two or more of them "
            f"have a proportion above {in_prose(self.proportion)} in a row whose condition index is above "
            f"{in_prose(self.threshold)}. Rows with similar indices are read together, by adding their proportions."
        )
        table = self._found.sas_table(digits, rule=(self.threshold, self.proportion))
        reading = Text("Reading", [rule], self._found.reading(self.threshold, self.proportion))
        return Summary("Eigenvalue Analysis", [Facts(self._predictors.facts()), table, reading], digits, width)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The proportions as a picture, worst component first."""
        return pictures.proportions(self.proportions, self.condition_indices, self.threshold, ax)

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, len(self._found.values) + 1, name="number")
