"""Tables that are not rows of observations under a header, though they look it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.core.blocks import map_blocks
from mcdiag.core.linalg import Array
from mcdiag.data.batch import Batch
from mcdiag.data.checks.text import is_placeholder
from mcdiag.data.tables import Table
from mcdiag.errors import DataError
from mcdiag.formula.header import SEPARATORS, is_unnamed, separator_advice

# pandas tells a repeated header apart by .1 or .2, and polars by _duplicated_0.
_NUMBER_AS_HEADER = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\.\d+|_duplicated_\d+)?\s*").fullmatch
_LINES_SEEN = 5
_MOST_COPIES = 10  # of a row's number, on average
_TOTALLED_COLUMNS = 4  # how many are looked at
_FEWEST_ABOVE_TOTALS = 5
_ROUNDING_OF_TOTALS = 1e-4


def refuse_misread(table: Table) -> None:
    """Raise for a correlation matrix, or for values that have slid one column to the left."""
    names, index = table.header.names, table.index
    if len(names) < 2 or len(index) < 2 or isinstance(index, pd.RangeIndex):
        return
    if len(names) == len(index) and names == [str(label) for label in index]:
        if pd.Series([table.column(j).iloc[j] for j in range(len(names))]).eq(1).all():
            raise DataError("This table is a correlation matrix. Pass mc.from_correlation(table, nobs) in its place.")
    elif _has_slid(table):
        raise DataError(
            f"The last column, {names[-1]!r}, is empty and the index holds values. If each line of the file ends "
            "in a separator, the values are under the wrong names: read it with index_col=False. "
            "Otherwise drop that column."
        )


def _has_slid(table: Table) -> bool:
    if table.index.names != [None] or table.index.dtype.kind == "M":
        return False
    return bool(table.column(len(table.header.names) - 1).isna().all()) and not _numbers_the_rows(table)


def _numbers_the_rows(table: Table) -> bool:
    """Whether the index is row numbers, perhaps of a table that was filtered, resampled or stacked on another."""
    index = table.index
    if index.is_unique:
        return index.dtype.kind == "i"
    codes, labels = pd.factorize(index)
    first = np.unique(codes, return_index=True)[1][codes]
    columns = (pd.factorize(table.column(j))[0] for j in range(min(len(table.header.names), 20)))
    if all(np.array_equal(values, values[first]) for values in columns):
        return True
    if index.dtype.kind != "i":
        return False
    if labels.min() < 0 or len(labels) < len(index) / _MOST_COPIES:
        return False
    mostly_rises = (np.diff(np.asarray(index)) > 0).mean() > 0.75
    return bool(mostly_rises or (labels.min() == 0 and labels.max() == len(labels) - 1))


def refuse_unsplit_lines(table: Table) -> None:
    """Raise if the only column is whole lines of a file: a separator in its name is in its values too."""
    if len(table.header.names) != 1 or table.column(0).dtype.kind != "O":
        return
    header = table.header.names[0]
    values = table.column(0).head(_LINES_SEEN).dropna().astype(str).str.strip()
    for separator in SEPARATORS:
        if separator in header.strip() and values.str.contains(separator, regex=False).any():
            raise DataError(separator_advice(header, separator))


def refuse_missing_header(table: Table) -> None:
    """Raise if the names are a first row of numbers. Wavelengths and years are names: they run in order."""
    names = table.header.names
    if not table.header.is_text or not any(map(_NUMBER_AS_HEADER, names[:20])):
        return
    shown = range(min(len(names), 50))
    numbers = {j: float(match[1]) for j in shown if (match := _NUMBER_AS_HEADER(names[j]))}
    others = [j for j in shown if j not in numbers and not is_unnamed(names[j]) and not is_placeholder(names[j])]
    if any(table.column(j).dtype.kind in "fiu" for j in others):
        return
    steps = np.diff(list(numbers.values()))
    in_order = (steps > 0).all() or (steps < 0).all()
    is_series = (
        (len(steps) >= 5 and not (steps % 1).any()) or (len(steps) >= 2 and np.ptp(steps) == 0) or steps.tolist() == [1]
    )
    if in_order and is_series:
        return
    if 2 * sum(_could_be_among(value, table.column(j)) for j, value in numbers.items()) >= len(numbers):
        raise DataError(
            f"The column names, such as {names[next(iter(numbers))]!r}, look like a row of values, so the file "
            "probably has no header. Read it with names=[...]. If they really are the names, use "
            "data.add_prefix('x')."
        )


def _could_be_among(value: float, column: "pd.Series[Any]") -> bool:
    if not len(column):
        return True
    if column.dtype.kind not in "fiu" or column.isna().all():
        return False
    low, high = float(column.min()), float(column.max())
    return low - (high - low) <= value <= high + (high - low)


@dataclass(frozen=True, eq=False)
class Totals:
    """Enough about the first numeric columns to tell whether the last row adds up the others."""

    rows: int
    sums: Array
    nonzero: Array
    last: Array
    last_label: Any

    @classmethod
    def of(cls, batch: Batch) -> "Totals | None":
        numeric = (
            name for name in batch.request.columns if name not in batch.coded and name not in batch.request.groupings
        )
        names = [name for name, _ in zip(numeric, range(_TOTALLED_COLUMNS), strict=False)]
        if len(names) < 2 or not len(batch):
            return None
        columns = [batch.blocks[name] for name in names]  # a total also counts the rows that are not used
        end = len(columns[0]) if batch.keep is None else int(np.flatnonzero(batch.keep)[-1]) + 1
        with np.errstate(all="ignore"):
            sums = np.sum(
                map_blocks(lambda part: [_sum(values[part]) for values in columns], end, len(columns)), axis=0
            )
        nonzero = np.array([np.count_nonzero(values[:1000]) for values in columns], dtype=float)
        last = np.array([values[end - 1] for values in columns], dtype=float)
        return cls(len(batch), sums, nonzero, last, batch.table.index[end - 1 : end].tolist()[0])

    def followed_by(self, other: "Totals") -> "Totals":
        if len(self.sums) != len(other.sums):
            return other
        rows, sums, nonzero = self.rows + other.rows, self.sums + other.sums, self.nonzero + other.nonzero
        return Totals(rows, sums, nonzero, other.last, other.last_label)

    def refuse(self, remedy: str) -> None:
        """Raise if the last row is the sum of the others, as under a spreadsheet's table."""
        with np.errstate(all="ignore"):
            adds_up = np.abs(self.sums - 2 * self.last) < _ROUNDING_OF_TOTALS * np.abs(self.last)
        if self.rows > _FEWEST_ABOVE_TOTALS and adds_up.all() and (self.nonzero > 3).all():
            raise DataError(
                f"The last row, {self.last_label!r}, is the sum of the rows above it, so it looks like a row of "
                f"totals. {remedy}"
            )


def _sum(values: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        total = float(values.sum(dtype=float))
        return float(np.nansum(values, dtype=float)) if np.isnan(total) else total
