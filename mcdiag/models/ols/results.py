"""Ordinary and weighted least squares, as statsmodels results with mcdiag's methods."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from statsmodels.regression import linear_model
from statsmodels.regression._prediction import PredictionResults
from statsmodels.tools.sm_exceptions import ValueWarning

from mcdiag.adapters.statsmodels_arrays import design_from_model
from mcdiag.arguments import choice, flag, number, several, whole
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.estimate import Estimate
from mcdiag.core.folds import lost_columns
from mcdiag.core.linalg import Array
from mcdiag.data.tables import Table, is_lazy_mapping
from mcdiag.design.build import design_in_environment, updated_design
from mcdiag.design.covariance import read_covariance
from mcdiag.design.design import Design
from mcdiag.design.in_memory import on_other_rows
from mcdiag.design.new_rows import NewRows, design_rows, is_unnamed
from mcdiag.diagnostics.collin import Collin
from mcdiag.diagnostics.diagnosis.advice import UserCode
from mcdiag.diagnostics.diagnosis.dependencies import exact_equations
from mcdiag.diagnostics.diagnosis.result import Diagnosis
from mcdiag.diagnostics.extrapolation import extrapolation
from mcdiag.diagnostics.pca import PCA
from mcdiag.diagnostics.stability import Stability
from mcdiag.diagnostics.vif import VIF
from mcdiag.errors import DataError, McdiagError, warn
from mcdiag.models.base import InFold, has_ols, missing_counts, predictions, require_response, rows_for
from mcdiag.models.ols import summary as ols_summary
from mcdiag.models.ols.anova import anova_table
from mcdiag.models.ols.arrays import LazyModel, ModelData
from mcdiag.models.ols.plane import plot_plane
from mcdiag.models.ols.regularized import regularized
from mcdiag.models.ols.statistics import Statistics
from mcdiag.models.pcr import PCR, PCRResults
from mcdiag.models.ridge import Ridge, RidgeResults
from mcdiag.models.sparse_pcr import SparsePCR
from mcdiag.remedies import respecify
from mcdiag.remedies.select import Selection
from mcdiag.remedies.suggest_rows import SuggestedRows
from mcdiag.report.plots import pictures
from mcdiag.report.summary import Result, Summary
from mcdiag.wording import counted, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class TrainedFormula:
    """A model's formula with all that it has learnt, which statsmodels hands back to make the model again."""

    design: Design


