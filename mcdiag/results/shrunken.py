"""A biased fit of a linear model. If it is linear in y, it has errors and VIFs, which are defined as in PROC REG."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, cast

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.arguments import choice
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array
from mcdiag.core.moments.moments import Moments
from mcdiag.core.resampling.folds import Losses
from mcdiag.core.solve.estimate import Estimate
from mcdiag.core.threads import single_blas_thread
from mcdiag.design.design import Design
from mcdiag.design.encoding.new_rows import rows_for
from mcdiag.design.resampling.cross_validation import CrossValidation
from mcdiag.diagnostics.extrapolation import extrapolation
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import DataError, McdiagError, NoSuchResultError
from mcdiag.fitting.tuning import Curve, Tuning, plot_unused_cv
from mcdiag.limits import require_square
from mcdiag.models import absorbing
from mcdiag.models.auxiliary import least_squares
from mcdiag.remedies.comparison.paper import paper_summary
from mcdiag.remedies.full_model import with_full_model
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Facts, PrintedTable
from mcdiag.report.sas.formats import refuse_digits
from mcdiag.report.summary import Summary
from mcdiag.results.model import LinearModel
from mcdiag.results.prediction import BiasedPrediction, precisions, prediction, refuse_prediction_with_effects
from mcdiag.results.results import FitResults
from mcdiag.results.summaries.coefficients import arrays_of, shrunken_table
from mcdiag.results.summaries.outest import outest_listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def refuse_errors(what: str) -> NoReturn:
    raise NoSuchResultError(
        f"PLS and the lasso are not linear in y, so there is no formula for {what}. "
        "A fit's bootstrap() gives standard errors and intervals."
    )


def refuse_vif() -> NoReturn:
    raise NoSuchResultError(
        "PLS and the lasso are not linear in y, so their coefficients have no VIFs. A fit's bootstrap() shows how "
        "far they move, and mc.vif(fit) gives the VIFs of the predictors themselves."
    )


class ShrunkenResults(FitResults):
    """Biased coefficients in original units, and all that follows from them."""

    # A subclass gives ``model_type``, ``label`` and ``_solve``. It may add ``_facts`` and ``_notes``.
    model_type: ClassVar[type[LinearModel]]
    has_shrunken_vif: ClassVar[bool] = True  # and errors too, as it has if it is linear in y
    is_shrunken = True
    _curve: Curve | None = None
    _kept_least_squares: Inference | None = None  # a sandwich cannot be made once the rows are gone

    def __init__(self, design: Design, request: Any, tuning: Tuning | None = None) -> None:
        self._design = design
        self._request = request
        self._tuning = tuning or Tuning.read(design)
        self._estimate = self._solve()
        self._errors = design.inference(self._estimate) if self.has_shrunken_vif else None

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
        """n - 1 - tr(2H - H^2)."""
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

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, of the model's covariance type. They leave out the bias. PLS and the lasso have none."""
        return pd.Series(self._inference("bse").errors(self._estimate.cov_root), self.design.layout.param_names)

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``."""
        names, inference = self.design.layout.param_names, self._inference("cov_params()")
        require_square(len(names), "The covariance matrix", "bse has the roots of its diagonal.")
        return pd.DataFrame(inference.covariance(self._estimate.cov_root, self._estimate.cov_root), names, names)

    @property
    def cov_type(self) -> str:
        """The covariance type, which is that of the model or the OLS fit that this came from."""
        self._inference("the covariance")
        return self.design.covariance.name

    @property
    def edf(self) -> float:
        """The effective number of slopes, tr H."""
        return self._inference("edf").estimate.edf

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """diag(C), for each design column; it may be below 1."""
        return VIF(self.design, least_squares, by, threshold, self._vif())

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

    def get_prediction(self, new: Any = None, *, weights: Any = None, row_labels: Any = None) -> BiasedPrediction:
        """Predictions with standard errors, which leave out the bias, and intervals, which allow for it.

        ``weights`` are those of the new observations: by default, from the fit's column of weights.
        """
        if self._errors is None:
            raise NoSuchResultError(
                "PLS and the lasso are not linear in y, so there is no formula for a prediction's error. Use predict() "
                "for the predictions, and mc.compare(fit, cv=10) for their typical error."
            )
        refuse_prediction_with_effects(self.design)
        rows = rows_for(self.design, new, "get_prediction() with no new rows")
        weights = precisions(self.design, rows, new is not None, weights)
        found = prediction(BiasedPrediction, self._errors, rows, self.rmse**2, weights, row_labels)
        if (unbiased := self._least_squares()) is not None:
            gaps = np.where(self.design.solution.breaks_relations(rows.matrix).any(axis=1), np.nan, 0.0)
            scale = unbiased.estimate.rmse**2
            found.unbiased = prediction(PredictionResults, unbiased, rows, scale, weights, row_labels, gaps)
        return found

    def extrapolation(self, new: Any) -> pd.DataFrame:
        """Each new row's ``leverage``, and whether it is ``inside`` the data and ``within_ranges``.

        The answer is that of OLS, since shrinking does not widen the region that the data cover. Outside
        it, a biased fit's errors stay small while its bias grows.
        """
        if self.design.is_wide:
            raise DataError(
                "With more columns than the rows can tell apart, almost every new row lies outside the data, so "
                "extrapolation() can single none out. Judge the predictions by cross-validation, with mc.compare."
            )
        return extrapolation(self.design, new)

    def measures(self) -> dict[str, float]:
        """``rmse``, ``rsquared`` and any ``max_vif``, as :func:`mcdiag.compare` shows them."""
        measures = {"rmse": self.rmse, "rsquared": self.rsquared}
        return measures if self._errors is None else {**measures, "max_vif": self.vif().largest}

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
        if self._errors is not None:
            self._make_own_tests()
            if self.design.covariance.needs_rows and (unbiased := self._least_squares()) is not None:
                self._kept_least_squares = unbiased.without_rows()
        self._design = self.design.without_rows()
        self._estimate = replace(self._estimate, basis=replace(self._estimate.basis, moments=self.design.as_fitted))
        if self._errors is not None:
            self._errors = replace(self._errors.without_rows(), estimate=self._estimate)
        self._tuning = self._tuning.without_rows()
        for name in self._cached():
            vars(self).pop(name, None)

    def to_frame(self) -> pd.DataFrame:
        """``estimate``, ``se`` and ``vif`` for each coefficient; for PLS and the lasso, ``std_estimate`` instead."""
        layout, columns = self.design.layout, {"estimate": self._estimate.params}
        if self._errors is None:
            columns["std_estimate"] = layout.per_param(self._estimate.std_params)
        else:
            columns["se"] = self._errors.errors(self._estimate.cov_root)
            columns["vif"] = layout.per_param(self._vif())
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

    def _least_squares(self) -> Inference | None:
        if self._kept_least_squares is not None or not self.design.has_error_df:
            return self._kept_least_squares
        return self.design.inference(Estimate.least_squares(self.design.solution))

    def _inference(self, what: str) -> Inference:
        return refuse_errors(what) if self._errors is None else self._errors

    def _vif(self) -> Array:
        return refuse_vif() if self._errors is None else self._estimate.basis.vif(self._estimate.shares)

    def _best(self, validation: CrossValidation, name: str, tried: np.ndarray, fits: Callable[[Moments], Array]) -> int:
        """Which of the values ``tried``, simplest first, to take. ``fits`` gives a row of params for each."""

        def loss(training: Design, held_out: Design) -> Array:
            return held_out.about_means.squared_errors(fits(training.as_fitted).T)

        with single_blas_thread(self.design.as_fitted.root.size):
            return self._tune(name, tried, validation.losses(loss)).place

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

    def _coefficients(self) -> PrintedTable:
        design = self.design
        frame = arrays_of(self.to_frame())
        frame["std_estimate"] = design.layout.per_param(self._estimate.std_params)
        if design.has_error_df:
            frame["ols"] = Estimate.least_squares(design.solution).params
        return shrunken_table(design, frame, self._errors, self._notes(), self._curve)

    @classmethod
    def _cached(cls) -> list[str]:
        return [name for name in dir(cls) if isinstance(getattr(cls, name), cached_property)]
