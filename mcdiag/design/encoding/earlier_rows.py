"""What new rows need of the fitted table, for an expression that reads other rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Mask
from mcdiag.data.batch import on_every_row
from mcdiag.data.tables import Table
from mcdiag.design.design import Design
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.steps import Rule
from mcdiag.formula.evaluate.vector import Categories, same_values
from mcdiag.formula.expression import Expression, columns_of
from mcdiag.formula.library.periods import period_numbers
from mcdiag.locking import one_thread_at_a_time


@one_thread_at_a_time()
def with_history(design: Design, expressions: Sequence[Expression], new: Table) -> tuple[Table, Mask | None]:
    """A table on which ``expressions`` mean what they did in the fit, and which of its rows are the new ones.

    For a lag by period, the fitted table's rows come first, unless a new row has the same unit and period.
    """
    timeline = design.roles.timeline
    lags = [e for e in expressions if timeline and e.has_lag]
    table, is_new = new, None
    if lags and len(new.index):
        columns = list(dict.fromkeys(name for expression in expressions for name in expression.columns))
        table, is_new = _after_fitted_rows(design, _fitted(design, lags[0], columns), new)
    for expression in expressions:
        if expression not in lags or any(s.rule is Rule.ACROSS_ROWS and not s.is_lag for s in expression.steps):
            require_training_meaning(design, expression, table)
    return table, is_new


def _after_fitted_rows(design: Design, fitted: pd.DataFrame, new: Table) -> tuple[Table, Mask]:
    """A response that is only read through its lags need not be among the new columns."""
    timeline, response = design.roles.timeline, design.formula.response
    optional = set(columns_of(response or "")) - set(timeline)
    shared = [name for name in map(str, fitted) if name not in optional or new.header.find(name) is not None]
    taken = {new.header.find(name) for name in shared}
    columns = {name: new.column(j) for j, name in enumerate(new.header.names) if j not in taken}
    rows = pd.DataFrame({**columns, **{name: new.named(name) for name in shared}})
    both = pd.concat([fitted, rows])
    time = both[timeline[-1]]
    own, together = period_numbers(time[: len(fitted)].dropna()), period_numbers(time.dropna())
    if not np.array_equal(np.diff(own), np.diff(together[: len(own)])):
        raise DataError(
            f"The new rows have values of {timeline[-1]} between the fit's periods, so a lag is not the same."
        )
    is_new = np.arange(len(both)) >= len(fitted)
    is_kept = is_new | ~both.duplicated(timeline, keep="last").to_numpy()
    return Table(both[is_kept]), is_new[is_kept]


def _fitted(design: Design, expression: Expression, columns: list[str]) -> pd.DataFrame:
    fitted = design.source.base.whole_columns(columns)
    if fitted is None:
        raise DataError(
            f"{expression} may depend on the other rows, which this fit does not hold, so it cannot be computed for "
            "new rows. Compute it as a column before the fit."
        )
    return fitted


@one_thread_at_a_time()
def require_training_meaning(design: Design, expression: Expression, new: Table) -> None:
    """Raise unless an expression that may read other rows means on the new rows what it meant in the fit.

    It does if they start with the fitted table, whose values stay as they were; or if each table
    gets the same values alone as when the two are put together.
    """
    columns = list(expression.columns)
    fitted = _fitted(design, expression, columns)
    rows = pd.DataFrame({name: new.named(name) for name in columns}, copy=False)
    if rows.empty:
        return

    def values(frame: pd.DataFrame) -> np.ndarray:
        result = on_every_row(expression, Table(frame), design.encoder.learnt).as_in_pandas(frame.index)
        return np.asarray(result.values if isinstance(result, Categories) else result)

    before = values(fitted)
    count = len(fitted)
    try:
        alone = values(rows)
    except DataError:
        alone = before[:0]
    continues = all(same_values(rows[name].to_numpy()[:count], fitted[name].to_numpy()) for name in columns)
    if continues and same_values(alone[:count], before):
        return
    together = values(pd.concat([fitted, rows], ignore_index=True))
    if not (same_values(together[:count], before) and same_values(together[count:], alone)):
        raise DataError(
            f"{expression} depends on the other rows, so these rows alone would give it another meaning. If it is a "
            "lag or a window, pass the fitted table with the new rows after it. Otherwise compute it as a column."
        )
