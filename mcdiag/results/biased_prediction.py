"""Predictions of a shrunken fit, with intervals that allow for its bias."""

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.arguments import number
from mcdiag.core.linalg import Array
from mcdiag.report.blocks import PrintedTable, frame_columns, label_column
from mcdiag.report.summary import Result, Summary

MOST_ROWS = 20  # in the summary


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
