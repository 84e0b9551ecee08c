"""What ridge, PCR and sparse PCR share: a model over a design, and results from one kernel."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcdiag.arguments import choice
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import Folds, Losses
from mcdiag.core.linalg import Array
from mcdiag.design.design import Design
from mcdiag.diagnostics.overview import overview
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import FormulaError, McdiagError
from mcdiag.limits import require_square
from mcdiag.models.base import (
    InFold,
    covariance_notes,
    folds_note,
    has_ols,
    missing_counts,
    predictions,
    require_response,
    rows_for,
)
from mcdiag.models.outest import outest_listing, outest_table
from mcdiag.report import numbers
from mcdiag.report.blocks import Block, Column, Facts, PrintedTable
from mcdiag.report.plots import curves
from mcdiag.report.summary import Result, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ShrinkageModel:
    """``regress`` fits OLS, for the auxiliary regressions of ``vif()``."""

    name = ""

    def __init__(self, design: Design, regress: Callable[[Design], Any]) -> None:
        if not design.formula.intercept and len(carriers := design.predictors.carriers) == 1:
            design = _with_intercept(design, int(carriers[0]))
        if not design.formula.intercept:
            raise FormulaError(f"{self.name} centres the predictors, so it needs an intercept. Remove the 0 or -1.")
        self._design, self._regress = require_response(design), regress

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self._design.formula.text()

    def __repr__(self) -> str:
        return f"<{self.name} model {self._design.formula.text(8)}; call .fit()>"


def _with_intercept(design: Design, ones: int) -> Design:
    """The same model, with its column of ones as the intercept."""
    name, encoder = design.encoder.names[ones], design.encoder
    terms = tuple(term for term, label in zip(design.formula.terms, encoder.terms, strict=True) if label != name)
    if len(terms) == len(encoder.terms) or abs(design.sample.moments.means[ones] - 1) > 1e-12:
        return design
    return design.respecified(replace(design.formula, terms=terms, intercept=True, intercept_name=name))


class ShrinkageResults(Result):
    """A biased fit in original units. The definitions are those of SAS's PROC REG."""

    _parameter = ""  # what the trace runs over

    def __init__(self, model: ShrinkageModel, estimate: Estimate, folds: Folds) -> None:
        self.model, self._design, self._estimate, self._folds = model, model._design, estimate, folds
        self._inference = self._design.inference(estimate)
        self._tried: pd.Index | None = None
        self._losses: Losses | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("fittedvalues", "resid")}

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self.model.formula

    @property
    def params(self) -> "pd.Series[float]":
        """Coefficients in original units, the intercept first."""
        return pd.Series(self._estimate.params, self._design.encoder.param_names, copy=True)

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y)."""
        return pd.Series(self._estimate.std_params, self._design.encoder.names)

    @property
    def bse(self) -> "pd.Series[float]":
        """Standard errors, of the model's covariance type. They leave out the bias."""
        return pd.Series(self._bse, self._design.encoder.param_names)

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of ``params``."""
        require_square(len(self._estimate.params), "The covariance matrix", "bse has the roots of its diagonal.")
        names, cov_root = self._design.encoder.param_names, self._estimate.cov_root
        return pd.DataFrame(self._inference.covariance(cov_root, cov_root), names, names)

    @property
    def cov_type(self) -> str:
        """The covariance type, which is that of the model or the OLS fit that this came from."""
        return self._design.covariance.name

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._design.moments.nobs

    @property
    def df_resid(self) -> float:
        """n - 1 - tr(2H - H^2)."""
        return self._estimate.df_resid

    @property
    def edf(self) -> float:
        """The effective number of slopes, tr H."""
        return self._estimate.edf

    @property
    def ssr(self) -> float:
        """The sum of squared residuals."""
        return self._estimate.ssr

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return self._estimate.rmse

    @property
    def rsquared(self) -> float:
        """1 - ssr / yc'yc."""
        return self._estimate.rsquared

    @cached_property
    def fittedvalues(self) -> "pd.Series[float]":
        """For the rows used."""
        return self.predict()

    @cached_property
    def resid(self) -> "pd.Series[float]":
        """For the rows used."""
        return pd.Series(self._estimate.residuals(self._design.rows("resid").matrix), self._design.row_labels("resid"))

    @property
    def missing_counts(self) -> "pd.Series[int]":
        """For each column, in how many of the dropped rows it was missing."""
        return missing_counts(self._design)

    @property
    def cv_table(self) -> pd.DataFrame | None:
        """``cv_rmse`` and ``cv_se`` for each value tried, if cross-validation made the choice."""
        if self._losses is None:
            return None
        return pd.DataFrame({"cv_rmse": self._losses.rmse, "cv_se": self._losses.se}, self._tried)

    def vif(self, by: str = "column", threshold: float = 10) -> VIF:
        """diag(C), for each design column; it may be below 1."""
        if by == "term" and len(self._design.encoder.names) > len(self._design.encoder.terms):
            raise McdiagError('A shrunken fit has a VIF for each column, and none for a term. Use by="column".')
        return VIF(self._design, self.model._regress, by, threshold, self._vif)

    def predict(self, new: Any = None) -> "pd.Series[float]":
        """One prediction for each new row, from the original columns; NaN where an input is missing."""
        return predictions(self._estimate, rows_for(self._design, new))

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        self._design = self._design.without_rows()
        self.model = type(self.model)(self._design, self.model._regress)
        self._estimate = replace(self._estimate, basis=replace(self._estimate.basis, moments=self._design.moments))
        self._inference = replace(self._inference, estimate=self._estimate)
        self._folds = self._folds.on(np.arange(0))
        vars(self).pop("fittedvalues", None)
        vars(self).pop("resid", None)

    def to_frame(self) -> pd.DataFrame:
        """``estimate``, ``se`` and ``vif`` for each coefficient."""
        columns = {"estimate": self._estimate.params, "se": self._bse, "vif": np.append(np.nan, self._vif)}
        return pd.DataFrame(columns, self._design.encoder.param_names)

    def outest(self) -> pd.DataFrame:
        """The rows of SAS's OUTEST= data set for this fit."""
        return outest_table(self._design, self._parameter == "k", [(self._setting, self._estimate)])

    def summary(self, *, style: str = "default", digits: int | None = None, width: int | None = None) -> Summary:
        """The estimates beside those of OLS; or the OUTEST= rows, with ``style="sas"``."""
        design, estimate = self._design, self._estimate
        if choice("style", style, ("default", "sas")) == "sas":
            if digits is not None:
                raise McdiagError('SAS\'s listing has its own formats, so style="sas" takes no digits.')
            return Summary(
                "The REG Procedure", [Facts(overview(design), sas=True), outest_listing(self.outest())], digits, width
            )
        pairs = [("Dep. Variable", str(design.formula.response)), *self._facts()]
        pairs += [("R-squared", self.rsquared), ("Root MSE", self.rmse), ("Df Residuals", self.df_resid, numbers.count)]
        standard = np.append(np.nan, estimate.std_params)
        columns = [
            Column("", design.encoder.param_names, numbers.plain, left=True),
            Column("coef", estimate.params),
            Column("std err", self._bse),
            Column("std coef", standard),
            Column("VIF", np.append(np.nan, self._vif)),
        ]
        if has_ols(design):
            columns.append(Column("OLS coef", Estimate.least_squares(design.solution).params))
        notes = [
            "The estimates are biased, and the standard errors leave that out, so there are no p-values or intervals.",
            *covariance_notes(design, self._inference, design.encoder.param_names),
            *self._notes(),
        ]
        if self._losses is not None:
            notes.append(folds_note(self._folds, self._losses, self.nobs))
        table = PrintedTable("", columns, notes).cut(
            np.abs(standard), "the largest standardised coefficients", "to_frame()", 40
        )
        return Summary(self.model.name, [Facts(overview(design), pairs), table, *self._more_blocks()], digits, width)

    def plot_cv(self, ax: "Axes | None" = None) -> "Axes":
        """The cross-validation curve with its standard errors, and the choice marked."""
        if (table := self.cv_table) is None:
            raise McdiagError("This fit was not chosen by cross-validation, so it has no curve.")
        return curves.cv_curve(table, self._setting, ax)

    @property
    def _bse(self) -> Array:
        return self._inference.errors(self._estimate.cov_root)

    @property
    def _vif(self) -> Array:
        return self._estimate.basis.vif(self._estimate.shares)

    @property
    def _setting(self) -> float:
        """The value of ``_parameter``."""
        raise NotImplementedError

    @property
    def _label(self) -> str:
        raise NotImplementedError

    def _facts(self) -> list[Any]:
        raise NotImplementedError

    def _notes(self) -> list[str]:
        raise NotImplementedError

    def _more_blocks(self) -> list[Block]:
        return []

    def _in_fold(self, fold: InFold) -> tuple[Array, int]:
        """The same request on a fold's training rows: its params, and a count of degenerate columns."""
        raise NotImplementedError
