"""The values of a formula's variables on a batch of rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from patsy.categorical import _CategoricalBox

from mcdiag.core.linalg import Array
from mcdiag.design.batch import Batch, first_row
from mcdiag.design.expression import Expression, State, Unlearned, Variable
from mcdiag.design.functions import Categories, categories
from mcdiag.design.text_checks import refuse_disguised
from mcdiag.design.values import EXACT, Coded, read_values
from mcdiag.errors import DataError


@dataclass(frozen=True, eq=False)
class Categorical:
    """Coded values, with the instructions of C() or factor() if there were any."""

    coded: Coded
    options: Categories | None = None


Value = Array | Categorical
"""Numbers have a row for each row and one or more columns."""


class Variables:
    """Computes each variable once. With ``learn`` the batch is all the rows, and fills ``states``."""

    def __init__(self, batch: Batch, states: dict[Expression, State], learn: bool = False) -> None:
        self.batch, self.states, self.learn = batch, states, learn
        self._values: dict[Variable, Value] = {}

    def __getitem__(self, variable: Variable) -> Value:
        if variable not in self._values:
            if isinstance(variable, str):
                values = self.batch.values(variable)
                self._values[variable] = Categorical(values) if isinstance(values, Coded) else values[:, None]
            else:
                self._values[variable] = self._computed(variable)
        return self._values[variable]

    def require_by_row(self, expression: Expression) -> None:
        """For a chunk: raise if the expression would mean something else in another."""
        if not expression.by_row and self.depends_on_other_rows(expression, None):
            raise DataError(
                f"{expression} depends on the other rows of its chunk. Use a constant or, in a formula, center() or "
                "scale(), which mean the same in every chunk."
            )

    def depends_on_other_rows(self, expression: Expression, other: Batch | None) -> bool:
        """Whether two sets of rows get other values together than apart: this batch and ``other``, or its halves."""
        batches = [self.batch] if other is None else [other, self.batch]
        split = len(self.batch) // 2 if other is None else len(other)

        def on(rows: slice) -> np.ndarray:
            def series(name: str, integers: bool) -> "pd.Series[Any]":
                whole = pd.concat([batch.series(name, integers) for batch in batches], ignore_index=True)
                return whole.iloc[rows].reset_index(drop=True)

            value = expression.evaluate(series, self.states.get(expression, {}), learn=False)
            return np.asarray(categories(value).values)

        try:
            together, apart = on(slice(None)), np.concatenate([on(slice(split)), on(slice(split, None))])
        except Exception:
            return split > 0
        if together.dtype.kind == "f" and together.shape == apart.shape:
            return not np.allclose(together, apart, rtol=1e-12, atol=0, equal_nan=True)
        return not np.array_equal(together, apart)

    def _computed(self, expression: Expression) -> Value:
        batch = self.batch
        state = self.states.setdefault(expression, {}) if self.learn else self.states.get(expression, {})
        try:
            value = batch.evaluate(expression, state, self.learn)
            return self._checked(expression, value)
        except (Unlearned, DataError):
            raise
        except Exception as error:
            for name in expression.columns:
                if name in batch.coded and not batch.coded[name].is_boolean:
                    coded = batch.coded[name]
                    refuse_disguised(name, coded.tally())
                    raise DataError(
                        f"{expression} cannot be computed ({error}). {name!r} holds text such as "
                        f"{str(coded.levels[0])!r}."
                    ) from error
            raise DataError(f"{expression} cannot be computed: {str(error).rstrip('.')}.") from error

    def _checked(self, expression: Expression, value: Any) -> Value:
        options = categories(value) if isinstance(value, Categories | _CategoricalBox) else None
        value = value if options is None else options.values
        if np.ndim(value) not in (1, 2) or len(value) != len(self.batch):
            raise DataError(f"{expression} must give one value for each of the {len(self.batch):,} rows.")
        if np.ndim(value) == 2 and (options is None or np.shape(value)[1] > 1):
            if options is not None:
                raise DataError(f"{expression} has several columns, so it cannot be a factor.")
            return self._finite(expression, np.asarray(value, dtype=float))
        column = pd.Series(np.ravel(value) if np.ndim(value) == 2 else value)
        values = read_values(column, expression.label)[0]
        if not isinstance(values, Coded):
            numbers = self._finite(expression, np.asarray(values, dtype=float)[:, None])
            if options is None:
                return numbers
            if column.dtype.kind not in "iu" and np.abs(numbers).max() >= EXACT:
                raise DataError(
                    f"The levels of {expression} have too many digits to tell apart as numbers. Read them as text."
                )
            values = Coded.of(column if column.dtype.kind in "iu" else numbers[:, 0] + 0.0)
        self._finite(expression, np.where(values.codes < 0, np.nan, 0.0)[:, None])
        return Categorical(values.trimmed(), None if options is None else replace(options, values=None))

    def _finite(self, expression: Expression, numbers: Array) -> Array:
        if not np.isfinite(numbers).all():
            bad = np.asarray(~np.isfinite(numbers).all(axis=1))
            row = int(bad.argmax())
            named = [name for name in expression.columns if name in self.batch.columns][:3]
            inputs = ", ".join(f"{name} = {self.batch.series(name).iloc[row]}" for name in named)
            result = "infinite" if np.isinf(numbers[row]).any() else "undefined"
            raise DataError(
                f"{expression} is {result} in {first_row(self.batch.index, bad)}, where {inputs}. "
                "Change the transform, or leave such rows out with subset=."
            )
        return numbers
