"""New rows as design columns, encoded as the training rows were."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Indices, Mask
from mcdiag.data.batch import Batch, Request, on_every_row
from mcdiag.data.chunks import as_chunks
from mcdiag.data.groups import positions_among
from mcdiag.data.tables import Table, looked_up
from mcdiag.data.variables import Variables
from mcdiag.design.design import Design, refuse_effects
from mcdiag.design.effects import Effects
from mcdiag.design.predictors import Predictors
from mcdiag.errors import DataError, warn
from mcdiag.formula.expression import Expression
from mcdiag.formula.vector import Categories
from mcdiag.locking import one_thread_at_a_time
from mcdiag.wording import counted, listing

SAME_VALUE = 1e-12  # a relative difference


@dataclass(frozen=True, eq=False)
class NewRows:
    """X for the complete rows, which ``keep`` marks among all those in ``index``."""

    matrix: Array
    index: pd.Index
    keep: Mask | None
    batch: Batch | None = None
    from_effects: Array | float = 0.0  # what they give the response; ``matrix`` is then less its own

    def padded(self, values: Array) -> Array:
        """A value for every row: NaN where an input was missing."""
        if self.keep is None:
            return values
        result = np.full((len(self.keep), *values.shape[1:]), np.nan)
        result[self.keep] = values
        return result

    def series(self, values: Array) -> "pd.Series[float]":
        return pd.Series(self.padded(values), self.index, copy=False)


def training_rows(design: Predictors, purpose: str) -> NewRows:
    return NewRows(design.rows(purpose).predictors, design.row_labels(purpose), None)


def rows_for(design: Design, new: Any, purpose: str = "predict() with no new rows") -> NewRows:
    if new is not None:
        return encode_new(design, new)
    rows, effects = training_rows(design, purpose), design.effects
    if effects is None or effects.groupings is None:
        return rows
    return replace(rows, from_effects=effects.of_the_response(effects.groupings.codes))


def encode_new(design: Design, new: Any) -> NewRows:
    """Rows of the original columns, matched by name."""
    design.about_means.require_means("Placing new rows among the data")
    if as_chunks(new) is not None:
        raise DataError("New rows must be one table. Take the chunks in turn, or use Dask's map_partitions.")
    encoder = design.encoder.without_response
    formula = encoder.formula
    if isinstance(new, pd.Series) and (new.name not in formula.columns or len(formula.columns) > 1 or formula.effects):
        new = pd.DataFrame([new.to_dict()], index=[new.name or 0])
    table = Table(looked_up(new, [*formula.columns, *formula.effect_columns]))
    if is_unnamed(new) and not set(formula.columns) <= set(table.header.names):
        raise DataError(f"New rows need named columns, as in {{{formula.columns[0]!r}: [...]}}.")
    table = design.source.adapted(table)
    for expression in encoder.reading_other_rows():
        require_training_meaning(design, expression, table)
    effects = design.effects
    codes = None if effects is None else _known_groups(effects, table)
    batch = Batch(table, Request(formula.variables), None if codes is None else codes[:, 0] >= 0, encoder.learnt)
    matrix = encoder.encode(Variables(batch))
    if effects is None:
        return NewRows(matrix, table.index, batch.keep, batch)
    codes = batch.kept(codes)
    return NewRows(effects.absorbed_from(matrix, codes), table.index, batch.keep, batch, effects.of_the_response(codes))


def groups_of(effects: Effects, table: Table) -> tuple[Indices, Mask]:
    """Each row's level in each effect, or all -1 if the fit says nothing of their sum; and which rows have labels."""
    codes, is_labelled = positions_among(table, effects.levels)
    codes[~((codes >= 0).all(axis=1) & effects.are_linked(codes))] = -1
    return codes, is_labelled


def _known_groups(effects: Effects, table: Table) -> Indices:
    codes, is_labelled = groups_of(effects, table)
    if count := int((is_labelled & (codes[:, 0] < 0)).sum()):
        warn(
            f"The fit has no effect of {listing(effects.names)} for {counted(count, 'new row')}: the group is new, "
            "was alone and so dropped, or is not linked to the row's other groups. The result there is NaN."
        )
    return codes


@one_thread_at_a_time()
def require_training_meaning(design: Design, expression: Expression, new: Table) -> None:
    """Raise unless an expression that may read other rows means on the new rows what it meant in the fit.

    It does if they start with the fitted table, whose values stay as they were; or if each table
    gets the same values alone as when the two are put together.
    """
    columns = list(expression.columns)
    fitted = design.source.whole_columns(columns)
    if fitted is None:
        raise DataError(
            f"{expression} may depend on the other rows, which this fit does not hold, so it cannot be computed for "
            "new rows. Compute it as a column before the fit."
        )
    rows = pd.DataFrame({name: new.named(name) for name in columns}, copy=False)
    if rows.empty:
        return

    def values(frame: pd.DataFrame) -> np.ndarray:
        result = on_every_row(expression, Table(frame), design.encoder.learnt).as_in_pandas(frame.index)
        return np.asarray(result.values if isinstance(result, Categories) else result)

    before, count = values(fitted), len(fitted)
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


def same_values(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or not np.array_equal(known := pd.notna(first), pd.notna(second)):
        return False
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        return np.allclose(first[known], second[known], rtol=SAME_VALUE, atol=0)
    return np.array_equal(first[known], second[known])


def is_unnamed(rows: Any) -> bool:
    """Whether rows come as an array or a list of lists, with no column names."""
    if isinstance(rows, np.ndarray):
        return rows.dtype.names is None
    return isinstance(rows, list | tuple) and not isinstance(next(iter(rows), None), Mapping)


def design_rows(design: Design, exog: Any) -> NewRows:
    """Rows that are design columns already, in the order of ``params``."""
    refuse_effects(design, "Predicting from design columns")
    design.about_means.require_means("Predicting")
    width = len(design.encoder.param_names)
    try:
        matrix = np.asarray(exog, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"Rows of the design must be numbers: {error}.") from error
    matrix = matrix.reshape(-1, 1) if width == 1 and matrix.ndim < 2 else np.atleast_2d(matrix)
    if matrix.shape[1:] != (width,) or (design.formula.intercept and (np.abs(matrix[:, 0] - 1) > 0).any()):
        ones = ", the first all ones" if design.formula.intercept else ""
        raise DataError(f"Rows of the design must have {width} columns{ones}. Or pass a table with named columns.")
    index = exog.index if isinstance(exog, pd.DataFrame) else pd.RangeIndex(len(matrix))
    return NewRows(design.layout.slopes_of(matrix), index, None)
