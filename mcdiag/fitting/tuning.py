"""Choosing a penalty or a number of components by cross-validation, for any estimator and family."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.arguments import flag
from mcdiag.core.linalg import Array
from mcdiag.core.resampling.folds import Folds, Losses, best_candidate
from mcdiag.core.threads import single_blas_thread
from mcdiag.design.design import Design
from mcdiag.design.resampling.cross_validation import CrossValidation, folds_note, read_folds
from mcdiag.fitting.family import Family
from mcdiag.report import numbers
from mcdiag.report.blocks import Column, PrintedTable
from mcdiag.report.plots import curves
from mcdiag.report.plots.canvas import Axes

Paths = Callable[[Iterator[Design]], Iterator[Array]]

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

    def plot(self, ax: Axes | None, xlabel: str | None = None) -> Axes:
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

    def choose(
        self, validation: CrossValidation, family: Family, parameter: str, tried: np.ndarray, paths: Paths
    ) -> Curve:
        """``paths`` gives each training set a row of params for every value ``tried``, the simplest first."""
        lost = []

        def trainings() -> Iterator[Design]:
            for training in validation.training():
                yield training
                lost.append(validation.lost_columns(training))

        pairs = zip(paths(trainings()), validation.held_out, strict=True)
        with single_blas_thread(validation.design.as_fitted.root.size):
            totals = [family.losses(held_out, params) for params, held_out in pairs]
        losses = validation.collect(totals, sum(lost))
        chosen = tried[best_candidate(*family.errors(losses), self.one_se, family.is_linear)].item()
        return self.curve(validation.design, family, parameter, tried, chosen, losses)

    def curve(
        self, design: Design, family: Family, parameter: str, tried: np.ndarray, chosen: float, losses: Losses
    ) -> Curve:
        errors, se = family.errors(losses)
        note = folds_note(self.folds, losses, design.as_fitted.nobs)
        return Curve(parameter, tried, chosen, {f"cv_{family.error}": errors, "cv_se": se}, note)

    def without_rows(self) -> "Tuning":
        return replace(self, folds=self.folds.on(np.arange(0)))
