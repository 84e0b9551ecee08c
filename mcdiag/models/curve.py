"""The curve by which cross-validation chose a fit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcdiag.core.folds import Folds, Losses
from mcdiag.core.linalg import Array
from mcdiag.design.validation import folds_note
from mcdiag.errors import McdiagError
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.plots import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Curve:
    """The error for each value of a ``parameter`` that was tried. It holds nothing about single folds, or rows."""

    parameter: str
    tried: np.ndarray
    chosen: float
    columns: dict[str, Array]
    note: str

    @classmethod
    def of_rmse(
        cls, parameter: str, tried: np.ndarray, chosen: float, losses: Losses, folds: Folds, nobs: int
    ) -> "Curve":
        return cls(
            parameter, tried, chosen, {"cv_rmse": losses.rmse, "cv_se": losses.se}, folds_note(folds, losses, nobs)
        )

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, pd.Index(self.tried, name=self.parameter))

    def printed(self) -> PrintedTable:
        columns = [Column(self.parameter, self.tried, numbers.count), *(Column(*item) for item in self.columns.items())]
        return PrintedTable("Cross-validation", columns).cut(-columns[1].values, "the lowest errors", "cv_table", 15)


def plot_curve(curve: Curve | None, ax: "Axes | None") -> "Axes":
    if curve is None:
        raise McdiagError("This fit was not chosen by cross-validation, so it has no curve.")
    return curves.cv_curve(curve.to_frame(), curve.chosen, ax)
