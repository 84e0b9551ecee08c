"""What a fit says of rows: its fitted values and residuals, and its predictions for new ones."""

from functools import cached_property
from typing import Any

import pandas as pd

from mcdiag.arguments import choice, number
from mcdiag.diagnostics.extrapolation import extrapolation
from mcdiag.fitting.fit import Fit
from mcdiag.report.summary import Result
from mcdiag.results import prediction
from mcdiag.results.summaries.output import Output


class Predicting(Result):
    underlying: Fit

    @cached_property
    def fittedvalues(self) -> "pd.Series[float]":
        """The fitted means of the rows used."""
        return self.predict()

    @cached_property
    def resid(self) -> "pd.Series[float]":
        """A linear model's residuals."""
        return prediction.residuals(self.underlying)

    @property
    def resid_response(self) -> "pd.Series[float]":
        """The response less the fitted mean."""
        return self.resid if self.underlying.family.is_linear else prediction.response_residuals(self.underlying)

    def predict(
        self,
        new: Any = None,
        transform: bool = True,
        *,
        exog: Any = None,
        which: str = "mean",
        offset: Any = None,
        exposure: Any = None,
    ) -> "pd.Series[float]":
        """The mean for each new row: NaN if an input is missing, or the row breaks an exact dependence.

        Parameters
        ----------
        new, exog
            A table, whose columns are matched by name. The formula's offsets are read from it too.
        transform : bool
            If False, the rows are design columns already.
        which : {"mean", "linear"}
            ``"linear"`` gives a GLM's linear predictor, such as the log-odds.
        offset, exposure
            For a wrapped GLM that had them.
        """
        rows = prediction.Asked.read(self.underlying.design, new, exog, transform, offset, exposure)
        eta = prediction.linear_predictor(self.underlying, rows)
        is_mean = choice("which", which, ("mean", "linear")) == "mean"
        return pd.Series(self.underlying.family.mean(eta) if is_mean else eta, rows.index, copy=False)

    def get_prediction(
        self,
        new: Any = None,
        transform: bool = True,
        weights: Any = None,
        row_labels: Any = None,
        *,
        exog: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> Any:
        """statsmodels' predictions with errors and intervals, one for each new row.

        ``weights`` are those of a linear model's new observations: by default, from the fit's column of weights. The
        other arguments are as in :meth:`predict`. A shrunken fit's errors leave out the bias, and its intervals allow
        for it.
        """
        rows = prediction.Asked.read(self.underlying.design, new, exog, transform, offset, exposure)
        return prediction.with_intervals(self.underlying, rows, weights, row_labels)

    def output(self, new: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """SAS's OUTPUT: a row for each row of the table that has its predictors, even if it has no response.

        The columns are ``predicted``, ``residual`` and ``se_mean``; the intervals ``mean_lower``, ``mean_upper``,
        ``obs_lower`` and ``obs_upper``; and ``student``, ``rstudent``, ``leverage``, ``cooks_d`` and ``dffits``.
        The errors and intervals use the fit's covariance. ``rstudent`` takes its scale from the other rows.

        With ``new``, there is a row for each of those. A row that was not fitted has a ``residual`` if it has a
        response, and no influence.

        Examples
        --------
        >>> table = mc.ols("y ~ x1 + x2", hald).fit().output()
        >>> table.loc[10, ["predicted", "leverage", "cooks_d"]].round(2).tolist()
        [114.54, 0.55, 0.29]
        """
        return Output(self.underlying, number("alpha", alpha, 0, 1)).to_frame(new)

    def extrapolation(self, new: Any) -> pd.DataFrame:
        """Each new row's ``leverage``, and whether it is ``inside`` the data and ``within_ranges``.

        Inside means a leverage no larger than the largest in training. A row within the range of every variable but
        not inside breaks the pattern of collinearity: hidden extrapolation. The answer is the same for every fit to
        these predictors. Outside the data, a biased fit's errors stay small while its bias grows.
        """
        return extrapolation(self.underlying.design, new)
