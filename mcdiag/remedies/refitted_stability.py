"""How far a GLM moves when one row, or one term, is left out. No closed form is exact, so it is fitted again."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mcdiag.core.collinearity.deletion import row_changes
from mcdiag.core.glm.scoring import NotConvergedError
from mcdiag.core.linalg import Array, Indices
from mcdiag.diagnostics.stability import MOST_ROWS, Stability
from mcdiag.errors import DataError
from mcdiag.fitting.fit import Fit
from mcdiag.fitting.leaving_out import with_columns, without_row
from mcdiag.progress import track
from mcdiag.wording import counted, listing

ALL_REFITTED = 500  # rows
LEADING = 5  # rows that are refitted for each of: the lowest VIF without it, and the highest
LARGE_MOVE = 0.5  # standard errors in one step, from which the whole move may well be over 1


class RefittedStability(Stability):
    """A GLM's leave-one-out results. ``rows`` adds ``refitted``, which is False where it shows a one-step estimate."""

    def __init__(self, fit: Fit) -> None:
        fit.require_finite("stability() does not work")
        self._fit = fit
        super().__init__(fit.predictors, fit.inference)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For each row left out. ``max_change`` is infinite if the other rows are separated."""
        one_step = self._by_closed_forms()
        values, refitted = one_step.to_numpy(dtype=float, copy=True), one_step["max_change"].isna().to_numpy(copy=True)
        while len(waiting := np.setdiff1d(self._to_refit(values), np.flatnonzero(refitted))):
            values[waiting] = [self._without(row) for row in track(waiting.tolist(), "fits", len(waiting))]
            refitted[waiting] = True
        frame = pd.DataFrame(values, one_step.index, one_step.columns)
        return frame.astype({"sign_flips": int}).assign(refitted=refitted)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """A row of coefficients for each term left out. One that separation lets run off is infinite."""
        layout = self._predictors.layout
        params = np.full((len(layout.terms), len(layout.param_names)), np.nan)
        for term, row in enumerate(params):
            kept = layout.owners != term
            if kept.any() or layout.first_slope:
                known = np.append(np.ones(layout.first_slope, dtype=bool), kept)
                row[known] = with_columns(self._fit, kept).limiting_params[known]
        return pd.DataFrame(params, layout.terms, layout.param_names)

    @cached_property
    def _changes(self) -> Array:
        return row_changes(self._predictors.least_squares, self._single_rows, self._inference.bse)

    @property
    def _params(self) -> Array:
        return self._fit.solved.params

    def _to_refit(self, values: Array) -> Indices:
        """Every row that the summary or the plot could name, going by what is known so far."""
        if len(values) <= ALL_REFITTED:
            return np.arange(len(values))
        change, _, vif = values.T
        ranked = [(self._interest(change, vif), 2 * MOST_ROWS), (change, MOST_ROWS), (vif, LEADING), (-vif, LEADING)]
        leading = [np.argsort(-sizes, kind="stable")[:count] for sizes, count in ranked]
        pivotal = [group.positions[:2] for group in self._pivotal]
        return np.concatenate([*leading, *pivotal, np.flatnonzero(change > LARGE_MOVE)])

    def _without(self, row: int) -> tuple[float, float, float]:
        try:
            solved = without_row(self._fit, row)
        except NotConvergedError as error:
            raise DataError(f"stability() needs the fit without row {self._labels[row]}. {error}") from None
        if not solved.converged:
            return np.inf, 0, np.nan
        slopes, bse = self._fit.solved.slopes, self._predictors.layout.slopes_of(self._inference.bse)
        moves = np.abs(solved.slopes - slopes)[bse > 0] / bse[bse > 0]
        flips = (solved.slopes * slopes < 0)[bse > 0].sum()
        return moves.max(initial=0.0), flips, solved.predictors.for_collinearity.inflation.max()

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if rest := int((~self.rows["refitted"]).sum()):
            yield (
                f"The model was fitted again without each row shown. In .rows and the plot, {counted(rest, 'row')} "
                "of less influence have only an estimate, from one step towards that fit."
            )

    def _on_pivotal_rows(self) -> Iterator[str]:
        yield from super()._on_pivotal_rows()
        if not all(group.is_exact for group in self._pivotal):
            yield "That growth in a standard error is approximate, since it holds the fit's weights as they are."
        if len(rows := self._labels[np.isinf(self.rows["max_change"].to_numpy())]):
            which = f"row {rows[0]}" if len(rows) == 1 else f"any one of rows {listing(rows.tolist(), most=4)}"
            yield (
                f"Without {which}, the predictors separate the response, and some coefficients are infinite. "
                f"{self._fit.solved.cure}"
            )
