"""Taking any kind of in-memory table as a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mcdiag.design.header import Header
from mcdiag.errors import DataError

SHORT = 2000  # rows; with fewer, a copy costs less than taking the columns one by one


class Table:
    """A table's header, and its columns on request: other libraries' are converted only when used."""

    def __init__(self, data: Any) -> None:
        self._data = _native(data)
        self._is_pandas = isinstance(self._data, pd.DataFrame)
        if self._is_pandas and self._data.columns.nlevels > 1:
            raise DataError("The table's columns have several header levels. Give each column one name.")
        self.header = Header(self._data.columns.tolist() if self._is_pandas else self._data.columns)
        self.index: pd.Index = self._data.index if self._is_pandas else pd.RangeIndex(len(self._data))

    @classmethod
    def of_names(cls, names: list[str], index: pd.Index | None = None) -> "Table":
        """A header with no values, to read a formula against."""
        table = cls(pd.DataFrame(np.empty((0, len(names))), columns=names))
        table.index = table.index if index is None else index
        return table

    def column(self, position: int) -> "pd.Series[Any]":
        if self._is_pandas:
            name = self._data.columns[position]
            column: pd.Series[Any] = self._data[name] if self._data.columns.is_unique else self._data.iloc[:, position]
            return column
        return _from_narwhals(self._data.get_column(self.header.names[position]))

    def to_frame(self) -> pd.DataFrame:
        if self._is_pandas:
            frame: pd.DataFrame = self._data
            return frame
        return pd.DataFrame({name: self.column(j) for j, name in enumerate(self.header.names)})

    def block(self, start: int, stop: int) -> np.ndarray | None:
        """Adjacent columns of plain numbers as one array, unless that means copying a tall table."""
        if not self._is_pandas:
            return np.asarray(self._data[self.header.names[start:stop]].to_numpy()) if len(self.index) < SHORT else None
        part = self._data.iloc[:, start:stop]
        if part.size > 2**22 and not np.may_share_memory(part.iloc[:1].to_numpy(), self.column(start).to_numpy()):
            return part.to_numpy() if len(part) < SHORT else None
        return np.asarray(part.to_numpy())

    def plain_dtypes(self) -> list[str]:
        """For each column 'f' or 'i' if it is a plain array of floats or integers, else ''."""
        if not self._is_pandas:
            return ["f" * dtype.is_float() for dtype in self._data.schema.values()]
        dtypes = self._data.dtypes.tolist()
        kinds = {id(d): d.kind * (d.kind in "fi") if isinstance(d, np.dtype) else "" for d in set(dtypes)}
        return [kinds.get(id(dtype), "") for dtype in dtypes]


def _native(data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping | list | tuple | np.ndarray):
        try:
            return _from_python(data)
        except (ValueError, TypeError) as error:
            raise DataError(f"The data do not form a table: {error}. Give columns of equal length.") from error
    import narwhals

    table = narwhals.from_native(data, pass_through=True)
    if isinstance(table, narwhals.LazyFrame) and table.implementation.is_polars():
        table = table.collect()
    if not isinstance(table, narwhals.DataFrame):
        hint = " Read the file first, with pandas." if isinstance(data, str) else ""
        raise DataError(
            f"The data must be a pandas, polars or pyarrow table, a dict of columns or a 2-D array, "
            f"not {type(data).__name__}.{hint}"
        )
    return table


def _from_python(data: Any) -> pd.DataFrame:
    if isinstance(data, Mapping):
        one_row = all(np.ndim(value) == 0 for value in data.values())
        return pd.DataFrame(dict(data), index=[0] if one_row else None, copy=False)
    frame = pd.DataFrame(data, copy=False)
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = pd.Index([f"x{j + 1}" for j in range(frame.shape[1])], dtype=object)
    return frame


def _from_narwhals(column: Any) -> "pd.Series[Any]":
    import narwhals

    if column.dtype == narwhals.Categorical and column.implementation.is_pyarrow():
        return pd.Series(column.to_pandas())
    if column.dtype in (narwhals.Enum, narwhals.Categorical):
        levels = getattr(column.dtype, "categories", None)
        return pd.Series(pd.Categorical(column.cast(narwhals.String).to_numpy(), levels))
    if column.dtype.is_integer() and column.null_count():
        return pd.Series(column.to_numpy()).astype("Int64")
    values = column.to_numpy()
    return pd.Series(values, dtype=values.dtype, copy=False)
