"""Predictions with their standard errors, for any fit that is linear in y."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.arguments import number
from mcdiag.core.blocks import stack_blocks
from mcdiag.core.inference.wald import Inference
from mcdiag.core.linalg import Array
from mcdiag.data.values import read_weights
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.new_rows import NewRows
from mcdiag.errors import DataError, warn
from mcdiag.report.blocks import PrintedTable, frame_columns, label_column
from mcdiag.report.summary import Result, Summary

Prediction = TypeVar("Prediction", bound=PredictionResults)

MOST_ROWS = 20  # in the summary


def refuse_prediction_with_effects(design: Design) -> None:
    refuse_effects(design, "get_prediction(), which needs the variance of each effect,")


def precisions(design: Design, rows: NewRows, are_new: bool, given: Any) -> Array:
    """Of the observations to be predicted: as ``given``, or else from the fit's own column of weights."""
    structure, count = design.structure, len(rows.index)
    if given is not None:
        weights = np.asarray(given, dtype=float)
        if weights.size not in (1, count) or not (weights > 0).all():
            raise DataError(f"weights must have one positive value for each of the {count:,} new rows.")
        return weights
    if not structure.has_precisions or (are_new and structure.weight_column is None):
        return np.ones(())
    if not are_new:
        return design.rows("get_prediction() with no new rows").root_weights() ** 2
    column = str(structure.weight_column)
    if rows.table is None or rows.table.header.find(column) is None:
        warn(
            f"The new rows have no {column!r}, so the variance of a new observation is not known, and its interval is "
            "NaN. Add that column, or pass weights=."
        )
        return np.full((), np.nan)
    weights = read_weights(rows.table.named(column))
    return np.where(weights > 0, weights, np.nan)


def df_of_predictions(inference: Inference, rows: NewRows) -> Array | float:
    if inference.freedom is None or not inference.use_t:
        return inference.df
    estimate = inference.estimate
    return rows.padded(np.asarray(inference.df_of(estimate.basis.scores(rows.matrix) * estimate.coordinate_shares)))


def prediction(
    kind: type[Prediction],
    inference: Inference,
    rows: NewRows,
    scale: float,
    weights: Array,
    row_labels: Any,
    gaps: Array | float = 0.0,
) -> Prediction:
    """``scale`` is the variance of an error of weight 1. ``gaps`` is NaN for a row that gets no prediction."""
    estimate, matrix, count = inference.estimate, rows.matrix, len(rows.index)
    if row_labels is not None and len(row_labels) != count:
        raise DataError(f"row_labels must have one label for each of the {count:,} new rows.")

    def errors(part: slice) -> Array:
        contrasts = estimate.basis.scores(matrix[part])
        contrasts *= estimate.coordinate_shares
        return inference.errors(contrasts)

    found: Prediction = kind(
        rows.padded(estimate.predict(matrix) + gaps),
        rows.padded(stack_blocks(errors, *matrix.shape) ** 2 + gaps),
        scale / weights,
        df=df_of_predictions(inference, rows),
        dist="t" if inference.use_t else "norm",
        row_labels=rows.index if row_labels is None else row_labels,
    )
    return found


class BiasedPrediction(Result, PredictionResults):  # type: ignore[misc]
    """statsmodels' ``predicted_mean``, ``se_mean``, ``se_obs`` and ``conf_int()``, for a biased fit.

    The errors measure variance only. The intervals allow for the bias too: each is stretched to hold that of least
    squares, ``unbiased``. They are NaN for a row that least squares cannot predict.

    Examples
    --------
    >>> mc.ridge("y ~ .", hald).fit(0.05).get_prediction(hald.head(2)).se_mean.round(2).tolist()
    [1.54, 1.24]
    """

    unbiased: PredictionResults | None = None

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Array:
        """The limits for each mean or, with ``obs``, for a new observation."""
        own = super().conf_int(obs, alpha)
        if self.unbiased is None:
            return np.full(own.shape, np.nan)
        other = self.unbiased.conf_int(obs, alpha)
        return np.column_stack([np.minimum(own, other)[:, 0], np.maximum(own, other)[:, 1]])

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """statsmodels' table of each mean, its error, and the intervals for it and for a new observation."""
        frame: pd.DataFrame = super().summary_frame(number("alpha", alpha, 0, 1))
        return frame

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The same as ``summary_frame``."""
        return self.summary_frame(alpha)

    def summary(self, *, alpha: float = 0.05, digits: int | None = None) -> Summary:
        """The predictions and their intervals."""
        frame = self.summary_frame(alpha)
        notes = [
            f"The standard errors leave out the bias. To allow for it, each {100 * (1 - alpha):g}% interval is "
            "stretched to hold that of least squares."
        ]
        if (frame["mean"].notna() & frame["mean_ci_lower"].isna()).any():
            notes.append(
                "There is no interval where least squares cannot predict, since the bias may then be of any size. "
                "mc.compare(fit, cv=10) estimates the typical error."
            )
        table = PrintedTable("", [label_column([str(label) for label in frame.index]), *frame_columns(frame)], notes)
        shown = table.cut(-np.arange(len(frame)), "the first", "to_frame()", MOST_ROWS)
        return Summary("Predictions of a Biased Fit", [shown], digits)
