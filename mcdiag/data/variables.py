"""The values of a formula's variables on the rows of a batch."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcdiag.core.linalg import Array, Mask
from mcdiag.data.batch import Batch, first_row
from mcdiag.data.values import Coded, read_values, require_exact_levels
from mcdiag.errors import DataError
from mcdiag.formula.evaluate.operators import floats
from mcdiag.formula.evaluate.vector import KNOWN, Categories, Vector, kind_of
from mcdiag.formula.expression import Expression, Variable

Value = Array | Coded
"""Numbers have a row for each row and one or more columns."""


class Variables:
    """Computes each variable once."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._values: dict[Variable, Value] = {}

    def __getitem__(self, variable: Variable) -> Value:
        if variable not in self._values:
            self._values[variable] = self._column(variable) if isinstance(variable, str) else self._computed(variable)
        return self._values[variable]

    def _column(self, name: str) -> Value:
        batch = self.batch
        if name in batch.coded:
            return batch.coded[name]
        return batch.numbers(name).astype(float, copy=batch.keep is None)[:, None]

    def _computed(self, expression: Expression) -> Value:
        with self.batch.stored.explaining(expression):
            return self._checked(expression, self.batch.evaluations[expression].value(self.batch.keep))

    def _checked(self, expression: Expression, vector: Vector) -> Value:
        if vector.status is not None:
            raise self._not_a_number(expression, vector.status != KNOWN, "undefined")
        options = vector.values if isinstance(vector.values, Categories) else None
        values = vector.values if options is None else options.values
        if np.ndim(values) == 2 and np.shape(values)[1] != 1:
            if options is not None:
                raise DataError(f"{expression} has several columns, so it cannot be a factor.")
            return self._finite(expression, floats(np.asarray(values)))
        column = values if isinstance(values, pd.Series) else pd.Series(np.ravel(values))
        read = read_values(column, expression.label)
        if not isinstance(read, Coded):
            numbers = self._finite(expression, np.asarray(read, dtype=float)[:, None])
            if options is None:
                return numbers
            if kind_of(read) == "f":
                require_exact_levels(expression.label, read)
            read = Coded.of(numbers[:, 0] + 0.0 if kind_of(read) == "f" else read)
        if (read.codes < 0).any():
            raise self._not_a_number(expression, read.codes < 0, "blank")
        return replace(read.trimmed(), options=None if options is None else replace(options, values=None))

    def _finite(self, expression: Expression, numbers: Array) -> Array:
        if not np.isfinite(numbers).all():
            raise self._not_a_number(expression, np.asarray(~np.isfinite(numbers).all(axis=1)), "infinite")
        return numbers

    def _not_a_number(self, expression: Expression, rows: Mask, what: str) -> DataError:
        batch = self.batch
        row = int(rows.argmax())
        inputs = ", ".join(
            f"{name} = {batch.kept(batch.table.named(name)).iloc[row]}" for name in expression.columns[:3]
        )
        return DataError(
            f"{expression} is {what} in {first_row(batch.kept(batch.table.index), rows)}, where {inputs}. "
            "Change the transform, or leave such rows out with subset=."
        )
