"""New rows as design columns, encoded as the training rows were."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.design.batch import Batch, Request
from mcdiag.design.chunks import as_chunks
from mcdiag.design.design import Design
from mcdiag.design.encoder import request_for
from mcdiag.design.tables import Table
from mcdiag.design.variables import Variables
from mcdiag.errors import DataError


@dataclass(frozen=True, eq=False)
class NewRows:
    """X for the complete rows, which ``keep`` marks among all those in ``index``."""

    matrix: Array
    index: pd.Index
    keep: Mask | None
    batch: Batch | None = None

    def padded(self, values: Array) -> Array:
        """A value for every row: NaN where an input was missing."""
        if self.keep is None:
            return values
        result = np.full((len(self.keep), *values.shape[1:]), np.nan)
        result[self.keep] = values
        return result


def training_rows(design: Design, purpose: str) -> NewRows:
    return NewRows(design.rows(purpose).predictors, design.row_labels(purpose), None)


def encode_new(design: Design, new: Any) -> NewRows:
    """Rows of the original columns, matched by name."""
    if as_chunks(new) is not None:
        raise DataError("New rows must be one table. Take the chunks in turn, or use Dask's map_partitions.")
    encoder = design.encoder.predictors
    formula = encoder.formula
    if isinstance(new, pd.Series) and (new.name not in formula.columns or len(formula.columns) > 1):
        new = pd.DataFrame([new.to_dict()], index=[new.name or 0])
    table = Table(new)
    if is_unnamed(new) and not set(formula.columns) <= set(table.header.names):
        raise DataError(f"New rows need named columns, as in {{{formula.columns[0]!r}: [...]}}.")
    table = design.source.adapted(table)
    batch = Batch(table, request_for(formula.variables, formula.columns))
    variables = Variables(batch, encoder.states)
    matrix = encoder.encode(variables)
    for expression in formula.expressions:
        if not expression.by_row and design.source.index is not None and len(batch):
            columns = list(expression.columns)
            training = Batch(design.source.table(columns), Request(columns, frozenset(columns)))
            if variables.depends_on_other_rows(expression, training):
                raise DataError(
                    f"{expression} depends on the other rows, so new rows cannot be given the training transform. "
                    "Use center() or scale(), or compute it as a column first."
                )
    return NewRows(matrix, table.index, batch.keep, batch)


def is_unnamed(rows: Any) -> bool:
    """Whether rows come as an array or a list of lists, with no column names."""
    if isinstance(rows, np.ndarray):
        return rows.dtype.names is None
    return isinstance(rows, list | tuple) and not isinstance(next(iter(rows), None), Mapping)


def design_rows(design: Design, exog: Any) -> NewRows:
    """Rows that are design columns already, in the order of ``params``."""
    width = len(design.encoder.param_names)
    try:
        matrix = np.asarray(exog, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"Rows of the design must be numbers: {error}.") from error
    matrix = matrix.reshape(-1, 1) if width == 1 and matrix.ndim < 2 else np.atleast_2d(matrix)
    if matrix.shape[1:] != (width,) or (design.formula.intercept and (np.abs(matrix[:, 0] - 1) > 0).any()):
        ones = ", the first all ones" * design.formula.intercept
        raise DataError(f"Rows of the design must have {width} columns{ones}. Or pass a table with named columns.")
    index = exog.index if isinstance(exog, pd.DataFrame) else pd.RangeIndex(len(matrix))
    return NewRows(matrix[:, int(design.formula.intercept) :], index, None)
