"""What every biased fit of a linear model has, whether or not it is linear in y."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from mcdiag.arguments import choice
from mcdiag.core.linalg import Array
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.solve.estimate import Estimate
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import rows_for
from mcdiag.errors import McdiagError
from mcdiag.models import absorbing
from mcdiag.models.auxiliary import least_squares
from mcdiag.models.fitted import FitResults
from mcdiag.models.shrinkage.outest import outest_listing
from mcdiag.models.shrinkage.tuning import Curve, Tuning, plot_unused_cv
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report import numbers
from mcdiag.report.blocks import MOST_COEFFICIENTS, Block, Column, Facts, PrintedTable, label_column
from mcdiag.report.sas.formats import refuse_digits
from mcdiag.report.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mcdiag.models.shrinkage.linear_in_y import LinearModel


class ShrunkenResults(FitResults):
    """Biased coefficients in original units, and all that follows from them."""

    # A subclass sets these two, and gives ``label``, ``_solve`` and ``_caveats``. It may add ``_facts`` and ``_notes``.
    model_type: ClassVar[type["LinearModel"]]
    _curve: Curve | None = None

    def __init__(self, design: Design, request: Any, tuning: Tuning | None = None) -> None:
        self._design = design
        self._request = request
        self._tuning = tuning or Tuning.read(design)
        self._estimate = self._solve()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._cached()}

    @property
    def design(self) -> Design:
        """:meta private:"""
        return self._design

    @property
    def label(self) -> str:
        raise NotImplementedError

    @property
    def model(self) -> Any:
        return self.model_type(self.design)

    @property
    def params(self) -> "pd.Series[float]":
        """Coefficients in original units, the intercept first."""
        return pd.Series(self._estimate.params, self.design.layout.param_names, copy=True)

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y)."""
        return pd.Series(self._estimate.std_params, self.design.layout.names)

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.design.as_fitted.nobs

    @property
    def df_resid(self) -> float:
        """n - 1, less what the slopes use."""
        return self._estimate.df_resid

    @property
    def ssr(self) -> float:
        """The sum of squared residuals."""
        return self._estimate.ssr

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return self._estimate.rmse_on(self.df_resid)

    @property
    def rsquared(self) -> float:
        """1 - ssr / yc'yc."""
        return float(self.design.overall_rsquared(self._estimate.rsquared))

    @property
    def rsquared_within(self) -> float:
        """With fixed effects: the share that the predictors explain of what those leave."""
        return absorbing.rsquared_within(self.design, self._estimate)

    @property
    def fixed_effects(self) -> dict[str, "pd.Series[float]"]:
        """A Series for each effect after ``|``. The first holds the constant; the others are 0 at their first level."""
        return absorbing.fixed_effects(self.design, self._estimate)

    @cached_property
    def fittedvalues(self) -> "pd.Series[float]":
        """For the rows used."""
        return self.predict()

    @cached_property
    def resid(self) -> "pd.Series[float]":
        """For the rows used."""
        return pd.Series(self._estimate.residuals(self.design.rows("resid").matrix), self.design.row_labels("resid"))

    @property
    def cv_table(self) -> pd.DataFrame | None:
        """``cv_rmse`` and ``cv_se`` for each value tried, if cross-validation made the choice."""
        return None if self._curve is None else self._curve.to_frame()

    def predict(self, new: Any = None) -> "pd.Series[float]":
        """One prediction for each new row, from the original columns; NaN where an input is missing."""
        rows = rows_for(self.design, new)
        return rows.series(self._estimate.predict(rows.matrix) + rows.from_effects)

    def measures(self) -> dict[str, float]:
        """``rmse`` and ``rsquared``, as :func:`mcdiag.compare` shows them."""
        return {"rmse": self.rmse, "rsquared": self.rsquared}

    def refit(self, design: Design) -> Self:
        """:meta private:"""
        return type(self)(design, self._request, self._tuning)

    def unshrunken(self, design: Design) -> FitResults | None:
        """:meta private:"""
        return cast("FitResults", least_squares(design)) if design.has_error_df else None

    def limiting_params(self) -> Array:
        """:meta private:"""
        return self._estimate.params

    def loss(self, held_out: Design) -> float:
        """:meta private:"""
        return self._estimate.squared_error(held_out.about_means)

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        self._design = self.design.without_rows()
        self._estimate = replace(self._estimate, basis=replace(self._estimate.basis, moments=self.design.as_fitted))
        self._tuning = self._tuning.without_rows()
        for name in self._cached():
            vars(self).pop(name, None)

    def to_frame(self) -> pd.DataFrame:
        """``estimate`` and ``std_estimate`` for each coefficient."""
        layout = self.design.layout
        columns = {"estimate": self._estimate.params, "std_estimate": layout.per_param(self._estimate.std_params)}
        return with_full_model(pd.DataFrame(columns, layout.param_names), self.design)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set for this fit."""
        raise McdiagError("SAS's OUTEST= has rows only for ridge and ordinary components. Use to_frame() or summary().")

    def summary(self, *, style: str = "default", digits: int | None = None, width: int | None = None) -> Summary:
        """The estimates beside those of OLS; or the OUTEST= rows, with ``style="sas"``."""
        facts = self.design.facts()
        style = choice("style", style, ("default", "sas", "paper"))
        if style == "paper":
            return paper_summary({self.label: self}, digits, width)
        if style == "sas":
            refuse_digits(digits)
            return Summary("The REG Procedure", [Facts(facts, sas=True), outest_listing(self.outest())], None, width)
        pairs = [("Dep. Variable", str(self.design.formula.response)), *self._facts()]
        pairs += [("R-squared", self.rsquared), ("Root MSE", self.rmse), ("Df Residuals", self.df_resid, numbers.count)]
        if self._curve is not None and not math.isclose(mean_weight := self.design.about_means.mean_weight, 1):
            pairs.append(("Root MSE at mean weight", self.rmse / math.sqrt(mean_weight)))  # the scale of cv_rmse
        if self.design.effects is not None:
            pairs.append(("Within R-squared", self.rsquared_within))
        blocks = [Facts(facts, pairs), self._coefficients(), *self._more_blocks()]
        return Summary(self._title, blocks, digits, width)

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """The curve of the rule that chose this fit, with the choice marked.

        Where a value was given, or came from a formula, GCV or cross-validation is drawn for comparison, and the
        title says so.
        """
        return self._plot_rule(ax) if self._curve is None else self._curve.plot(ax)

    @property
    def _title(self) -> str:
        return self.model_type.title

    def _solve(self) -> Estimate:
        """The fit that ``_request`` asks for on ``design``, which may be a fold's, with fewer columns that vary."""
        raise NotImplementedError

    def _tune(self, parameter: str, tried: np.ndarray, losses: Losses) -> Curve:
        self._curve = self._tuning.choose(self.design, parameter, tried, losses)
        return self._curve

    def _plot_as_if_tuned(self, given: float, ax: "Axes | None", **left_open: None) -> "Axes":
        """A value that was given, on the curve of the fit whose request leaves it to cross-validation."""
        tuned = type(self)(self.design, replace(self._request, **left_open), self._tuning)
        return plot_unused_cv(tuned.cv_table, given, ax)

    @property
    def _chosen_by(self) -> str:
        return "given" if self._curve is None else self._tuning.label

    def _plot_rule(self, ax: "Axes | None") -> "Axes":
        """For a fit that cross-validation did not choose. The curve is only now worked out."""
        raise McdiagError(
            "This fit has nothing to tune, so it has no curve. mc.compare(fit, cv=10) cross-validates it."
        )

    def _facts(self) -> list[Any]:
        return []

    def _notes(self) -> Iterator[str]:
        yield from ()

    def _more_blocks(self) -> Iterator[Block]:
        yield from ()

    def _caveats(self) -> Iterator[str]:
        """What the coefficients' table says first."""
        raise NotImplementedError

    def _columns(self, coefficients: Column, standardised: Column) -> list[Column]:
        return [coefficients, standardised]

    def _coefficients(self) -> PrintedTable:
        design, layout = self.design, self.design.layout
        standardised = layout.per_param(self._estimate.std_params)
        columns = [
            label_column(layout.param_names),
            *self._columns(Column("coef", self._estimate.params), Column("std coef", standardised)),
        ]
        if design.has_error_df:
            columns.append(Column("OLS coef", Estimate.least_squares(design.solution).params))
        notes = [*self._caveats(), *self._notes()]
        if self._curve is not None:
            notes.append(self._curve.note)
        table = PrintedTable("", columns, notes)
        return table.cut(
            np.abs(standardised),
            "the largest standardised coefficients",
            "to_frame()",
            MOST_COEFFICIENTS,
            layout.in_wide_terms(),
        )

    @classmethod
    def _cached(cls) -> list[str]:
        return [name for name in dir(cls) if isinstance(getattr(cls, name), cached_property)]
