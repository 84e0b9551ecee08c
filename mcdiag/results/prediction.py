"""Predictions, with their standard errors."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.arguments import flag
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.linalg import Array
from mcdiag.data.values import read_weights
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.new_rows import NewRows, design_rows, rows_for
from mcdiag.errors import DataError, McdiagError, NoSuchResultError, warn
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.glm.family import GLMFamily
from mcdiag.fitting.solved import Solved
from mcdiag.results.biased_prediction import BiasedPrediction
from mcdiag.wording import counted


@dataclass(frozen=True, eq=False)
class Asked:
    """The rows that a prediction is asked for, with any ``offset`` and ``exposure`` as they were given."""

    rows: NewRows
    are_new: bool
    offset: Any = None
    exposure: Any = None

    @classmethod
    def read(cls, design: Design, new: Any, exog: Any, transform: bool, offset: Any, exposure: Any) -> "Asked":
        if new is not None and exog is not None:
            raise McdiagError("exog is another name for new. Give one of them.")
        new = exog if new is None else new
        are_encoded = new is not None and not flag("transform", transform)
        rows = design_rows(design, new) if are_encoded else rows_for(design, new, "A prediction with no new rows")
        return cls(rows, new is not None, offset, exposure)

    @property
    def index(self) -> pd.Index:
        return self.rows.index


def linear_predictor(fit: Fit, asked: Asked) -> Array:
    """A value for every row, with any effects and offsets."""
    rows, solved = asked.rows, fit.solved
    offsets = fit.family.offsets(fit.design, rows if asked.are_new else None, asked.offset, asked.exposure)
    eta = solved.linear_predictor(rows.matrix) + rows.from_effects
    if asked.are_new and (broken := solved.cannot_predict(rows.matrix)).any():
        eta[broken] = np.nan
        warn(
            f"The data always had {solved.broken_equation(rows.matrix[broken])}, so they say nothing about "
            f"{counted(int(broken.sum()), 'new row')} where it fails. The prediction is NaN."
        )
    return np.asarray(rows.padded(eta) + offsets)


def residuals(fit: Fit) -> "pd.Series[float]":
    """Taken about the means, so that they keep their digits beside a large response."""
    if not fit.family.is_linear:
        raise NoSuchResultError("A GLM has several kinds of residual. Write .resid_response.")
    matrix, means = fit.design.rows("resid").matrix, fit.design.as_fitted.means
    weights, at_means = np.append(-fit.solved.slopes, 1.0), means[-1] - fit.solved.level
    values = stack_blocks(lambda part: (matrix[part] - means) @ weights + at_means, *matrix.shape)
    return pd.Series(values, fit.design.row_labels("resid"), copy=False)


def response_residuals(fit: Fit) -> "pd.Series[float]":
    """Of a binomial count they are in successes, as statsmodels' are."""
    design, asked = fit.design, Asked(rows_for(fit.design, None, "resid_response"), are_new=False)
    values = design.source.read_response("resid_response") - fit.family.mean(linear_predictor(fit, asked))
    trials = cast("GLMFamily", fit.family).specification.trials_of(design)
    return pd.Series(values if trials is None else values * trials, asked.index)


def with_intervals(fit: Fit, asked: Asked, weights: Any, row_labels: Any) -> Any:
    if not fit.has_errors or not (fit.has_tests or fit.family.is_linear):
        raise NoSuchResultError(
            f"{fit.solved.why_no_errors or 'A shrunken GLM is biased'}, so there is no formula for a prediction's "
            "interval. Use predict() for the predictions, and mc.compare(fit, cv=10) for their typical error."
        )
    refuse_effects(fit.design, "get_prediction(), which needs the variance of each effect,")
    if row_labels is not None and len(row_labels) != len(asked.index):
        raise DataError(f"row_labels must have one label for each of the {len(asked.index):,} new rows.")
    eta, labels = linear_predictor(fit, asked), asked.index if row_labels is None else row_labels
    if isinstance(fit.family, GLMFamily):
        if weights is not None:
            raise McdiagError("A GLM's intervals are for the mean, so they take no weights. Leave them out.")
        return _of_the_mean(fit.solved, asked.rows, eta, labels, fit.family.specification.family.link)
    precisions = precisions_of(fit.design, asked, weights)
    if fit.has_tests:
        return linear_intervals(PredictionResults, fit.solved, asked.rows, eta, precisions, labels)
    found = linear_intervals(BiasedPrediction, fit.solved, asked.rows, eta, precisions, labels)
    if (plain := fit.unshrunken) is not None:
        x = asked.rows.matrix
        eta = asked.rows.padded(np.where(plain.cannot_predict(x), np.nan, plain.linear_predictor(x)))
        found.unbiased = linear_intervals(PredictionResults, plain, asked.rows, eta, precisions, labels)
    return found


def linear_intervals(
    kind: Any, solved: Solved, rows: NewRows, eta: Array, precisions: Array | float, labels: Any
) -> Any:
    inference, x, covariance = solved.inference, rows.matrix, solved.design.covariance
    errors = rows.padded(stack_blocks(lambda part: inference.errors(solved.contrasts(x[part])), *x.shape))
    df: Array | float = inference.df
    if inference.freedom is not None and inference.use_t:
        df = rows.padded(np.asarray(inference.df_of(solved.contrasts(x))))
    scale = covariance.scale if covariance.kind == "fixed scale" else solved.scale
    variances, distribution = np.where(np.isnan(eta), np.nan, errors**2), "t" if inference.use_t else "norm"
    return kind(eta, variances, scale / precisions, df=df, dist=distribution, row_labels=labels)


def _of_the_mean(solved: Solved, rows: NewRows, eta: Array, labels: Any, link: Any) -> Any:
    from statsmodels.base._prediction_inference import PredictionResultsMean

    linear = linear_intervals(PredictionResults, solved, rows, eta, 1.0, labels)
    return PredictionResultsMean(
        link.inverse(eta),
        link.inverse_deriv(eta) ** 2 * linear.var_pred,
        solved.scale,
        df=linear.df,
        dist="t" if solved.inference.use_t else "norm",
        row_labels=labels,
        linpred=linear,
        link=link,
    )


def precisions_of(design: Design, asked: Asked, given: Any) -> Array:
    """Of the observations to be predicted: as ``given``, or else from the fit's own column of weights."""
    structure, table, count = design.structure, asked.rows.table, len(asked.index)
    if given is not None:
        weights = np.asarray(given, dtype=float)
        if weights.size not in (1, count) or not (weights > 0).all():
            raise DataError(f"weights must have one positive value for each of the {count:,} new rows.")
        return weights
    if not structure.has_precisions or (asked.are_new and structure.weight_column is None):
        return np.ones(())
    if not asked.are_new:
        return design.rows("get_prediction() with no new rows").root_weights() ** 2
    column = str(structure.weight_column)
    if table is None or table.header.find(column) is None:
        warn(
            f"The new rows have no {column!r}, so the variance of a new observation is not known, and its interval is "
            "NaN. Add that column, or pass weights=."
        )
        return np.full((), np.nan)
    weights = read_weights(table.named(column))
    return np.where(weights > 0, weights, np.nan)