class _LeastSquares(LazyModel):
    def __init__(
        self,
        endog: Any,
        exog: Any = None,
        weights: Any = None,
        missing: str = "none",
        hasconst: bool | None = None,
        *,
        formula: TrainedFormula | None = None,
    ) -> None:
        """From arrays, which is how statsmodels refits a model in its tests and plots."""
        if formula is not None and (clusters := formula.design.covariance.column) is not None:
            raise McdiagError(f"statsmodels would fit this model again without cluster={clusters!r}. Leave that out.")
        arrays = linear_model.WLS(endog, exog, 1.0 if weights is None else weights, missing, hasconst)
        self.data = ModelData(design_from_model(arrays, None if weights is None else arrays.weights, response=True))
        if hasconst is not None and hasconst != self.k_constant:
            raise McdiagError(f"hasconst={hasconst} disagrees with the columns. Leave it out.")

    @classmethod
    def from_formula(cls, formula: Any, data: Any, subset: Any = None, *, eval_env: Any = None, **rows: Any) -> Any:
        """The same as :func:`mcdiag.ols`, for statsmodels' tools that take a class, such as ``MICE``."""
        if isinstance(formula, TrainedFormula):
            return model_for(on_other_rows(formula.design, Table(data), **{"weights": None, **rows}))
        return model_for(design_in_environment(formula, data, eval_env, subset=subset, **rows))

    def _get_init_kwds(self) -> dict[str, Any]:
        design = self.data.design
        return {"formula": TrainedFormula(design), **({"weights": self.weights} if design.weighting else {})}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} model {self.data.design.formula.text(8)}; call .fit()>"

    def fit_regularized(self, *args: Any, **kwargs: Any) -> Any:
        """statsmodels' elastic net, on the same design."""
        if self.data.design.covariance.column is not None:
            raise McdiagError("fit_regularized has no clustered errors. Make the model without cluster.")
        return regularized(self, args, kwargs)

    def fit(
        self,
        cov_type: str | None = None,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
        *,
        method: str = "qr",
        start_params: Any = None,
        cov_kwargs: Mapping[str, Any] | None = None,
    ) -> "OLSResults":
        """Fit by least squares.

        ``cov_type``, ``cov_kwds`` and ``use_t`` are statsmodels'. So are ``method`` and ``start_params``,
        all of whose values lead to the one solution. Of columns in an exact dependence the last is
        aliased, with a warning.
        """
        choice("method", method, ("qr", "pinv"))
        if start_params is not None and np.shape(start_params) != (len(self.exog_names),):
            raise McdiagError(f"start_params must have {len(self.exog_names)} values, one for each coefficient.")
        if cov_kwds and cov_kwargs:
            raise McdiagError("cov_kwargs is another spelling of cov_kwds. Give one of them.")
        design, options = self.data.design, cov_kwds or cov_kwargs  # statsmodels 0.14's linear_reset spells it so
        own = design.covariance
        if own.column is not None and (options or cov_type not in (None, "cluster")):
            raise McdiagError(f"The model has cluster={own.column!r}. Leave that out, or else cov_type and cov_kwds.")
        if own.column is None and (cov_type is not None or options):
            design = design.with_covariance(read_covariance(design, cov_type or "nonrobust", options, use_t))
        elif use_t is not None:
            design = design.with_covariance(replace(own, use_t=flag("use_t", use_t)))
        results = fit_design(design, self)
        if len(design.solution.aliased):
            warn(
                f"Exact dependence: {listing(exact_equations(design), most=5)}. The coefficient of "
                f"{listing(results.aliased)} is set to 0. Remove one column of each equation."
            )
        return results


class OLS(_LeastSquares, linear_model.OLS):
    """The model that :func:`mcdiag.ols` returns, for statsmodels' tools that take a class.

    Examples
    --------
    >>> mc.OLS.from_formula("y ~ x1", hald).fit().params.round(2).tolist()
    [81.48, 1.87]
    """


class WLS(_LeastSquares, linear_model.WLS):
    """The model that :func:`mcdiag.ols` returns when given weights."""


def model_for(design: Design) -> OLS | WLS:
    model = object.__new__(WLS) if design.weighting else object.__new__(OLS)
    model.data = ModelData(require_response(design))
    return model


def fit_design(design: Design, model: Any = None) -> "OLSResults":
    count = len(design.encoder.param_names)
    if not count:
        raise McdiagError("The model has no terms and no intercept, so there is nothing to fit.")
    if not has_ols(design):
        raise DataError(
            f"Too few rows: {counted(design.moments.nobs, 'row')} for {counted(count, 'coefficient')}, and OLS needs "
            f"more rows than coefficients. Use fewer terms, or mc.ridge or mc.pcr.{design.counts.shortage()}"
        )
    return OLSResults(Statistics(model or model_for(design), design))


