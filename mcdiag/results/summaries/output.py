"""A table with a row for each observation, as SAS's OUTPUT statement makes: predictions, intervals and influence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression._prediction import PredictionResults

from mcdiag.core.inference.hat import one_minus_leverage
from mcdiag.core.inference.influence import RowInfluence
from mcdiag.core.linalg import Array, squared_lengths
from mcdiag.data.tables import Table
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.encoding.new_rows import NewRows, encode_new, response_in, training_rows
from mcdiag.errors import NoSuchResultError
from mcdiag.fitting.fit import Fit
from mcdiag.locking import one_thread_at_a_time
from mcdiag.results import prediction

OF_INFLUENCE = ("student", "rstudent", "cooks_d", "dffits", "cov_ratio")
COLUMNS = [
    *("predicted", "residual", "se_mean", "mean_lower", "mean_upper", "obs_lower", "obs_upper"),
    *("student", "rstudent", "leverage", "cooks_d", "dffits"),
]


@dataclass(frozen=True, eq=False)
class Output:
    """Its tables have ``COLUMNS`` and more, and are indexed by position."""

    fit: Fit
    alpha: float

    def __post_init__(self) -> None:
        if not self.fit.family.is_linear or not self.fit.has_tests:
            instead = "get_prediction()" if self.fit.has_tests else "predict()"
            raise NoSuchResultError(
                f"output() is for least squares with no shrinkage or bound. Use {instead} and plot_residuals()."
            )
        refuse_effects(self.fit.design, "output()")

    @one_thread_at_a_time()
    def to_frame(self, new: Any) -> pd.DataFrame:
        if new is None:
            table = self.of_the_table()
            return table[COLUMNS].set_axis(self.labels[table.index])
        asked = prediction.Asked(encode_new(self.fit.design, new), are_new=True)
        return self._of_other_rows(asked, prediction.precisions_of(self.fit.design, asked, None))[COLUMNS]

    @property
    def labels(self) -> pd.Index:
        """Of every row of the table."""
        labels = self.fit.design.source.base.labels
        return self.fit.design.row_labels("output()") if labels is None else labels.every

    @property
    def positions(self) -> pd.Index:
        """Of the rows used, among those."""
        labels = self.fit.design.source.base.labels
        if labels is None or labels.keep is None:
            return pd.RangeIndex(len(self.labels))
        return pd.Index(np.flatnonzero(labels.keep))

    def of_the_table(self) -> pd.DataFrame:
        """The rows that were used, and the others that can be predicted."""
        design, influence = self.fit.design, self.influence
        asked = prediction.Asked(training_rows(design, "output()"), are_new=False)
        table = self._predicted(asked, prediction.precisions_of(design, asked, None)).assign(
            observed=design.rows().matrix[:, -1],
            residual=self.residuals,
            se_residual=np.sqrt(influence.scale * influence.rest) / design.rows().one_copy.root_weights(),
            leverage=squared_lengths(self.q.T),
            **{name: getattr(influence, name) for name in OF_INFLUENCE},
        )
        table.index = self.positions
        if (unused := design.source.base.unused) is None:
            return table
        is_weighted = unused.weights is not None and design.structure.has_precisions
        weights = np.asarray(unused.weights if is_weighted else np.ones(len(unused.positions)))
        others = self._of_other_rows(
            prediction.Asked(_unused_rows(design), True), np.where(weights > 0, weights, np.nan)
        )
        others.index = pd.Index(unused.positions)
        return pd.concat([table, others[others["predicted"].notna()]]).sort_index()

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(prediction.residuals(self.fit), dtype=float)

    @cached_property
    def q(self) -> Array:
        """The orthonormal columns of the rows used, for one copy of each."""
        rows = self.fit.design.rows("output()").one_copy
        return self.fit.solved.contrasts(rows.predictors) * rows.root_weights()[:, None]

    @cached_property
    def influence(self) -> RowInfluence:
        design, solved = self.fit.design, self.fit.solved
        rest = one_minus_leverage(self.q, 0.0)
        weighted = self.residuals * design.rows().one_copy.root_weights()
        scale = np.nan if solved.is_perfect else solved.scale
        return RowInfluence(weighted, rest, scale, solved.df_resid, design.as_fitted.nobs - solved.df_resid)

    def _predicted(self, asked: prediction.Asked, precisions: Array) -> pd.DataFrame:
        eta = prediction.linear_predictor(self.fit, asked)
        found = prediction.linear_intervals(PredictionResults, self.fit.solved, asked.rows, eta, precisions, None)
        mean_lower, mean_upper = found.conf_int(alpha=self.alpha).T
        obs_lower, obs_upper = found.conf_int(obs=True, alpha=self.alpha).T
        columns = {"predicted": eta, "se_mean": found.se_mean, "mean_lower": mean_lower, "mean_upper": mean_upper}
        return pd.DataFrame(columns | {"obs_lower": obs_lower, "obs_upper": obs_upper}, asked.index)

    def _of_other_rows(self, asked: prediction.Asked, precisions: Array) -> pd.DataFrame:
        """They had no part in the fit, so they have no influence on it."""
        rows, table = asked.rows, self._predicted(asked, precisions)
        observed = np.nan if rows.table is None else response_in(self.fit.design, rows.table)
        leverage = precisions * rows.padded(squared_lengths(self.fit.solved.contrasts(rows.matrix).T))
        return table.assign(
            observed=observed,
            residual=observed - table["predicted"].to_numpy(),
            leverage=np.where(table["predicted"].isna(), np.nan, leverage),
            **dict.fromkeys(OF_INFLUENCE, np.nan),
        )


def _unused_rows(design: Design) -> NewRows:
    """A lag or the like is computed on the whole table."""
    source = design.source.base
    unused = source.unused
    assert unused is not None
    names = list(dict.fromkeys([*design.formula.columns, *design.roles.timeline]))
    own = pd.DataFrame({name: unused.columns[name] for name in names}, pd.RangeIndex(len(unused.positions)))
    whole = source.whole_columns(names) if design.encoder.reading_other_rows() else None
    if whole is None:
        return encode_new(design, own, skip_unseen=True)
    rows = encode_new(design, whole, skip_unseen=True)
    x = rows.padded(rows.matrix)[unused.positions]
    is_complete = np.asarray(~np.isnan(x).any(axis=1))
    return replace(rows, matrix=x[is_complete], index=own.index, keep=is_complete, table=Table(own))
