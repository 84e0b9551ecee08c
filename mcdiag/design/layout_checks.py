"""Tables that are not rows of observations under a header, though they look it."""

import numpy as np
import pandas as pd

from mcdiag.design.batch import Batch
from mcdiag.design.tables import Table
from mcdiag.errors import DataError


def refuse_misread(table: Table) -> None:
    """Raise for a correlation matrix, or for values that have slid one column to the left."""
    names, index = table.header.names, table.index
    if len(names) < 2 or len(index) < 2 or isinstance(index, pd.RangeIndex):
        return
    if len(names) == len(index) and names == [str(label) for label in index]:
        if pd.Series([table.column(j).iloc[j] for j in range(len(names))]).eq(1).all():
            raise DataError("This table is a correlation matrix. Pass mc.from_correlation(table, nobs) in its place.")
    elif index.names == [None] and index.dtype.kind != "M":
        empty = table.column(len(names) - 1).isna().all()
        if empty and not (index.dtype.kind == "i" and index.is_unique):
            raise DataError(
                f"The last column, {names[-1]!r}, is empty and the index holds values. If each line of the file ends "
                "in a separator, the values are under the wrong names: read it with index_col=False. "
                "Otherwise drop that column."
            )


def refuse_totals(batch: Batch, columns: list[str]) -> None:
    """Raise if the last row is the sum of the others in every numeric column, as under a spreadsheet's table."""
    if len(batch) < 6 or len(columns) - len(batch.coded) < 2:
        return
    for name in columns:
        if name not in batch.coded:
            values = batch.numbers(name)
            with np.errstate(all="ignore"):
                if not abs(values[:-1].sum(dtype=float) - values[-1]) < 1e-4 * abs(values[-1]):
                    return
    if all(np.count_nonzero(batch.numbers(name)) > 3 for name in columns if name not in batch.coded):
        raise DataError(
            f"The last row, {batch.index[-1:].tolist()[0]!r}, is the sum of the rows above it in every column, so it "
            "looks like a row of totals. Remove it: data.iloc[:-1]."
        )