class OLSResults(Result, linear_model.RegressionResultsWrapper):
    """statsmodels' regression results, with diagnostics and remedies as methods.

    All of statsmodels' attributes are here (``params``, ``bse``, ``conf_int()``, ``f_test()``, ...),
    and ``anova_lm``, ``summary_col`` and ``sm.graphics`` accept it.

    Examples
    --------
    >>> fit = mc.ols("y ~ x1 + x2 + x3 + x4", hald).fit()
    >>> fit.params.round(3).tolist()
    [62.405, 1.551, 0.51, 0.102, -0.144]
    >>> fit.select("bic").formula
    'y ~ x1 + x2'
    """

    _results: Statistics

    def __init__(self, results: Statistics) -> None:
        self._results = results

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *dir(self._results)})

    @property
    def _design(self) -> Design:
        return self._results.design

    @property
    def formula(self) -> str:
        """The formula, with ``.`` written out."""
        return self._design.formula.text()

    @property
    def std_params(self) -> "pd.Series[float]":
        """Standardised slopes, b_j sd(x_j) / sd(y)."""
        return self._standardised(self._results.inference.estimate.slopes)

    @property
    def rmse(self) -> float:
        """sqrt(ssr / df_resid)."""
        return self._results.inference.estimate.rmse

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones reproduce exactly. Their coefficients are 0, and their SEs NaN."""
        return [self._design.encoder.names[j] for j in self._design.solution.aliased]

    @property
    def missing_counts(self) -> "pd.Series[int]":
        """For each column, in how many of the dropped rows it was missing."""
        return missing_counts(self._design)

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """``estimate``, ``se``, ``t``, ``p``, ``lower``, ``upper`` and ``vif`` for each coefficient."""
        columns = ols_summary.coefficient_columns(self._results, number("alpha", alpha, 0, 1))
        return pd.DataFrame(columns, self._design.encoder.param_names)

    def summary(
        self,
        yname: str | None = None,
        xname: Sequence[str] | None = None,
        title: str | None = None,
        alpha: float | None = None,
        slim: bool = False,
        *,
        style: str = "default",
        digits: int | None = None,
        width: int | None = None,
    ) -> Summary:
        """The fit, with VIFs, condition indices and a verdict; or PROC REG's listing, with ``style="sas"``."""
        fit, names = self._results, self._design.encoder.param_names
        if xname is not None and len(names := several(xname)) != len(fit.params):
            raise McdiagError(f"xname must have {len(fit.params)} names, one for each coefficient, not {len(names)}.")
        yname = str(yname or self._design.formula.response)
        if choice("style", style, ("default", "sas")) == "sas":
            if alpha is not None or slim or digits is not None:
                raise McdiagError('SAS\'s listing has its own formats, so style="sas" takes no alpha, slim or digits.')
            return Summary(title or "The REG Procedure", ols_summary.sas_blocks(fit, yname, names), digits, width)
        alpha = 0.05 if alpha is None else number("alpha", alpha, 0, 1)
        blocks = ols_summary.default_blocks(fit, yname, names, alpha, flag("slim", slim))
        return Summary(title or f"{type(fit.model).__name__} Regression Results", blocks, digits, width)

    def cov_params(
        self, r_matrix: Any = None, column: Any = None, scale: Any = None, cov_p: Any = None, other: Any = None
    ) -> Any:
        """The covariance of ``params``, or of some combinations of them, with statsmodels' arguments."""
        covariance = self._results.cov_params(r_matrix, column, scale, cov_p, other)
        is_whole = r_matrix is None and column is None
        return self._results.model.data.wrap_output(covariance, "cov") if is_whole else covariance

    def anova(self, typ: int = 1) -> pd.DataFrame:
        """An F test of each term, with the fit's covariance. It works with aliased columns, and on chunks.

        Type 1 takes each term after those before it, as R's ``anova``; type 2 after all that do not
        contain it; and type 3 after all the others, so that with interactions it depends on the coding.
        """
        typ = {"I": 1, "II": 2, "III": 3}.get(typ, typ) if isinstance(typ, str) else typ
        return anova_table(self._design, self._results.inference, whole("typ", typ, 1, 3))

    def predict(self, new: Any = None, transform: bool = True, *, exog: Any = None) -> "pd.Series[float]":
        """One prediction for each new row: NaN if an input is missing, or the row breaks an exact dependence.

        Columns are matched by name. With ``transform=False`` the rows are design columns already.
        ``exog`` is statsmodels' name for ``new``.
        """
        if new is not None and exog is not None:
            raise McdiagError("exog is another name for new. Give one of them.")
        new = exog if new is None else new
        rows = self._rows(new, transform)
        values = predictions(self._results.inference.estimate, rows) + rows.padded(self._estimable(rows))
        if rows.keep is not None and (isinstance(new, np.recarray) or is_lazy_mapping(new)):
            warnings.warn("As in statsmodels, rows with nan values have been dropped.", ValueWarning, stacklevel=2)
            return values[rows.keep]
        return values

    def get_prediction(
        self, exog: Any = None, transform: bool = True, weights: Any = None, row_labels: Any = None
    ) -> Any:
        """statsmodels' prediction intervals, with one row out for each row in."""
        fit, rows = self._results, self._rows(exog, transform)
        inference, gaps = fit.inference, self._estimable(rows)
        basis, matrix = inference.estimate.basis, rows.matrix
        errors = stack_blocks(lambda part: inference.errors(basis.scores(matrix[part])), *matrix.shape)
        weights = (fit.model.weights if exog is None else 1.0) if weights is None else np.asarray(weights, dtype=float)
        if np.size(weights) not in (1, len(rows.index)):
            raise DataError(f"weights must have one value for each of the {len(rows.index):,} new rows.")
        return PredictionResults(
            rows.padded(inference.estimate.predict(matrix) + gaps),
            rows.padded(errors**2 + gaps),
            fit.scale / weights,
            df=inference.df,
            dist="t" if fit.use_t else "norm",
            row_labels=rows.index if row_labels is None else row_labels,
        )

    def get_robustcov_results(self, cov_type: str = "HC1", use_t: bool | None = None, **cov_kwds: Any) -> "OLSResults":
        """The same fit with another covariance."""
        fit = self._results
        covariance = read_covariance(self._design, cov_type, cov_kwds, fit.use_t if use_t is None else use_t)
        return fit_design(self._design.with_covariance(covariance), fit.model)

    def remove_data(self) -> None:
        """Discard the rows. All that needs only their summary still works, as does predicting for new ones."""
        fit = self._results
        fit.design = self._design.without_rows()
        fit.model = model_for(fit.design)
        fit.__dict__ = fit.__getstate__()

    def vif(self, by: str = "term", threshold: float = 10) -> VIF:
        """Variance inflation factors; see :func:`mcdiag.vif`."""
        return VIF(self._design, fit_design, by, threshold)

    def collin(self, center: bool = False, threshold: float = 30, proportion: float = 0.5) -> Collin:
        """Condition indices and variance proportions; see :func:`mcdiag.collin`."""
        return Collin(self._design, center, threshold, proportion)

    def diagnose(self, expected_signs: Mapping[str, Any] | None = None) -> Diagnosis:
        """What is wrong, why, and what to do next; see :func:`mcdiag.diagnose`."""
        return Diagnosis(self._design, self._results.inference, expected_signs, UserCode())

    def pca(self) -> PCA:
        """Principal components of the predictors; see :func:`mcdiag.pca`."""
        return PCA(self._design)

    def stability(self) -> Stability:
        """What leaving out each row, or each term, does to the coefficients and the VIFs."""
        return Stability(self._design, self._results.inference)

    def extrapolation(self, new: Any) -> pd.DataFrame:
        """Each new row's ``leverage``, and whether it is ``inside`` the data and ``within_ranges``.

        Inside means a leverage no larger than the largest in training. A row within the range of
        every variable but not inside breaks the pattern of collinearity: hidden extrapolation.
        """
        return extrapolation(self._design, new)

    def ridge(self, k: float | str = "gcv", **options: Any) -> RidgeResults:
        """Ridge regression on the same design, with the arguments of :meth:`Ridge.fit`."""
        return Ridge(self._design, fit_design).fit(k, **options)

    def pcr(self, n_components: int | None = None, **options: Any) -> PCRResults:
        """Principal components regression on the same design, with the arguments of :meth:`PCR.fit`."""
        return PCR(self._design, fit_design).fit(n_components, **options)

    def sparse_pcr(self, n_components: int, **options: Any) -> PCRResults:
        """Regression on sparse components of the same design, with the arguments of :meth:`SparsePCR.fit`."""
        return SparsePCR(self._design, fit_design).fit(n_components, **options)

    def update(self, formula: str, data: Any = None) -> "OLSResults":
        """Refit on the same rows, with ``.`` for what was there: ``". ~ . - x4"``. A new column needs ``data``."""
        return self._refit(updated_design(self._design, formula, data))

    def center(self) -> "OLSResults":
        """Refit with the variables of powers and products centred. No fitted value changes."""
        return self._refit(respecify.centred(self._design))

    def combine(self, terms: Sequence[str], name: str = "index", method: str = "mean") -> "OLSResults":
        """Refit with ``terms`` replaced by the sign-aligned mean of their z-scores, or by ``method="pc1"``."""
        return self._refit(respecify.combined(self._design, several(terms), name, method))

    def select(
        self, criterion: str, *, direction: str = "backward", threshold: float | None = None, keep: Sequence[str] = ()
    ) -> Selection:
        """Choose terms by ``"vif"``, ``"p"``, ``"aic"`` or ``"bic"``.

        ``direction`` is ``"backward"``, ``"forward"`` or ``"both"`` (from the full model).
        ``threshold`` is 10 for VIF and 0.05 for p. Terms in ``keep`` always stay.
        """
        return Selection(self._design, self._refit, criterion, direction, threshold, several(keep))

    def suggest_rows(self, n: int, *, bounds: Mapping[str, Any] | None = None, candidates: Any = None) -> SuggestedRows:
        """Where ``n`` new rows would raise det X'X the most.

        ``bounds`` maps a variable to ``(low, high)``, or a factor to its allowed levels. Or
        ``candidates`` is a table of possible rows, of which each is chosen at most once.
        """
        return SuggestedRows(self._design, n, bounds, candidates)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The standardised slopes with their 95% intervals, and the intervals that a VIF of 1 would give."""
        table = self.to_frame().iloc[int(self._design.formula.intercept) :]
        margins = self._standardised((table["upper"] - table["estimate"]).to_numpy())
        return pictures.intervals(self.std_params, margins, margins / np.sqrt(table["vif"]), ax)

    def plot_plane(self, x1: str, x2: str, ax: Any = None) -> Any:
        """The data under the fitted plane for two columns, with the planes that leave out one row each."""
        return plot_plane(self._design, self._results.inference.estimate, x1, x2, ax)

    def _standardised(self, slopes: Array) -> "pd.Series[float]":
        moments = self._design.sample.moments if self._design.has_constant else self._design.moments
        return pd.Series(slopes * moments.lengths[:-1] / moments.lengths[-1], self._design.encoder.names)

    def _rows(self, exog: Any, transform: bool) -> NewRows:
        by_position = self._design.source.by_position and is_unnamed(exog)
        if exog is not None and (by_position or not flag("transform", transform)):
            return design_rows(self._design, exog)
        return rows_for(self._design, exog)

    def _estimable(self, rows: NewRows) -> Array:
        """0 for each row, or NaN for one that breaks an exact dependence."""
        broken = self._design.solution.breaks_relations(rows.matrix)
        if broken.any():
            equation = exact_equations(self._design)[int(broken.any(axis=0).argmax())]
            count = counted(int(broken.any(axis=1).sum()), "new row")
            warn(
                f"The data always had {equation}, so they say nothing about {count} where it fails. The "
                "prediction is NaN."
            )
        return np.where(broken.any(axis=1), np.nan, 0.0)

    def _refit(self, design: Design) -> "OLSResults":
        return model_for(design).fit()

    def _in_fold(self, fold: InFold) -> tuple[Array, int]:
        solution = fold.design.solution
        lost = lost_columns(self._design.solution, solution)
        return solution.params(Estimate.least_squares(solution).shares), lost * (self._design.origin is None)
