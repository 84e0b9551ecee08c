"""Choosing a penalty or a number of components by cross-validation, for any estimator and family."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import flag
from mcdiag.core.linalg import Array
from mcdiag.core.resampling.folds import Folds, Losses, best_candidate
from mcdiag.core.solve.estimate import Basis
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation, cv_errors, folds_note, read_folds
from mcdiag.errors import DataError
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.plots import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPTIMISTIC = (
    "The lowest of these errors is optimistic, because it was picked for being lowest; mc.compare(fit, cv=10) "
    "repeats the choice inside each fold, and so gives an honest figure."
)


@dataclass(frozen=True, eq=False)
class Curve:
    """The error for each value of a ``parameter`` that was tried. It holds nothing about single folds, or rows."""

    parameter: str
    tried: np.ndarray
    chosen: float
    columns: dict[str, Array]
    note: str

    @property
    def place(self) -> int:
        """Where the chosen value is among those tried."""
        return int(np.argmax(self.tried == self.chosen))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, pd.Index(self.tried, name=self.parameter))

    def printed(self) -> PrintedTable:
        columns = [Column(self.parameter, self.tried, numbers.count), *(Column(*item) for item in self.columns.items())]
        table = PrintedTable("Cross-validation", columns, [_OPTIMISTIC])
        return table.cut(-columns[1].values, "the lowest errors", "cv_table", 15)

    def plot(self, ax: "Axes | None", xlabel: str | None = None) -> "Axes":
        return curves.cv_curve(self.to_frame(), self.chosen, ax, "Cross-validation", xlabel)


@dataclass(frozen=True, eq=False)
class Tuning:
    """The folds that a choice is made on, and whether it is of the simplest fit within a standard error of the best."""

    folds: Folds
    one_se: bool = False

    @classmethod
    def read(cls, design: Design, cv: Any = None, seed: int | None = None, one_se: bool = False) -> "Tuning":
        return cls(read_folds(design, cv, seed), flag("one_se", one_se))

    @property
    def label(self) -> str:
        return "cv, one SE" if self.one_se else "cv"

    def validation(self, design: Design) -> CrossValidation:
        return CrossValidation(design, self.folds)

    def choose(self, design: Design, parameter: str, tried: np.ndarray, losses: Losses) -> Curve:
        """The values ``tried`` start with the simplest."""
        _, errors, se = cv_errors(design, losses)
        return self.curve(design, parameter, tried, tried[best_candidate(errors, se, self.one_se)].item(), losses)

    def curve(self, design: Design, parameter: str, tried: np.ndarray, chosen: float, losses: Losses) -> Curve:
        name, errors, se = cv_errors(design, losses)
        note = folds_note(self.folds, losses, design.as_fitted.nobs)
        return Curve(parameter, tried, chosen, {name: errors, "cv_se": se}, note)

    def without_rows(self) -> "Tuning":
        return replace(self, folds=self.folds.on(np.arange(0)))


def for_comparison(criterion: str, reason: str) -> str:
    """The title of a curve that had no part in the choice."""
    return f"{criterion}, for comparison ({reason})"


def plot_unused_cv(table: pd.DataFrame | None, given: float, ax: "Axes | None") -> "Axes":
    """A value that was given, on the curve of a fit that left the choice to cross-validation."""
    if table is None:
        raise DataError("No predictor varies, so there is nothing to cross-validate.")
    what = "the number" if table.index.name == "n_components" else "the penalty"
    return curves.cv_curve(table, given, ax, for_comparison("Cross-validation", f"{what} was given"))


def gcv_curve(basis: Basis, shares: Array, index: pd.Index) -> "pd.Series[float]":
    """In the units of a trace's ``criteria``."""
    return pd.Series(
        basis.moments.lengths[-1] ** 2 * basis.gcv(shares), index, name="GCV (estimated mean squared error)"
    )
